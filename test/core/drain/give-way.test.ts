import { describe, expect, test } from 'vitest';
import { withEpisode } from '../../../core/ledger.js';
import { decide, snapshotOf, NOW, permitted, settleMarks } from '../support.js';

describe('a drain', () => {
  const cordoned = settleMarks(permitted(decide(snapshotOf())));
  const stepAmong = (urgentNodes: number, after = 0) => decide({ ...cordoned, urgentNodes, now: NOW + after }).step;

  test('starts at once while fewer than 20 nodes wait for their cordon', () => {
    expect(stepAmong(19).kind).toBe('drain');
  });

  test.for([
    [20, 800],
    [500, 20_000],
    [5000, 60_000],
  ] as const)('gives way to %i nodes for %i ms', ([nodes, ms]) => {
    expect(stepAmong(nodes)).toMatchObject({
      kind: 'wait',
      parked: false,
      until: NOW + ms,
      explanation: { waitingFor: 'other faulty nodes to be cordoned first' },
    });
  });

  test('waits as long again if the burst has outlasted its guess', () => {
    expect(stepAmong(20, 10_000)).toMatchObject({ kind: 'wait', until: NOW + 20_000 });
  });

  test('gives way no longer than a minute from its cordon', () => {
    expect(stepAmong(500, 59_999)).toMatchObject({ kind: 'wait', until: NOW + 60_000 });
    expect(stepAmong(500, 60_000).kind).toBe('drain');
  });

  test('that has begun goes on', () => {
    const drain = { gpus: [], startedAt: NOW, firstPods: [], latecomersRemoved: 0, report: { blockers: ['a/b'] } };
    const ledger = withEpisode(cordoned.ledger, { drain });
    expect(decide({ ...cordoned, ledger, urgentNodes: 500 }).step.kind).toBe('drain');
  });
});
