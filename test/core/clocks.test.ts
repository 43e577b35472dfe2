import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import type { HealthEvent } from '../../core/event.js';
import { fold } from '../../core/faults/fold.js';
import { droppedOnArrival } from '../../core/faults/history.js';
import { changesBetween } from '../../core/history.js';
import { emptyLedger } from '../../core/ledger.js';
import { EventKeys } from '../../platform/store/event-keys.js';
import { at, decide, fault, gpuNode, healthy, ledgerOf, NOW, policyOf, snapshotOf } from './support.js';

/** Each batch reaches another replica, a second after the last. */
function delivered(...batches: HealthEvent[][]) {
  return batches.reduce((ledger, batch, second) => {
    const stored = [...new EventKeys().issue(batch, undefined, new Date(NOW + second * 1000))];
    const events = stored.map(({ event }) => ({ ...event, receivedAt: at(second) }));
    return fold(fold(ledger, events, []), events, []);
  }, emptyLedger('n1'));
}

describe('a sender whose clock is ahead', () => {
  const [older, clear] = [fault({ generatedTimestamp: at(9) }), healthy({ generatedTimestamp: at(10) })];

  test('has its clear outrank its older fault, in one batch or two', () => {
    expect([delivered([clear, older]).faults, delivered([clear], [older]).faults]).toEqual([[], []]);
  });

  test.each([1, 8, 10, 12, 600])('has that so, and the reverse, when the older comes %i s later', (seconds) => {
    const late = (first: HealthEvent, second: HealthEvent) =>
      delivered([first], ...Array(seconds - 1).fill([]), [second]).faults;
    expect(late(clear, older)).toEqual([]);
    expect(late(fault({ generatedTimestamp: at(10) }), healthy({ generatedTimestamp: at(9) }))).toHaveLength(1);
  });

  test('keeps its order through a long run of events', () => {
    const events = Array.from({ length: 500 }, (_, index) =>
      (index % 2 ? fault : healthy)({ generatedTimestamp: at(100 + index) }),
    );
    expect([delivered(events).faults.length, delivered(events.slice(0, -1), events.slice(-4, -2)).faults]).toEqual([
      1,
      [],
    ]);
  });

  test('gets the result of its own order, however its events are delivered', () => {
    const event = fc.record({ isHealthy: fc.boolean(), seconds: fc.integer({ min: 20, max: 30 }) });
    const batches = fc.array(fc.array(event, { minLength: 1, maxLength: 3 }), { minLength: 1, maxLength: 5 });
    const toEvent = ({ isHealthy, seconds }) => (isHealthy ? healthy : fault)({ generatedTimestamp: at(seconds) });
    const property = fc.property(batches, (written) => {
      const events = written.map((batch) => batch.map(toEvent));
      expect(delivered(...events).faults.length).toBe(ledgerOf(...events.flat()).faults.length);
    });
    fc.assert(property, { seed: 1, numRuns: 1000 });
  });

  test.each([0.5, 1.05])('masks no fault once its clock has been set, stamped at %s s', (seconds) => {
    expect(delivered([clear], [fault({ generatedTimestamp: at(seconds) })]).faults).toHaveLength(1);
  });
});

describe('a sender whose clock is behind', () => {
  const behind = (arrival: number, fields = {}) => ({
    generatedTimestamp: at(arrival - 120),
    receivedAt: at(arrival),
    ...fields,
  });
  const match = { all: [{ kind: 'HealthEvent', expression: 'event.isFatal' }] };
  const policy = policyOf({
    quarantine: { ruleSets: [{ name: 'lasting', match, for: '2m', cordon: { shouldCordon: true } }] },
  });
  const dueAfter = (...events: HealthEvent[]) =>
    (decide(
      snapshotOf({
        ledger: events.reduce((ledger, event) => fold(ledger, [event], []), emptyLedger('n1')),
        policy,
        now: NOW + 60_000,
      }),
    ).findings.pending?.until ?? NaN) - NOW;

  test('waits out `for` from the arrival of its first report', () => {
    expect([dueAfter(fault(behind(0))), dueAfter(fault(behind(0)), fault(behind(50)))]).toEqual([120_000, 120_000]);
  });

  test('waits anew for a fault that a late clear shows to have come back', () => {
    expect(dueAfter(fault(behind(0)), fault(behind(50)), healthy(behind(20)))).toBe(170_000);
  });

  test('is told in the history why its fault on a new node was dropped, and no clear is made up', () => {
    const node = gpuNode({ creationTimestamp: '2026-01-02T09:59:00Z' });
    const ledger = ledgerOf(fault(behind(0)));
    const after = decide(snapshotOf({ ledger, node })).ledger;
    const text = expect.stringMatching(
      /stamped 2026-01-02T09:58:00Z, before the Node was created at 2026-01-02T09:59:00Z.*clock/,
    );
    expect(changesBetween(ledger, after, NOW)).toMatchObject([{ kind: 'dropped', text }]);
    expect(droppedOnArrival(after, [fault(behind(1 / 2)), fault(behind(100))])).toMatchObject([
      { kind: 'dropped', text },
    ]);
  });
});
