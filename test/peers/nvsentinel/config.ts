/** NVSentinel's config files, with the settings that its chart has by default. */
import { stringify as toToml } from 'smol-toml';
import { merged, type Mapping } from '../../../platform/mapping.js';
import { KINDS } from '../../../tools/sandbox/cluster/index.js';

/** Each part is laid over the defaults, in the spelling of its file: mappings merge, and lists are replaced. */
export interface TheirConfig {
  connector?: Mapping;
  quarantine?: Mapping;
  drainer?: Mapping;
  remediation?: Mapping;
  /** Templates and other files that those name. They all lie in the programs' working directory. */
  files?: Record<string, string>;
}

export const MODULE_FILES = ['quarantine.toml', 'drainer.toml', 'remediation.toml'];

/** At the default of 50%, a test's few nodes trip their breaker, which then halts every event. */
export const NO_BREAKER = { circuitBreaker: { enabled: false } };

const NOT_OPTED_OUT = ['k8saas.nvidia.com/ManagedByNVSentinel', 'nvsentinel.dgxc.nvidia.com/managed']
  .map((label) => `!('${label}' in node.metadata.labels && node.metadata.labels['${label}'] == 'false')`)
  .join(' && ');

/** Cordons the nodes that have not opted out, unless `marks` says otherwise. */
export function ruleSet(name: string, expression: string, marks: Mapping = {}) {
  const all = [
    { kind: 'HealthEvent', expression },
    { kind: 'Node', expression: NOT_OPTED_OUT },
  ];
  return { enabled: true, version: '1', name, match: { all }, cordon: { shouldCordon: true }, ...marks };
}

export const DEFAULT_RULE_SETS = Object.entries({
  gpu: "event.agent == 'gpu-health-monitor' && event.componentClass == 'GPU'",
  cloud: "event.agent == 'csp-health-monitor' && event.checkName == 'CSPMaintenance'",
  syslog: "event.agent == 'syslog-health-monitor' && event.componentClass in ['GPU', 'NIC']",
  nic: "event.agent == 'nic-health-monitor'",
  objects: "event.agent == 'kubernetes-object-monitor'",
  preflight: "event.agent.startsWith('preflight-')",
}).map(([name, expression]) => ruleSet(name, `event.isFatal && ${expression}`));

const REBOOT = action('RebootNode', 'NodeReady', 'restart');
const TERMINATE = action('TerminateNode', 'NodeTerminated', 'terminate');

/** Entries for `remediationActions`. Their templates are always there. */
export const ACTIONS = {
  reboot: REBOOT,
  terminate: TERMINATE,
  gpuReset: {
    ...action('GPUReset', 'Complete', 'reset'),
    impactedEntityScope: 'GPU_UUID',
    supersedingEquivalenceGroups: ['restart'],
  },
};

const TEMPLATES = {
  'RebootNode.yaml': template('RebootNode', 'force: false'),
  'TerminateNode.yaml': template('TerminateNode', 'force: false'),
  'GPUReset.yaml': template('GPUReset', 'selector:', '  uuids:', '    - {{ .ImpactedEntityScopeValue }}'),
};

/** One connector speaks for every node. It writes no Node conditions, whose throttle is sized for one node. */
const CONNECTOR = {
  enableNodeBindingAuth: false,
  enableMongoDBStorePlatformConnector: 'true',
  StoreConnectorMaxRetries: 3,
  // It refuses an empty list.
  pipeline: [{ name: 'none', enabled: false, config: '' }],
};

const QUARANTINE = {
  'label-prefix': 'k8saas.nvidia.com/',
  circuitBreaker: { percentage: 50, duration: '5m' },
  'rule-sets': DEFAULT_RULE_SETS,
};

const DRAINER = {
  userNamespaces: [{ name: '*', mode: 'AllowCompletion' }],
  systemNamespaces: '^(gmp-system|gpu-operator|kube-system|network-operator|nvsentinel|skyhook)$',
  evictionTimeoutInSeconds: '60',
  deleteAfterTimeoutMinutes: 60,
  notReadyTimeoutMinutes: 5,
};

const REMEDIATION = {
  template: { mountPath: '.' },
  updateRetry: { maxRetries: 5, retryDelaySeconds: 10 },
  remediationActions: { COMPONENT_RESET: REBOOT, RESTART_VM: REBOOT, RESTART_BM: REBOOT, REPLACE_VM: TERMINATE },
};

/** The text of each file, by its name. */
export function configFiles({ connector = {}, quarantine = {}, drainer = {}, remediation = {}, files }: TheirConfig) {
  return {
    'connector.json': JSON.stringify(merged(CONNECTOR, connector)),
    'quarantine.toml': toToml(merged(QUARANTINE, quarantine)),
    'drainer.toml': toToml(merged(DRAINER, drainer)),
    'remediation.toml': toToml(merged(REMEDIATION, remediation)),
    ...TEMPLATES,
    ...files,
  };
}

function action(kind: keyof typeof KINDS, completeConditionType: string, equivalenceGroup: string) {
  const [apiGroup, version] = KINDS[kind].apiVersion.split('/');
  const templateFileName = `${kind}.yaml`;
  return { apiGroup, version, kind, scope: 'Cluster', completeConditionType, equivalenceGroup, templateFileName };
}

function template(kind: keyof typeof KINDS, ...spec: string[]) {
  return [
    `apiVersion: ${KINDS[kind].apiVersion}`,
    `kind: ${kind}`,
    'metadata:',
    '  name: maintenance-{{ .HealthEvent.NodeName }}-{{ .HealthEventID }}',
    'spec:',
    ...['nodeName: {{ .HealthEvent.NodeName }}', ...spec].map((line) => `  ${line}`),
    '',
  ].join('\n');
}
