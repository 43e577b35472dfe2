import { describe, expect, it } from 'vitest';
import { requestRepair } from '../../core/commands.js';
import { toWire, type HealthEvent } from '../../core/event.js';
import { fold } from '../../core/faults/fold.js';
import type { Node, Resource } from '../../core/kubernetes.js';
import { chooseRepair } from '../../core/repair/ladder.js';
import type { Facts } from '../../core/situation.js';
import { adopt } from '../../nvsentinel/handover/adopt.js';
import { readMarks } from '../../nvsentinel/handover/annotations.js';
import { handBack } from '../../nvsentinel/handover/handback.js';
import { repairsOf, type Requests } from '../../nvsentinel/handover/their-repairs.js';
import {
  at,
  decide,
  factsOf,
  fault,
  gpuNode,
  healthy,
  ledgerOf,
  NOW,
  patched,
  policyOf,
  settleMarks,
} from '../core/support.js';

const OURS = { key: 'ecc', value: 'true', effect: 'NoSchedule' };
const FOUND = { key: 'old', effect: 'NoSchedule' };

function theirNode(
  annotations: Record<string, unknown> = {},
  spec: Node['spec'] = { unschedulable: true },
  event: HealthEvent = fault(),
) {
  const all = { quarantineHealthEvent: [toWire(event)], quarantineHealthEventIsCordoned: 'True', ...annotations };
  const texts = Object.entries(all).map(([key, value]) => [
    key,
    typeof value === 'string' ? value : JSON.stringify(value),
  ]);
  return gpuNode({
    annotations: Object.fromEntries(texts),
    labels: { 'k8saas.nvidia.com/cordon-by': 'NVSentinel' },
    spec,
  });
}

const noted = (fields: object = {}) => ({
  latestFaultRemediationState: {
    equivalenceGroups: {
      restart: { maintenanceCR: 'theirs', createdAt: at(-30), actionName: 'RESTART_VM', ...fields },
    },
  },
});

const reboot = (creationTimestamp = at(-30), status = {}) =>
  ({ metadata: { name: 'theirs', creationTimestamp }, spec: { nodeName: 'n1' }, status }) as Resource;

/** The facts after the node has been adopted. */
function adopted(node: Node, resources: Resource[] = [], fields: Partial<Facts> = {}) {
  const facts = factsOf({ ledger: ledgerOf(), node, ...fields });
  const requests = [{ action: 'reboot', task: facts.policy.remediation.actions.reboot, resources }] as Requests[];
  const { ledger, patch, result } = adopt(
    { ...facts, node },
    { ...readMarks(node, NOW), repairs: repairsOf(node, requests, facts.policy, NOW) },
  );
  return { ...facts, ledger, node: patched(node, patch), result };
}

const recovered = (facts: Facts) => settleMarks({ ...facts, ledger: fold(facts.ledger, [healthy()], []) }).node as Node;

describe('adopt', () => {
  it.each([
    [
      'new',
      [
        { ...OURS, preExisting: false },
        { ...FOUND, preExisting: true },
      ],
    ],
    ['old', [{ Key: 'ecc', Value: 'true', Effect: 'NoSchedule' }]],
  ])('later removes their marks, in the %s spelling, and no one else’s', (_spelling, taints) => {
    const marks = {
      quarantineHealthEvent: toWire(fault()),
      quarantineHealthEventAppliedTaints: taints,
      other: 'stays',
    };
    const { spec, metadata } = recovered(adopted(theirNode(marks, { unschedulable: true, taints: [OURS, FOUND] })));
    expect([spec, metadata.annotations, metadata.labels]).toEqual([
      { taints: [FOUND] },
      { other: 'stays' },
      gpuNode().metadata.labels,
    ]);
  });

  it('leaves a cordon that was there before them', () => {
    expect(recovered(adopted(theirNode({ quarantineHealthEventCordonPreExisting: 'True' }))).spec).toEqual({
      unschedulable: true,
    });
  });

  it.each([
    ['that they noted', noted(), reboot()],
    ['that they had no time to note', {}, reboot()],
    ['that is older than our timeout', noted(), reboot(at(-7200))],
    ['of a release that names no action', noted({ actionName: undefined }), reboot()],
  ])('follows a repair %s', (_which, note, resource) => {
    expect(settleMarks(adopted(theirNode(note), [resource])).step).toMatchObject({
      kind: 'follow',
      order: { name: 'theirs' },
    });
  });

  it('follows it on a cordoned node that has lost one of their taints', () => {
    const facts = settleMarks(
      adopted(theirNode({ ...noted(), quarantineHealthEventAppliedTaints: [OURS] }), [reboot()]),
    );
    expect([facts.step.kind, facts.node?.spec.unschedulable]).toEqual(['follow', true]);
  });

  it('follows it even if the fault has cleared meanwhile', () => {
    const facts = settleMarks(adopted(theirNode(noted()), [reboot()], { ledger: ledgerOf(healthy()) }));
    expect([facts.step.kind, facts.node?.spec.unschedulable]).toEqual(['follow', true]);
  });

  it('counts their attempts, also when the resource is gone, and only once', () => {
    const node = theirNode(noted({ createdAt: at(-7200), attemptCount: 2 }));
    const { ledger, policy } = adopted(node, [], { ledger: adopted(node).ledger });
    expect(ledger.orders).toHaveLength(2);
    expect(chooseRepair(ledger.faults, ledger, policy, NOW).exhausted).toHaveLength(1);
  });

  it('leaves repairs to them when ours are switched off', () => {
    const facts = adopted(theirNode(noted()), [reboot()], {
      policy: policyOf({ drain: { enabled: false }, remediation: { enabled: false } }),
    });
    expect(facts.ledger.orders).toEqual([]);
    expect(settleMarks(facts).node?.metadata.annotations).toHaveProperty('latestFaultRemediationState');
  });

  it('only cleans up a node that a person has uncordoned', () => {
    const facts = adopted(theirNode({}, {}));
    expect([facts.result, decide(facts).step.kind]).toEqual(['cleaned', 'finish']);
    expect(facts.node.metadata.annotations).toEqual({ quarantinedNodeUncordonedManually: 'True' });
  });

  it('keeps the fault of a node that they only marked in dry run', () => {
    const facts = adopted(theirNode({ quarantineHealthEventDryRun: 'True' }, {}));
    expect([facts.node.metadata.annotations, facts.ledger.faults.length]).toEqual([{}, 1]);
  });

  it.each([
    [theirNode(noted()), 'may be running'],
    [theirNode(noted({ kind: 'PowerCycle' })), 'cannot be followed'],
    [theirNode({}, undefined, fault({ isFatal: false })), 'would be released'],
    [theirNode({ quarantineHealthEvent: '[{' }), 'quarantineHealthEvent cannot be read'],
    [theirNode({ latestFaultRemediationState: [] }), 'latestFaultRemediationState cannot be read'],
  ])('refuses what would not be safe (%#)', (node, why) => {
    expect(() => adopted(node)).toThrow(why);
  });
});

