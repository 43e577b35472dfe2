import { describe, expect, it } from 'vitest';
import { requestRepair } from '../../core/commands.js';
import { toWire } from '../../core/event.js';
import type { Node } from '../../core/kubernetes.js';
import { chooseRepair } from '../../core/repair/ladder.js';
import type { Snapshot } from '../../core/situation.js';
import { handBack } from '../../nvsentinel/handover/handback.js';
import {
  at,
  decide,
  snapshotOf,
  fault,
  gpuNode,
  healthy,
  ledgerOf,
  NOW,
  patched,
  permitted,
  policyOf,
  settleMarks,
} from '../core/support.js';
import { adopted, noted, reboot, recovered, theirNode } from './their-nodes.js';

const OURS = { key: 'ecc', value: 'true', effect: 'NoSchedule' };
const FOUND = { key: 'old', effect: 'NoSchedule' };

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
      request: { name: 'theirs' },
    });
  });

  it('follows it on a cordoned node that has lost one of their taints', () => {
    const snapshot = settleMarks(
      adopted(theirNode({ ...noted(), quarantineHealthEventAppliedTaints: [OURS] }), [reboot()]),
    );
    expect([snapshot.step.kind, snapshot.node?.spec.unschedulable]).toEqual(['follow', true]);
  });

  it('follows it even if the fault has cleared meanwhile', () => {
    const snapshot = settleMarks(adopted(theirNode(noted()), [reboot()], { ledger: ledgerOf(healthy()) }));
    expect([snapshot.step.kind, snapshot.node?.spec.unschedulable]).toEqual(['follow', true]);
  });

  it('counts their attempts, also when the resource is gone, and only once', () => {
    const node = theirNode(noted({ createdAt: at(-7200), attemptCount: 2 }));
    const { ledger, policy } = adopted(node, [], { ledger: adopted(node).ledger });
    expect(ledger.orders).toHaveLength(2);
    expect(chooseRepair(ledger.faults, ledger, policy, NOW, node).exhausted).toHaveLength(1);
  });

  it('leaves repairs to them when ours are switched off', () => {
    const snapshot = adopted(theirNode(noted()), [reboot()], {
      policy: policyOf({ drain: { enabled: false }, remediation: { enabled: false } }),
    });
    expect(snapshot.ledger.orders).toEqual([]);
    expect(settleMarks(snapshot).node?.metadata.annotations).toHaveProperty('latestFaultRemediationState');
  });

  it('only cleans up a node that a person has uncordoned', () => {
    const snapshot = adopted(theirNode({}, {}));
    expect([snapshot.result, decide(snapshot).step.kind]).toEqual(['cleaned', 'finish']);
    expect(snapshot.node.metadata.annotations).toEqual({ quarantinedNodeUncordonedManually: 'True' });
  });

  it('keeps the fault of a node that they only marked in dry run', () => {
    const snapshot = adopted(theirNode({ quarantineHealthEventDryRun: 'True' }, {}));
    expect([snapshot.node.metadata.annotations, snapshot.ledger.faults.length]).toEqual([{}, 1]);
  });

  it.each([
    [theirNode(noted()), 'may be running'],
    [theirNode(noted({ kind: 'PowerCycle' })), 'cannot be followed'],
    [theirNode({}, undefined, fault({ isFatal: false })), 'would be released'],
    [
      theirNode({}, undefined, fault({ quarantineOverrides: { skip: true, force: false } })),
      'quarantineOverrides.skip',
    ],
    [theirNode({}, undefined, fault({ processingStrategy: 'STORE_ONLY' })), 'STORE_ONLY'],
    [theirNode({}, undefined, fault({ generatedTimestamp: at(-200_000) })), 'before the Node was created'],
    [theirNode({ quarantineHealthEvent: [fault(), fault({ checkName: 'Mild', isFatal: false })].map(toWire) }), 'Mild'],
    [theirNode({ quarantineHealthEvent: '[{' }), 'quarantineHealthEvent cannot be read'],
    [theirNode({ latestFaultRemediationState: [] }), 'latestFaultRemediationState cannot be read'],
  ])('refuses what would not be safe (%#)', (node, why) => {
    expect(() => adopted(node)).toThrow(why);
  });
});

