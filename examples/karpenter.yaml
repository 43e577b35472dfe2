# A cluster whose nodes Karpenter provides. Node conditions are the faults.
# A node that may only need a restart is rebooted once; any other is replaced.

# Where Karpenter's own node repair is on, it deletes a node that has had one of these conditions for 30 minutes,
# or AcceleratedHardwareReady for 10, outside the budget below. Each wait, drain and reboot here ends before that.
# Those are the times on AWS; karpenter.repairTolerations takes others, and lazaret doctor does the sums.
conditions:
  - { type: Ready, status: 'False', for: 15m, action: replace }
  - { type: Ready, status: Unknown, for: 15m, action: replace }
  # Ten minutes are too few to try a reboot first.
  - { type: AcceleratedHardwareReady, status: 'False', for: 2m, action: replace }
  - { type: KernelReady, status: 'False', for: 5m, action: RESTART_VM }

# Where the chart's agent runs, a Ready node on which it has gone silent is drained, and waits for a person.
agent:
  heartbeat: { isFatal: true, timeout: 15m }

drain:
  timeout: 5m
  policies:
    - mode: Immediate

budgets:
  - name: node pool
    selector: karpenter.sh/nodepool
    topologyKey: karpenter.sh/nodepool
    maxDisrupting: 20%
    maxUnhealthy: 20%

remediation:
  actions:
    # The built-in reboot needs NVSentinel's janitor. plain.yaml shows one that does not.
    reboot:
      timeout: 15m
    replace:
      provider: karpenter
  ladders:
    COMPONENT_RESET: [reboot, replace]
    RESTART_VM: [reboot, replace]
    RESTART_BM: [reboot, replace]
    REPLACE_VM: [replace]
