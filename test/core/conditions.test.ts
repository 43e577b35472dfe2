import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { release } from '../../core/commands.js';
import type { Node } from '../../core/kubernetes.js';
import { firstSeen, withEpisode } from '../../core/ledger.js';
import type { ProviderRequest } from '../../core/repair/request.js';
import type { Snapshot } from '../../core/situation.js';
import { at, decide, snapshotOf, gpuNode, ledgerOf, NOW, permitted, policyOf, settleMarks } from './support.js';

const MINUTE = 60_000;
const policy = policyOf({
  conditions: [
    { type: 'Ready', status: 'False', for: '30m' },
    { type: 'Ready', status: 'Unknown', for: '45m' },
  ],
});
const start = snapshotOf({ ledger: ledgerOf(), policy });

/** Ready has had this status since one minute, and is looked at in another. */
function look(snapshot: Snapshot, status: string, since: number, minute: number) {
  const conditions = [{ type: 'Ready', status, lastTransitionTime: new Date(NOW + since * MINUTE).toISOString() }];
  const node: Node = { ...snapshot.node!, status: { ...snapshot.node!.status, conditions } };
  return decide(permitted({ ...snapshot, node, now: NOW + minute * MINUTE }));
}

describe('Ready=False, tolerated for 30 minutes,', () => {
  const failed = look(start, 'False', 0, 1);

  it('counts once it has lasted', () => {
    expect(look(failed, 'False', 0, 30).step.kind).toBe('quarantine');
  });

  it('is tolerated afresh if it ended and came back unseen', () => {
    const again = look(failed, 'False', 40, 41);
    expect(again.findings).toMatchObject({ counting: [], pending: { until: NOW + 70 * MINUTE } });
    expect(look(again, 'False', 40, 70).step.kind).toBe('quarantine');
  });

  it('then leaves no earlier status behind to count', () => {
    const unknownFirst = look(look(start, 'Unknown', 0, 1), 'False', 2, 3);
    expect(look(unknownFirst, 'False', 50, 51).findings.pending?.until).toBe(NOW + 80 * MINUTE);
  });

  it('is not tolerated afresh after a spell of Unknown that was seen', () => {
    expect(look(look(failed, 'Unknown', 10, 11), 'False', 20, 21).findings.pending?.until).toBe(NOW + 30 * MINUTE);
  });

  it('nor for a transition in the future', () => {
    expect(look(failed, 'False', 600, 30).step.kind).toBe('quarantine');
  });

  it('nor after quarantine, whether the ledger or only the Node shows it', () => {
    const marked = settleMarks(look(failed, 'False', 0, 30));
    const onlyLedger = { ...marked, node: gpuNode() };
    const onlyNode = { ...marked, ledger: withEpisode(marked.ledger, { quarantinedAt: undefined }) };
    for (const snapshot of [marked, onlyLedger, onlyNode]) {
      expect(look(snapshot, 'False', 40, 41).findings.cordoning.map(({ fault }) => firstSeen(fault))).toEqual([at(0)]);
    }
  });
});

describe('a detector that restarts', () => {
  const policyWith = (clearedBy?: string) =>
    policyOf({ conditions: [{ type: 'DiskBroken', status: 'True', for: '2m', action: 'reboot', clearedBy }] });
  /** With no status, the condition has vanished. */
  function show(snapshot: Snapshot, status: string | undefined, since: number, minute = since) {
    const lastTransitionTime = new Date(NOW + since * MINUTE).toISOString();
    const conditions = [
      { type: 'Ready', status: 'True' },
      ...(status ? [{ type: 'DiskBroken', status, lastTransitionTime }] : []),
    ];
    const node: Node = { ...snapshot.node!, status: { ...snapshot.node!.status, conditions } };
    return decide({ ...snapshot, node, now: NOW + minute * MINUTE });
  }
  const broken = (clearedBy: string | undefined, minute: number) =>
    show({ ...start, policy: policyWith(clearedBy) }, 'True', 0, minute);
  const quarantined = (clearedBy?: string) => settleMarks(permitted(broken(clearedBy, 2)));
  /** A repair that ended in the fifth minute, and of which nothing else has been noted yet. */
  function repaired(snapshot: Snapshot, fields: Partial<ProviderRequest> = {}): Snapshot {
    const request = {
      ...{ purpose: 'repair', action: 'fix', effect: 'other', state: 'succeeded', faultIds: [], values: {} },
      ...{ task: snapshot.policy.remediation.actions.reboot, number: 1, episode: 1, name: 'fix-1' },
      ...{ createdAt: NOW + 4 * MINUTE, finishedAt: NOW + 5 * MINUTE, effectAt: NOW + 5 * MINUTE, ...fields },
    } as ProviderRequest;
    return { ...snapshot, ledger: { ...snapshot.ledger, orders: [request] } };
  }
  const counts = (situation: ReturnType<typeof decide>) => situation.findings.cordoning.length > 0;

  it('releases nothing by losing the condition', () => {
    const vanished = settleMarks(show(quarantined(), undefined, 3));
    expect([counts(vanished), vanished.node?.spec.unschedulable]).toEqual([true, true]);
    expect(show(vanished, 'False', 4).step.kind).toBe('release');
  });

  it('leaves no fault behind once its entry is removed', () => {
    expect(show({ ...quarantined('repair'), policy: policyOf() }, undefined, 3).step.kind).toBe('release');
  });

  describe('and resets a condition that only a repair clears', () => {
    const reset = show(quarantined('repair'), 'False', 3);

    it('ends it while it is still tolerated', () => {
      expect(show(broken('repair', 1), 'False', 1, 9).ledger.faults).toEqual([]);
    });

    it('does not end it once it has lasted, even on a node that still waits for its permit', () => {
      const waiting = broken('repair', 2);
      expect([reset, show(waiting, 'False', 3), show(waiting, 'True', 3)].map(counts)).toEqual([true, true, true]);
    });

    it.each<[string, Partial<ProviderRequest>, string | undefined, boolean]>([
      ['a repair', {}, 'False', false],
      ['a repair that leaves it standing', {}, 'True', true],
      ['a repair after which it has vanished', {}, undefined, true],
      ['a failed repair', { state: 'failed' }, 'False', true],
      ['an earlier repair', { effectAt: NOW - MINUTE }, 'False', true],
      ['the reset of a GPU for another fault', { effect: 'gpu-reset' }, 'False', true],
      ['a collection of logs', { purpose: 'collect-logs' }, 'False', true],
    ])('after %s', (_name, fields, status, stillCounts) => {
      expect(counts(show(repaired(reset, fields), status, 0, 6))).toBe(stillCounts);
    });

    it('needs another repair for a relapse', () => {
      expect(counts(show(show(repaired(reset), 'True', 7), 'False', 8))).toBe(true);
    });

    it('lets a person release the node', () => {
      expect(decide({ ...reset, ledger: release(reset.ledger, reset.ledger.faults) }).step.kind).toBe('release');
    });
  });
});

it('observing a condition twice changes nothing more', () => {
  const sight = fc.tuple(fc.constantFrom('True', 'False', 'Unknown'), fc.integer({ min: -40, max: 5 }), fc.nat(40));
  fc.assert(
    fc.property(fc.array(sight, { maxLength: 8 }), (sights) => {
      let snapshot = start;
      let minute = 0;
      for (const [status, offset, pause] of sights) {
        minute += pause;
        snapshot = look(snapshot, status, minute + offset, minute);
        expect(decide(snapshot).ledger).toEqual(snapshot.ledger);
      }
    }),
    { seed: 1, numRuns: 200 },
  );
});
