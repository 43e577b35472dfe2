# Validates the cluster of a self-managed NVCF control plane:
#   lazaret validate --config examples/nvcf-control-plane.yaml
# docs/validate.md explains each key.
validation:
  role: control-plane
  # Before the install, finding no Deployments is no failure. Set this to true afterwards.
  installed: false
  namespaces:
    - nvcf
    - sis
    - api-keys
    - ess
    - nvcf-ui
    - nats-system
    - vault-system # OpenBao
    - cassandra-system
    - cert-manager
    - envoy-gateway-system
  quorumComponents: [nats, 'openbao*', cassandra]
  # As the stack was installed: none, preferred or enforced.
  highAvailability: none
  gateways:
    envoyNamespace: envoy-gateway-system
    # Our Gateways are those that these routes attach to. Or list them: names: [envoy-gateway-system/nvcf-gateway]
    routeLabels:
      helm.sh/chart: nvcf-gateway-routes-*