describe('handback', () => {
  const labels = { 'karpenter.sh/nodepool': 'gpu' };
  const forced = fault({ quarantineOverrides: { force: true, skip: false } });
  const quarantined = settleMarks(factsOf({ node: gpuNode({ labels }), ledger: ledgerOf(forced) }));
  const after = (facts: Facts, release: boolean) => {
    const { patch } = handBack(facts, release);
    return patch ? patched(facts.node as Node, patch) : (facts.node as Node);
  };

  it('leaves a node in a form that can be adopted again, with nothing that they would not remove', () => {
    const node = after(quarantined, false);
    expect(Object.keys(node.metadata.annotations ?? {})).toEqual([
      'quarantineHealthEvent',
      'quarantineHealthEventIsCordoned',
    ]);
    expect(decide({ ...quarantined, node }).step.explanation?.waitingFor).toContain('NVSentinel');
    expect(adopted(node).ledger.faults).toEqual(quarantined.ledger.faults);
    expect(recovered(adopted(node)).metadata.labels).toEqual(gpuNode({ labels }).metadata.labels);
  });

  it.each([false, true])('never lets go of a node while its repair runs (dry run: %s)', (dryRun) => {
    const facts = adopted(theirNode(noted()), [reboot()], { policy: policyOf({ dryRun }) });
    expect(handBack(facts, true)).toEqual({ result: 'busy', why: 'reboot theirs to finish' });
  });

  it('tells their remediation of a reboot that has happened', () => {
    const facts = adopted(theirNode(noted()), [reboot()]);
    const orders = facts.ledger.orders.map((order) => ({
      ...order,
      name: 'ours',
      state: 'succeeded' as const,
      finishedAt: NOW,
    }));
    const rebooted = settleMarks({ ...facts, ledger: { ...facts.ledger, orders } });
    expect(handBack(rebooted, false).settling).toContain('a healthy event');
    expect(JSON.parse(after(rebooted, false).metadata.annotations?.latestFaultRemediationState ?? '')).toMatchObject({
      equivalenceGroups: { restart: { maintenanceCR: 'ours', actionName: 'RESTART_VM' } },
    });
  });

  it('leaves a node with a fault of our own in a form that can be adopted again', () => {
    const ledger = requestRepair(ledgerOf(), 'reboot', { by: 'sam', at: NOW, reason: 'a test' });
    const requested = settleMarks(factsOf({ ledger }));
    const again = adopted(after(requested, false), [], { ledger: requested.ledger });
    expect([again.result, settleMarks(again).node?.spec.unschedulable]).toEqual(['adopted', true]);
  });

  it('releases neither a node on hold nor one that is opted out', () => {
    const onHold = { ...quarantined, ledger: { ...quarantined.ledger, hold: { ticket: 'T-1', by: 'sam' } } };
    const optedOut = {
      ...quarantined,
      policy: policyOf({ quarantine: { skipNodeLabels: [{ key: 'karpenter.sh/nodepool', value: 'gpu' }] } }),
    };
    expect([quarantined, onHold, optedOut].map((facts) => after(facts, true).spec.unschedulable)).toEqual([
      undefined,
      true,
      true,
    ]);
    expect(after(onHold, false).metadata.annotations).toHaveProperty('quarantineHealthEventCordonPreExisting', 'True');
  });
});
