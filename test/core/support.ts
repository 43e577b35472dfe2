import { parseConfig } from '../../config/load.js';
import { healthEvent, type Entity, type HealthEvent } from '../../core/event.js';
import { fold } from '../../core/faults/fold.js';
import { GPU_RESOURCE, type Condition, type Node, type ObjectMeta, type StringMap } from '../../core/kubernetes.js';
import { emptyLedger, type Ledger } from '../../core/ledger.js';
import { permitRequestFor } from '../../core/limits/breaker-state.js';
import { GATES } from '../../core/limits/gates.js';
import type { NodePatch } from '../../core/marks/patch.js';
import { observe } from '../../core/observe.js';
import type { Policy } from '../../core/policy.js';
import type { Situation, Snapshot } from '../../core/situation.js';
import { stampAt, type Stamp } from '../../core/stamp.js';
import { nextStep } from '../../core/steps/next-step.js';
import type { ExplainedStep } from '../../core/steps/step.js';

export const NOW = Date.parse('2026-01-02T10:00:00Z');

/** The stamp so many seconds after `NOW`. */
export function at(seconds: number): Stamp {
  return stampAt(NOW + seconds * 1000);
}

/** From `GPU:0 PCI:x`. */
export function entities(text: string): Entity[] {
  return [...text.matchAll(/(\S+?):(\S+)/g)].map(([, entityType = '', entityValue = '']) => ({
    entityType,
    entityValue,
  }));
}

/** A fatal event on n1, a minute before `NOW`, that asks for a reboot. */
export function fault(fields: Partial<HealthEvent> = {}): HealthEvent {
  return healthEvent({
    nodeName: 'n1',
    agent: 'gpu-health-monitor',
    componentClass: 'GPU',
    checkName: 'GpuXidError',
    isFatal: true,
    recommendedAction: 'RESTART_VM',
    generatedTimestamp: at(-60),
    ...fields,
  });
}

/** The healthy event, at `NOW`, for the check of `fault`. */
export function healthy(fields: Partial<HealthEvent> = {}): HealthEvent {
  return fault({ isHealthy: true, isFatal: false, recommendedAction: 'NONE', generatedTimestamp: at(0), ...fields });
}

export type NodeFields = Partial<ObjectMeta> & { spec?: Node['spec']; conditions?: Condition[]; bootId?: string };

/** A Ready node with eight GPUs, a day old. `labels` are added to its GPU label. */
export function gpuNode({ spec = {}, conditions, bootId = 'boot-1', name = 'n1', ...meta }: NodeFields = {}): Node {
  return {
    metadata: {
      name,
      uid: `uid-${name}`,
      resourceVersion: '1',
      creationTimestamp: '2026-01-01T10:00:00Z',
      annotations: {},
      ...meta,
      labels: { 'nvidia.com/gpu.present': 'true', ...meta.labels },
    },
    spec,
    status: {
      conditions: conditions ?? [{ type: 'Ready', status: 'True' }],
      allocatable: { [GPU_RESOURCE]: '8' },
      nodeInfo: { bootID: bootId },
    },
  };
}

/** From settings as a user writes them. Unless they say otherwise, there is no breaker and no budget. */
export function policyOf(settings: object = {}): Policy {
  return parseConfig({ breaker: { enabled: false }, budgets: [], ...settings });
}

export function ledgerOf(...events: HealthEvent[]): Ledger {
  return fold(emptyLedger(events[0]?.nodeName ?? 'n1'), events, ['GPU_UUID']);
}

const DEFAULT_POLICY = policyOf();

/** Unless told otherwise: n1 with one fault, at `NOW`, in a quiet fleet. */
export function snapshotOf(fields: Partial<Snapshot> = {}): Snapshot {
  return {
    ledger: ledgerOf(fault()),
    node: gpuNode(),
    policy: DEFAULT_POLICY,
    controls: { pauses: [], silences: [] },
    breaker: { permits: [] },
    now: NOW,
    ...fields,
  };
}

export function decide(snapshot: Snapshot): Situation & { step: ExplainedStep } {
  const situation = observe(snapshot);
  return { ...situation, step: nextStep(situation) };
}

/** With both permits for the ledger's open episode. */
export function permitted(snapshot: Snapshot): Snapshot {
  const { ledger, now } = snapshot;
  const requests = GATES.flatMap((gate) => permitRequestFor(ledger, gate) ?? []);
  const permits = requests.map((request) => ({ ...request, askedAt: now, grantedAt: now, groups: [] }));
  return { ...snapshot, breaker: { permits } };
}

/** The Node after the API server has applied the patch. */
export function patched(node: Node, { metadata, spec }: NodePatch): Node {
  const merged = (map: object | undefined, patch: object): StringMap =>
    Object.fromEntries(Object.entries({ ...map, ...patch }).filter(([, value]) => value !== null));
  return {
    ...node,
    metadata: {
      ...node.metadata,
      resourceVersion: String(Number(node.metadata.resourceVersion) + 1),
      labels: merged(node.metadata.labels, metadata.labels),
      annotations: merged(node.metadata.annotations, metadata.annotations),
    },
    spec: merged(node.spec, spec),
  };
}

/** Puts marks on and takes them off as the steps ask, and stops at the first step of another kind. */
export function settleMarks(snapshot: Snapshot): Situation & { step: ExplainedStep } {
  let current = decide(snapshot);
  for (let patches = 0; patches < 10; patches++) {
    const { step, node } = current;
    if (!node || (step.kind !== 'quarantine' && step.kind !== 'release')) return current;
    current = decide({ ...current, node: patched(node, step.patch) });
  }
  throw new Error('The marks never settle.');
}
