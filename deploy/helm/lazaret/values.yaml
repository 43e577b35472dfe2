# docs/deployment.md explains these.

image:
  # No image is published: build one, as docs/deployment.md says, and push it to your registry.
  repository: lazaret
  # Empty for the chart's appVersion.
  tag: ''
  pullPolicy: IfNotPresent
  pullSecrets: []

# All that a bare cluster needs: Temporal, MongoDB, the agent, the console, and a Job that reboots. Not for production.
trial:
  enabled: false
  mongodb:
    image: mongo:8.0
    resources:
      requests: { cpu: 100m, memory: 512Mi }
      limits: { memory: 2Gi }
  temporal:
    image: temporalio/temporal:1.7.0
    resources:
      requests: { cpu: 100m, memory: 256Mi }
      limits: { memory: 2Gi }
  storage:
    # For each server.
    size: 8Gi
    # Empty for the cluster's default.
    className: ''
    # For a cluster with no StorageClass: both servers run on this node, and use its /var/lib/lazaret-trial.
    node: ''

# Lazaret's own config file, as in docs/configuration.md. The chart sets `listen`, and adds its pods to `drain.lifelines`.
config:
  # Read what `lazaret status` would have done, then set this to false.
  dryRun: true
  auth:
    mode: token

# Its keys become environment variables: MONGODB_URI, TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE, TEMPORAL_API_KEY and so on.
connectionSecret: lazaret-connections

# Secrets to mount, each at /etc/lazaret/secrets/<name>: certificates, webhook secrets and static tokens.
mountSecrets: []

# Follows the MongoDB that NVSentinel's chart makes; see docs/nvsentinel-setup.md.
nvsentinel:
  namespace: nvsentinel
  store:
    enabled: false
    # bitnami, or percona if their mongodb-store.usePerconaOperator is true.
    flavor: bitnami
    # Their client certificate, with tls.crt, tls.key and ca.crt. Empty if their MongoDB has no TLS.
    certificateSecret: mongo-app-client-cert-secret
    # Adds to their network policies what Lazaret needs.
    networkPolicy: true

# Such as OTEL_EXPORTER_OTLP_ENDPOINT, which turns tracing on.
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

# Takes in events. It cannot change the cluster.
ingest:
  replicas: 2
  resources:
    requests: { cpu: 100m, memory: 256Mi }
    limits: { memory: 1Gi }

# Acts on the cluster.
worker:
  replicas: 2
  resources:
    requests: { cpu: 250m, memory: 512Mi }
    limits: { memory: 2Gi }

# Finds faults on each node; see docs/agent.md. Its settings are in config.agent.
agent:
  # If not given, it is on in a trial alone.
  enabled: null
  # Where it sends. Empty for this release's Service.
  url: ''
  # With config.auth.tls: a Secret whose key ca.crt holds the certificates to trust.
  caSecret: ''
  # Where on the host the NVIDIA driver may be: the GPU Operator's place, then the host's own. With [], the host's
  # root is not mounted, and GPUs are watched through the kernel log alone.
  driverRoots: [/run/nvidia/driver, /]
  # On the host. It must outlast a reboot.
  stateDir: /var/lib/lazaret
  # Takes the place of NVSentinel's connector for its monitors.
  relay:
    enabled: false
    socket: /var/run/nvsentinel/nvsentinel.sock
  extraArgs: []
  # The limit leaves room for nvidia-smi.
  resources:
    requests: { cpu: 10m, memory: 96Mi }
    limits: { memory: 512Mi }
  nodeSelector: { kubernetes.io/os: linux }
  # It must also run on a node that is quarantined, to report its recovery.
  tolerations: [{ operator: Exists }]
  affinity: {}
  priorityClassName: ''

# For all pods but the agent's. Keep them off the nodes that Lazaret repairs, if you can. They always tolerate its marks.
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ''
podAnnotations: {}

# For events.
service:
  type: ClusterIP
  annotations: {}

# For the API and the console, with config.api.enabled; see docs/api.md.
apiService:
  type: ClusterIP
  annotations: {}

monitoring:
  # A PodMonitor and a PrometheusRule, for the Prometheus Operator.
  operator: false
  # Whatever labels your Prometheus selects those by.
  labels: {}
  # The PodMonitor's tlsConfig. Needed with config.auth.tls.
  tlsConfig: null
  # A ConfigMap that Grafana's sidecar picks up.
  dashboard: false

# Runs `lazaret validate` on a schedule; see docs/validate.md.
validate:
  enabled: false
  schedule: '0 */3 * * *'
  emitEvents: false
  resources: {}

# What the workers may create to get a node repaired. It follows from the config, and each value that you give replaces
# what follows for its provider. `helm test` names what the config needs and the workers lack.
rbac:
  # For the `resource` provider, such as [{apiGroup: example.com, resources: [powercycles]}].
  resources: null
  # For the `template` provider, such as [{apiGroup: self-node-remediation.medik8s.io, remediation: selfnoderemediation}].
  templates: null
  # For the `job` provider. Whoever can create a Job can run anything that the namespace allows.
  jobs: null
  # For the `karpenter` provider, and for the expiry that `lazaret status` shows.
  karpenter: null
  # Added to the workers' ClusterRole as they are.
  extraRules: []
