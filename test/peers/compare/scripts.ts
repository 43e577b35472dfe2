/** What happens to a node, round by round. The same script is played to a node of NVSentinel's and to one of Lazaret's. */
import type { SandboxEvent } from '../../../tools/sandbox/cluster/index.js';
import { gpuUuid } from '../../../tools/sandbox/cluster/index.js';
import type { PodOptions } from '../../support/workloads.js';
import { ACTIONS, DEFAULT_RULE_SETS, NO_BREAKER, ruleSet, type TheirConfig } from '../nvsentinel/config.js';

export interface ScriptedEvent extends Partial<SandboxEvent> {
  /** A stamp other than the time of sending: from before the first round, from before the Node, or an hour ahead. */
  stamp?: 'early' | 'ancient' | 'ahead';
}

export type Step =
  /** The events go in one call. */
  | { send: ScriptedEvent[] }
  | { labels: Record<string, string | null> }
  /** A person uncordons the node, and removes what they see of the quarantine. */
  | 'uncordon';

export interface Script {
  name: string;
  /** They end after the last round, unless they are in the namespace `other`. */
  pods?: PodOptions[];
  steps: Step[];
}

export const THEIR_OPT_OUT = 'nvsentinel.dgxc.nvidia.com/managed';
export const OUR_OPT_OUT = 'lazaret.dev/managed';
export const WORKING_POD = { namespace: 'train' };

const taint = (key: string) => ({ key: `example.com/${key}`, value: 'true', effect: 'NoSchedule' });

export const THEIR_CONFIG: TheirConfig = {
  quarantine: {
    ...NO_BREAKER,
    'rule-sets': [
      ...DEFAULT_RULE_SETS,
      ruleSet('hot', "event.checkName == 'GpuThermalWatch'", { cordon: { shouldCordon: false }, taint: taint('hot') }),
      ruleSet('memory', "event.isFatal && event.errorCode != null && '48' in event.errorCode", {
        taint: taint('memory'),
        label: { key: 'example.com/memory', value: 'bad' },
      }),
    ],
  },
  drainer: {
    partialDrainEnabled: true,
    notReadyTimeoutMinutes: 1,
    userNamespaces: [
      { name: 'web', mode: 'Immediate' },
      { name: 'train', mode: 'AllowCompletion' },
    ],
  },
  remediation: { remediationActions: { COMPONENT_RESET: ACTIONS.gpuReset, 'power-cycle': ACTIONS.reboot } },
};

const entity = (entityType: string, entityValue: string) => ({ entityType, entityValue });
export const gpu = (index: number) => entity('GPU', String(index));
export const pci = (index: number) => entity('PCI', `0000:0${index}:00`);
export const uuid = (index: number) => entity('GPU_UUID', gpuUuid('any', index));

/** By default a fatal XID on GPU 0 that no repair mends. */
export function fault(fields: ScriptedEvent = {}): ScriptedEvent {
  return { recommendedAction: 'CONTACT_SUPPORT', ...fields };
}

/** By default it clears the whole check. */
export function healthy(fields: ScriptedEvent = {}): ScriptedEvent {
  return { isHealthy: true, isFatal: false, recommendedAction: 'NONE', errorCode: [], entitiesImpacted: [], ...fields };
}

export const HOT = { checkName: 'GpuThermalWatch', isFatal: false };
export const OTHER_CHECK = { checkName: 'GpuPcieWatch' };
