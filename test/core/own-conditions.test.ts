import { describe, expect, it } from 'vitest';
import type { Condition } from '../../core/kubernetes.js';
import type { Ledger } from '../../core/ledger.js';
import { claimConditions, conditionChanges } from '../../core/marks/conditions.js';
import { slim } from '../../platform/kube/node-cache.js';
import type { Store } from '../../platform/store/store.js';
import { NodeChanges } from '../../worker/wakeups/node-changes.js';
import { decide, fault, gpuNode, ledgerOf, NOW, policyOf, snapshotOf } from './support.js';

const unhealthy = { type: 'GpuXidError', status: 'True', reason: 'GpuXidErrorIsNotHealthy', lastHeartbeatTime: null };
const healthy = { ...unhealthy, status: 'False', reason: 'GpuXidErrorIsHealthy' };
const byConnector = (condition: Condition) => ({ ...condition, lastHeartbeatTime: '2026-01-02T09:59:00Z' });
const showing = (...conditions: Condition[]) => gpuNode({ conditions });
const watching = policyOf({ conditions: [{ type: 'GpuXidError', status: 'True', for: '0s' }] });

/** We have published the condition, and its fault has cleared since. */
const claimed = { ...claimConditions(ledgerOf(fault()), gpuNode(), []), faults: [] };
const ofFirstRelease = { ...ledgerOf(), ownConditions: undefined };

describe("a condition in NVSentinel's format", () => {
  it.each<[string, Ledger, Condition, boolean]>([
    ['that we have recorded', claimed, unhealthy, true],
    ['that the connector has written', ledgerOf(), byConnector(unhealthy), false],
    ['that the connector has overwritten', claimed, byConnector(unhealthy), false],
    ['that only looks like ours', ledgerOf(), unhealthy, false],
    ['recorded for an earlier machine', claimedOn('uid-earlier'), unhealthy, false],
    ['that the first release wrote', ofFirstRelease, unhealthy, true],
    ['that the connector wrote beside the first release', ofFirstRelease, byConnector(unhealthy), false],
  ])('%s is either kept up by us or read as a fault', (_name, ledger, condition, ours) => {
    const node = showing(condition);
    const written = conditionChanges(claimConditions(ledger, node, []), node, NOW);
    expect(written.map(({ status }) => status)).toEqual(ours ? ['False'] : []);
    expect(decide(snapshotOf({ ledger, node, policy: watching })).findings.cordoning).toHaveLength(ours ? 0 : 1);
  });

  it('is not written before it is recorded', () => {
    expect(conditionChanges(ledgerOf(fault()), gpuNode(), NOW)).toEqual([]);
  });

  it('stays recorded while its write may be on the way, and is not created as healthy', () => {
    expect(claimConditions(claimed, gpuNode(), [])).toEqual(claimed);
    expect(conditionChanges(claimed, gpuNode(), NOW)).toEqual([]);
  });

  it('is taken over by its looks only once', () => {
    const upgraded = claimConditions(ofFirstRelease, gpuNode(), []);
    expect(claimConditions(upgraded, showing(unhealthy), []).ownConditions?.types).toEqual([]);
  });

  it.each<[string, Condition, Condition, typeof watching, boolean]>([
    ['we write it', healthy, unhealthy, policyOf(), false],
    ['the connector changes it', byConnector(healthy), byConnector(unhealthy), policyOf(), true],
    [
      'the connector only renews it',
      byConnector(unhealthy),
      { ...unhealthy, lastHeartbeatTime: 'later' },
      watching,
      false,
    ],
    ['it is watched, and only looks like ours', healthy, unhealthy, watching, true],
  ])('wakes a workflow or not, when %s', (_name, before, after, policy, wakes) => {
    const changes = new NodeChanges({} as Store, () => policy);
    expect(changes.note(slim(showing(before)), slim(showing(after)))).toBe(wakes);
  });
});

function claimedOn(uid: string): Ledger {
  return { ...claimConditions(ledgerOf(fault()), gpuNode({ uid }), []), faults: [] };
}
