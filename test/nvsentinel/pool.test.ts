import { describe, expect, it } from 'vitest';
import { toWire } from '../../core/event.js';
import { fold } from '../../core/faults/fold.js';
import type { Node } from '../../core/kubernetes.js';
import { annotationsPatch } from '../../core/marks/patch.js';
import { POOL_LABELS } from '../../core/marks/pool.js';
import type { Snapshot } from '../../core/situation.js';
import { handBack } from '../../nvsentinel/handover/handback.js';
import { ruleSetsThatReach } from '../../nvsentinel/handover/their-rules.js';
import {
  decide,
  fault,
  gpuNode,
  healthy,
  ledgerOf,
  patched,
  permitted,
  policyOf,
  settleMarks,
  snapshotOf,
} from '../core/support.js';
import { adopted, recovered, theirNode } from './their-nodes.js';

const OPT_OUT = 'k8saas.nvidia.com/ManagedByNVSentinel';
const NOT_OPTED_OUT = { kind: 'Node', expression: `!('${OPT_OUT}' in node.metadata.labels)` };
const FATAL = { kind: 'HealthEvent', expression: 'event.isFatal' };
const taint = { key: 'gpu', value: 'bad', effect: 'NoSchedule' };
const policy = policyOf({
  enforceSelector: 'lazaret.dev/adopted=true',
  quarantine: {
    ruleSets: [{ name: 'imported', match: { all: [FATAL, NOT_OPTED_OUT] }, cordon: { shouldCordon: true }, taint }],
  },
});

const quarantined = (fields: Partial<Snapshot> = {}) =>
  settleMarks(permitted(decide(snapshotOf({ policy, node: gpuNode({ labels: POOL_LABELS }), ...fields }))));
const annotationsOf = ({ node }: Snapshot) => Object.keys(node?.metadata.annotations ?? {});

describe('a node of the pool', () => {
  it('is quarantined by rules that they would pass over, and shows their fault-quarantine nothing', () => {
    const snapshot = quarantined();
    expect([snapshot.node?.spec.unschedulable, annotationsOf(snapshot)]).toEqual([true, ['lazaret.dev/marks']]);
    expect(recovered(snapshot).metadata.labels).toEqual(gpuNode({ labels: POOL_LABELS }).metadata.labels);
  });

  it('loses their annotations in the patch that adopts it', () => {
    const node = theirNode();
    Object.assign(node.metadata.labels ?? {}, POOL_LABELS);
    expect(annotationsOf(adopted(node, [], { policy }))).toEqual(['lazaret.dev/marks']);
  });

  it('gets them at a handback', () => {
    const snapshot = quarantined();
    const { annotations } = patched(snapshot.node as Node, handBack(snapshot, false).patch!).metadata;
    expect(annotations).toEqual({
      quarantineHealthEvent: expect.stringContaining('GpuXidError'),
      quarantineHealthEventIsCordoned: 'True',
      quarantineHealthEventAppliedTaints: JSON.stringify([{ ...taint, preExisting: false }]),
    });
  });

  it.each([
    [{}, 'dry-run'],
    [{ [OPT_OUT]: 'false' }, 'opted-out'],
    [{ 'lazaret.dev/adopted': 'true' }, 'half-adopted'],
    [{ ...POOL_LABELS, 'lazaret.dev/managed': 'false' }, 'opted-out'],
  ])('is left alone with the labels %j', (labels, code) => {
    const forced = fault({ quarantineOverrides: { force: true, skip: false } });
    const { step, node } = quarantined({ node: gpuNode({ labels }), ledger: ledgerOf(forced) });
    expect([step.reason?.code, node?.spec]).toEqual([code, {}]);
  });

  it.each([
    [{ inTheirStore: true as const, metadata: { creator_id: 'sam' } }, undefined],
    [{ metadata: { creator_id: 'sam' } }, true],
    [{ inTheirStore: true as const }, true],
  ])('leaves a forced event to them only if they get it and can act on it: %j', (fields, cordoned) => {
    const forced = fault({ quarantineOverrides: { force: true, skip: false }, ...fields });
    expect(quarantined({ ledger: ledgerOf(forced) }).node?.spec.unschedulable).toBe(cordoned);
  });

  it('is neither repaired nor released while they have quarantined it over our marks', () => {
    const snapshot = quarantined();
    const theirs = {
      quarantineHealthEvent: JSON.stringify([toWire(fault())]),
      quarantineHealthEventCordonPreExisting: 'True',
    };
    const node = patched(snapshot.node as Node, annotationsPatch(snapshot.node as Node, theirs));
    for (const ledger of [snapshot.ledger, fold(snapshot.ledger, [healthy()], [])])
      expect(decide({ ...snapshot, node, ledger }).step.reason?.code).toBe('left-to-nvsentinel');
    expect(patched(node, handBack({ ...snapshot, node }, false).patch!).metadata.annotations).toEqual({
      quarantineHealthEvent: theirs.quarantineHealthEvent,
    });
  });
});

it('only rule sets that cannot match a labelled node pass over it', () => {
  const sets = {
    honours: { all: [FATAL, NOT_OPTED_OUT], any: [] },
    forgets: { all: [FATAL], any: [] },
    either: { all: [], any: [FATAL, NOT_OPTED_OUT] },
    both: { all: [FATAL, NOT_OPTED_OUT], any: [FATAL] },
  };
  const ruleSets = Object.entries(sets).map(([name, match]) => ({ name, enabled: true, match }));
  expect(ruleSetsThatReach(gpuNode({ labels: POOL_LABELS }), ruleSets)).toEqual(['forgets', 'either', 'both']);
});

describe('what an earlier quarantine of theirs has left', () => {
  const labels = {
    'k8saas.nvidia.com/cordon-by': 'NVSentinel',
    'k8saas.nvidia.com/cordon-reason': 'old',
    'k8saas.nvidia.com/cordon-timestamp': '2025-01-01T00-00-00Z',
    'dgxc.nvidia.com/nvsentinel-state': 'remediation-failed',
  };
  const on = (node: Node) => quarantined({ policy: policyOf(), node });

  it.each([
    [labels, { quarantinedNodeUncordonedManually: 'True' }],
    [labels, {}],
    [{ ...labels, 'k8saas.nvidia.com/cordon-by': 'console-sam' }, { quarantinedNodeUntaintedManually: 'True' }],
  ])('is overwritten, and then removed (%#)', (labels, annotations) => {
    const snapshot = on(gpuNode({ labels, annotations }));
    expect(snapshot.node?.metadata).toEqual(on(gpuNode()).node?.metadata);
    expect(recovered(snapshot).metadata).toMatchObject({ labels: gpuNode().metadata.labels, annotations: {} });
    expect(Object.keys(recovered(snapshot).metadata.labels ?? {})).toHaveLength(1);
  });

  it('is not what another tool has written, or what explains a cordon that still stands', () => {
    const otherTool = gpuNode({ labels: { 'k8saas.nvidia.com/cordon-by': 'upgrader' } });
    expect(recovered(on(otherTool)).metadata.labels).toEqual(otherTool.metadata.labels);
    const cordoned = gpuNode({ labels, spec: { unschedulable: true } });
    expect(recovered(on(cordoned)).metadata.labels).toHaveProperty(['k8saas.nvidia.com/cordon-reason'], 'old');
  });
});
