import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import type { Node } from '../../core/kubernetes.js';
import { firstSeen, withEpisode } from '../../core/ledger.js';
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
