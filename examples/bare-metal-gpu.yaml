# GPU servers in racks, with NVSentinel's monitors and janitor, and a gateway to their BMCs.
# Repairs climb from a GPU reset to a reboot to a power cycle, and a diagnostic has the last word.

quarantine:
  ruleSets:
    - name: fatal GPU or NIC fault
      match:
        all:
          - kind: HealthEvent
            expression: event.isFatal && (event.componentClass in ['GPU', 'NIC'] || event.agent == 'lazaret-patterns')
      cordon:
        shouldCordon: true
    - name: running hot
      match:
        all:
          - kind: HealthEvent
            expression: event.checkName == 'GpuThermalWatch'
      for: 10m
      taint:
        key: example.com/running-hot
        effect: PreferNoSchedule

budgets:
  - name: fleet
    maxDisrupting: 5%
    maxUnhealthy: 20%
  - name: rack
    selector: example.com/rack
    topologyKey: example.com/rack
    maxDisrupting: 1
    # When half a rack is unhealthy, look at its power and its switch first.
    maxUnhealthy: 50%

lifecycleConditions: true

drain:
  notice:
    period: 15m
  policies:
    - namespace: training-*
      mode: DeleteAfterTimeout
      timeout: 2h
      # A rank whose GPU has fallen off the bus will not finish.
      waitIfLost: false
    - mode: Immediate

remediation:
  actions:
    reboot:
      timeout: 45m
    power-cycle:
      provider: webhook
      effect: reboot
      url: https://bmc-gateway.example.com/power-cycle
      secretFile: /etc/lazaret/secrets/bmc-gateway/secret
      timeout: 45m
  ladders:
    COMPONENT_RESET: [gpu-reset, reboot, power-cycle]
    RESTART_VM: [reboot, power-cycle]
    RESTART_BM: [reboot, power-cycle]

patternPacks: [gpu, nic]

recovery:
  settle: 5m
  # A node that fails within a day of its release must stay healthy for 2h, then 4h, and so on.
  probation: { within: 24h, settle: 2h }
  repeatOffender: { episodes: 4, within: 14d }
  # The diagnostic takes every GPU, and after a reset the others are still in use.
  verifyGpuReset: false
  verify:
    provider: job
    timeout: 20m
    template:
      spec:
        template:
          spec:
            containers:
              - name: diagnose
                # Any image that holds DCGM.
                image: registry.example.com/dcgm:4
                command: [sh, -c, 'nv-hostengine && dcgmi diag --run 2']
                resources:
                  limits:
                    nvidia.com/gpu: 8
