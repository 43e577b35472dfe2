# A cluster whose nodes Karpenter provides. Node conditions are the faults.
# A node that may only need a restart is rebooted once; any other is replaced.

conditions:
  - { type: Ready, status: 'False', for: 30m, action: replace }
  - { type: Ready, status: Unknown, for: 30m, action: replace }
  - { type: AcceleratedHardwareReady, status: 'False', for: 10m, action: RESTART_VM }
  - { type: KernelReady, status: 'False', for: 30m, action: RESTART_VM }

budgets:
  - name: node pool
    selector: karpenter.sh/nodepool
    topologyKey: karpenter.sh/nodepool
    maxDisrupting: 20%
    maxUnhealthy: 20%

remediation:
  actions:
    # The built-in reboot needs NVSentinel's janitor. plain.yaml shows one that does not.
    replace:
      provider: karpenter
  ladders:
    COMPONENT_RESET: [reboot, replace]
    RESTART_VM: [reboot, replace]
    RESTART_BM: [reboot, replace]
    REPLACE_VM: [replace]
