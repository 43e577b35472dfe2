import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { parseConfig } from '../../config/load.js';
import { importNvsentinel } from '../../nvsentinel/import/import.js';

/** Imports these files, by name, in this order. An object is written as YAML. `loaded` is the result as `serve` reads it. */
export function imported(files: Record<string, string | Buffer | object>, ignored: string[] = []) {
  const dir = mkdtempSync(join(tmpdir(), 'lazaret-import-'));
  try {
    for (const [name, content] of Object.entries(files)) {
      writeFileSync(
        join(dir, name),
        typeof content === 'string' || Buffer.isBuffer(content) ? content : stringify(content),
      );
    }
    const { config, differences } = importNvsentinel(
      Object.keys(files).map((name) => join(dir, name)),
      ignored,
    );
    return { config, loaded: parseConfig(config), differences: differences.join('\n') };
  } finally {
    rmSync(dir, { recursive: true });
  }
}

export const fromValues = (values: object, ignored?: string[]) => imported({ 'values.yaml': values }, ignored);

export const GPU_RESET = {
  apiGroup: 'janitor.dgxc.nvidia.com',
  version: 'v1alpha1',
  kind: 'GPUReset',
  completeConditionType: 'Complete',
  templateFileName: 'reset.yaml',
  equivalenceGroup: 'reset',
  supersedingEquivalenceGroups: ['restart'],
  impactedEntityScope: 'GPU_UUID',
};

export const RESET_TEMPLATE = `apiVersion: {{.ApiGroup}}/{{.Version}}
kind: {{ .Kind }}
metadata:
  name: reset-{{ .HealthEventID }}
spec:
  nodeName: {{ .HealthEvent.NodeName }}
  selector:
    uuids:
      - {{ .ImpactedEntityScopeValue }}
`;

export const UMBRELLA = {
  global: {
    image: { tag: 'v1' },
    faultQuarantine: { enabled: true },
    nodeDrainer: { enabled: true },
    faultRemediation: { enabled: true },
    partialDrainEnabled: true,
    platformConnectorAuth: { crossNodeServiceAccounts: ['system:serviceaccount:ops:console'] },
  },
  'fault-quarantine': {
    resources: { limits: { cpu: 1 } },
    labelPrefix: 'example.com/',
    circuitBreaker: { percentage: 10, maxNodes: 4, duration: '15m', maxCordonedNodes: 7 },
    ruleSets: [
      {
        version: '1',
        name: 'ECC',
        priority: 5,
        match: { any: [{ kind: 'HealthEvent', expression: "event.errorCode != null && '48' in event.errorCode" }] },
        taint: { key: 'example.com/ecc', value: 'true', effect: 'NoSchedule' },
        cordon: { shouldCordon: true },
      },
    ],
  },
  'node-drainer': {
    evictionTimeoutInSeconds: '30',
    deleteAfterTimeoutMinutes: 90,
    systemNamespaces: '^(kube-.*|monitoring)$',
    userNamespaces: [
      { name: 'train-*', mode: 'DeleteAfterTimeout' },
      { name: 'web', mode: 'Immediate' },
    ],
  },
  'fault-remediation': {
    maxRemediationAttempts: 3,
    maintenance: { actions: { COMPONENT_RESET: GPU_RESET }, templates: { 'reset.yaml': RESET_TEMPLATE } },
  },
};

export const QUARANTINE_TOML = `label-prefix = "example.com/"

[circuitBreaker]
percentage = 20
duration = "10m"

[[rule-sets]]
  version = "1"
  name = "fatal"
  [[rule-sets.match.all]]
    kind = "HealthEvent"
    expression = '''
      event.isFatal == true
    '''
  [rule-sets.cordon]
    shouldCordon = true
`;
