import { planDrain } from '../../../core/drain/plan.js';
import { WHOLE_NODE } from '../../../core/drain/progress.js';
import type { DrainContext } from '../../../core/drain/terms.js';
import type { ObjectMeta, Pod } from '../../../core/kubernetes.js';
import { gpuNode, NOW, policyOf } from '../support.js';

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const UNREACHABLE = gpuNode({ conditions: [{ type: 'Ready', status: 'Unknown' }] });
export const GPU_0 = { ...WHOLE_NODE, gpus: ['GPU-a0'], strict: true };

export type PodFields = Partial<ObjectMeta> & {
  owner?: string;
  phase?: string;
  devices?: object;
  spec?: Partial<Pod['spec']>;
};

export function pod({ name = 'p', owner, phase = 'Running', devices, spec, ...meta }: PodFields = {}): Pod {
  const ownerReferences = owner ? [{ apiVersion: 'v1', kind: owner, name: 'o', uid: 'o', controller: true }] : [];
  const annotations = devices && { 'dgxc.nvidia.com/devices': JSON.stringify({ devices }) };
  return {
    metadata: {
      name,
      namespace: 'team-a',
      uid: name,
      resourceVersion: '1',
      creationTimestamp: '',
      ownerReferences,
      ...(annotations && { annotations }),
      ...meta,
    },
    spec: { containers: [{}], ...spec },
    status: { phase },
  };
}

export const holding = (...ids: string[]) => ({ devices: { 'nvidia.com/gpu': ids } });
export const asking = (resource: string, amount = '1') => ({
  spec: { containers: [{ resources: { limits: { [resource]: amount } } }] },
});
/** Its deletion began at `NOW`, with 30 s of grace. */
export const TERMINATING = { deletionTimestamp: new Date(NOW + 30_000).toISOString(), deletionGracePeriodSeconds: 30 };

export const settingsOf = (drain: object) => policyOf({ drain }).drain;
export const DEFAULTS = settingsOf({});
export const DELETING = settingsOf({ policies: [{ mode: 'DeleteAfterTimeout', timeout: '10m' }] });

/** A drain that began at `NOW` with these pods. */
export function contextFor(pods: Pod[], fields: Partial<DrainContext> = {}): DrainContext {
  const progress = {
    gpus: [],
    startedAt: NOW,
    firstPods: pods.map(({ metadata }) => metadata.uid),
    latecomersRemoved: 0,
  };
  return {
    node: gpuNode(),
    scope: WHOLE_NODE,
    progress,
    settings: DEFAULTS,
    ownNamespace: 'ours',
    now: NOW,
    ...fields,
  };
}

export const plans = (pods: Pod[], fields?: Partial<DrainContext>) => planDrain(pods, contextFor(pods, fields));
export const planFor = (fields: PodFields, context?: Partial<DrainContext>) => plans([pod(fields)], context)[0]!;
