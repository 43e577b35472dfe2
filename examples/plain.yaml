# A cluster with node-problem-detector and nothing else. A privileged Job does the reboot,
# so Lazaret's namespace must allow privileged pods.

# The detector sets its conditions to False whenever it restarts, so that alone must not release a node.
conditions:
  - { type: KernelDeadlock, status: 'True', for: 2m, action: RESTART_VM, clearedBy: repair }
  - { type: ReadonlyFilesystem, status: 'True', for: 2m, action: RESTART_VM, clearedBy: repair }
  - { type: FrequentContainerdRestart, status: 'True', for: 10m, action: RESTART_VM, clearedBy: repair }
  # With no action, the node is cordoned and drained, and then waits for a person.
  - { type: CorruptDockerOverlay2, status: 'True', clearedBy: repair }

breaker:
  nodeSelector: ''

remediation:
  actions:
    reboot:
      provider: job
      effect: reboot
      timeout: 20m
      template:
        spec:
          template:
            spec:
              hostPID: true
              containers:
                - name: reboot
                  image: busybox:1.37
                  securityContext:
                    privileged: true
                  env:
                    - name: OLD_BOOT_ID
                      value: '{{ bootId }}'
                  command:
                    - sh
                    - -ec
                    - |
                      test -n "$OLD_BOOT_ID"
                      # A kubelet may start the container again after the reboot.
                      if [ "$(cat /proc/sys/kernel/random/boot_id)" != "$OLD_BOOT_ID" ]; then exit 0; fi
                      nsenter -t 1 -m -p -- systemctl reboot
                      sleep 600
                      exit 1
