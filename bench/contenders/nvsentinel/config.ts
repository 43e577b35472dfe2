/** The least config with which a fatal event leads to a cordon, evictions and a RebootNode. */
import { KINDS } from '../../../tools/sandbox/cluster/index.js';

const { apiVersion, kind } = KINDS.RebootNode;
const [group, version] = apiVersion.split('/');

export function configFiles(dir: string) {
  return {
    // One connector speaks for every node. It writes no Node conditions, whose throttle is sized for one node.
    'connector.json': JSON.stringify({
      enableNodeBindingAuth: false,
      enableMongoDBStorePlatformConnector: 'true',
      StoreConnectorMaxRetries: 3,
      // It refuses an empty list.
      pipeline: [{ name: 'none', enabled: false, config: '' }],
    }),
    'quarantine.toml': `
      label-prefix = "bench.lazaret.dev/"
      circuitBreaker = { percentage = 100, duration = "5m" }
      [[rule-sets]]
      name = "fatal"
      version = "1"
      enabled = true
      match.all = [{ kind = "HealthEvent", expression = "event.isFatal" }]
      cordon.shouldCordon = true`,
    'drainer.toml': `
      userNamespaces = [{ name = "*", mode = "Immediate" }]
      systemNamespaces = "^kube-"
      evictionTimeoutInSeconds = "60"`,
    'remediation.toml': `
      template.mountPath = ${JSON.stringify(dir)}
      updateRetry = { maxRetries = 5, retryDelaySeconds = 10 }
      [remediationActions.RESTART_VM]
      templateFileName = "request.yaml"
      equivalenceGroup = "reboot"
      completeConditionType = "NodeReady"
      apiGroup = "${group}"
      version = "${version}"
      kind = "${kind}"
      scope = "Cluster"`,
    'request.yaml': JSON.stringify({
      apiVersion,
      kind,
      metadata: { name: 'reboot-{{.HealthEventID}}' },
      spec: { nodeName: '{{.HealthEvent.NodeName}}' },
    }),
  };
}