describe('handback', () => {
  const labels = { 'karpenter.sh/nodepool': 'gpu' };
  const forced = fault({ quarantineOverrides: { force: true, skip: false } });
  const quarantined = settleMarks(snapshotOf({ node: gpuNode({ labels }), ledger: ledgerOf(forced) }));
  const after = (snapshot: Snapshot, release: boolean) => {
    const { patch } = handBack(snapshot, release);
    return patch ? patched(snapshot.node as Node, patch) : (snapshot.node as Node);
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
    const snapshot = adopted(theirNode(noted()), [reboot()], { policy: policyOf({ dryRun }) });
    expect(handBack(snapshot, true)).toEqual({ result: 'busy', why: 'reboot theirs to finish' });
  });

  it('tells their remediation of a reboot that has happened', () => {
    const snapshot = adopted(theirNode(noted()), [reboot()]);
    const orders = snapshot.ledger.orders.map((request) => ({
      ...request,
      name: 'ours',
      state: 'succeeded' as const,
      finishedAt: NOW,
    }));
    const node = { ...snapshot.node!, status: { ...snapshot.node!.status, nodeInfo: { bootID: 'the next' } } };
    const rebooted = settleMarks({ ...snapshot, node, ledger: { ...snapshot.ledger, orders } });
    expect(handBack(rebooted, false).settling).toContain('a healthy event');
    expect(JSON.parse(after(rebooted, false).metadata.annotations?.latestFaultRemediationState ?? '')).toMatchObject({
      equivalenceGroups: { restart: { maintenanceCR: 'ours', actionName: 'RESTART_VM' } },
    });
  });

  it('leaves a node with a fault of our own in a form that can be adopted again', () => {
    const ledger = requestRepair(ledgerOf(), 'reboot', { by: 'sam', at: NOW, reason: 'a test' });
    const requested = settleMarks(permitted(decide(snapshotOf({ ledger }))));
    const again = adopted(after(requested, false), [], { ledger: requested.ledger });
    expect([again.result, settleMarks(again).node?.spec.unschedulable]).toEqual(['adopted', true]);
  });

  it('releases neither a node on hold nor one that is opted out', () => {
    const onHold = { ...quarantined, ledger: { ...quarantined.ledger, hold: { ticket: 'T-1', by: 'sam' } } };
    const optedOut = {
      ...quarantined,
      policy: policyOf({ quarantine: { skipNodeLabels: [{ key: 'karpenter.sh/nodepool', value: 'gpu' }] } }),
    };
    expect([quarantined, onHold, optedOut].map((snapshot) => after(snapshot, true).spec.unschedulable)).toEqual([
      undefined,
      true,
      true,
    ]);
    expect(after(onHold, false).metadata.annotations).toHaveProperty('quarantineHealthEventCordonPreExisting', 'True');
    expect(after(onHold, false).metadata.labels).toHaveProperty(['k8saas.nvidia.com/ManagedByNVSentinel'], 'false');
  });

  it('lists only the IDs that their store has', () => {
    const [theirs, lookalike] = ['a', 'b'].map((digit) => digit.repeat(24));
    const events = [{ id: 'ticket-42' }, { id: lookalike }, { id: theirs, inTheirStore: true as const }];
    const ledger = ledgerOf(...events.map((fields, index) => fault({ ...fields, errorCode: [`${index}`] })));
    const marked = settleMarks(permitted(decide(snapshotOf({ ledger }))));
    for (const node of [marked.node as Node, after(marked, false)]) {
      const listed = JSON.parse(node.metadata.annotations?.quarantineHealthEvent ?? '');
      expect([listed.length, listed.flatMap(({ id }) => id ?? [])]).toEqual([3, [theirs]]);
    }
  });
});
