/** Files that people take for a config. One line that says so helps more than a list of unknown keys. */
import { bareKey, isMapping, mappingAt, merged, type Mapping } from '../platform/mapping.js';

const CHART_KEYS = [
  ...['config', 'trial', 'image', 'connectionSecret', 'mountSecrets', 'extraEnv', 'extraVolumes', 'extraVolumeMounts'],
  ...['ingest', 'worker', 'nodeSelector', 'tolerations', 'affinity', 'priorityClassName', 'podAnnotations'],
  ...['service', 'apiService', 'monitoring', 'validate', 'rbac'],
];

/** The chart and the config both have these sections. Only the chart's have these keys. */
const CHART_ONLY: [section: string[], keys: string[]][] = [
  [
    ['agent'],
    ['enabled', 'url', 'caSecret', 'driverRoots', 'stateDir', 'relay', 'extraArgs', 'resources', 'tolerations'],
  ],
  [['nvsentinel'], ['namespace']],
  [
    ['nvsentinel', 'store'],
    ['enabled', 'flavor', 'certificateSecret', 'networkPolicy'],
  ],
];

const NVSENTINEL_KEYS = [
  ...['global', 'fault-quarantine', 'node-drainer', 'fault-remediation', 'platformConnector'],
  ...['ruleSets', 'circuitBreaker', 'userNamespaces', 'podDrainPolicies', 'remediationActions', 'maintenanceResource'],
  ...['maintenance', 'updateRetry', 'logCollector', 'evictionTimeoutInSeconds', 'deleteAfterTimeoutMinutes'],
].map(bareKey);

/** What the chart puts in place of the values' own `listen`. */
const CHART_LISTEN = { http: '0.0.0.0:8080', grpc: '0.0.0.0:50051' };
/** Helm lays a user's values over the chart's. */
const CHART_DEFAULTS = { dryRun: true, auth: { mode: 'token' } };

/** What the file is instead, with the remedy. `ownKeys` are those of a config: a file with more of them is one. */
export function otherFormatOf(document: Mapping, ownKeys: string[]): string | undefined {
  if (typeof document.apiVersion === 'string' && typeof document.kind === 'string') {
    return document.kind === 'Config'
      ? 'is a kubeconfig; name it in KUBECONFIG, or in kubernetes.kubeconfig'
      : "is a Kubernetes manifest; give the config file that it holds, or for NVSentinel's use lazaret config import";
  }
  if (isChartValues(document)) {
    return "holds values of Lazaret's Helm chart; lazaret config check takes those, and other commands only what is under config";
  }
  const keys = Object.keys(document);
  const theirs = keys.filter((key) => NVSENTINEL_KEYS.includes(bareKey(key).replace(/module$/, '')));
  // Both have dryRun and validation.
  const ours = keys.filter((key) => ownKeys.includes(key) && key !== 'dryRun' && key !== 'validation');
  return theirs.length > ours.length
    ? "holds NVSentinel's settings; lazaret config import makes a config of them"
    : undefined;
}

export function isChartValues(document: unknown): document is Mapping {
  if (!isMapping(document)) return false;
  const keys = Object.keys(document);
  const shared = CHART_ONLY.flatMap(([section, own]) => {
    const written = section.reduce((mapping, key) => mappingAt(mapping, key), document);
    return own.some((key) => key in written) ? section.slice(0, 1) : [];
  });
  return 2 * keys.filter((key) => [...CHART_KEYS, ...shared].includes(key)).length > keys.length;
}

/** The config that the chart makes of its values. */
export function configOfChart(values: Mapping): Mapping {
  return { ...merged(CHART_DEFAULTS, mappingAt(values, 'config')), listen: CHART_LISTEN };
}
