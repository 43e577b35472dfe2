# Lazaret's own config file, as in docs/configuration.md.
config:
  dryRun: true

# What the workers may create to get a node repaired. `lazaret doctor` names what the config needs and these lack.
rbac:
  # For the `resource` provider. The default is what the built-in actions create.
  resources:
    - apiGroup: janitor.dgxc.nvidia.com
      resources: [rebootnodes, gpuresets, terminatenodes]
  # For the `template` provider, such as {apiGroup: self-node-remediation.medik8s.io, remediation: selfnoderemediation}.
  templates: []
  # For the `job` provider. Whoever can create a Job can run anything that the namespace allows.
  jobs: false
  # For the `karpenter` provider.
  karpenter: false
  # Added to the workers' ClusterRole as they are.
  extraRules: []
