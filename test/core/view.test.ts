import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { withProblem } from '../../core/decision.js';
import { changesBetween } from '../../core/history.js';
import { withEpisode, type Ledger } from '../../core/ledger.js';
import { explainWait } from '../../core/reasons/waits.js';
import type { Status } from '../../core/status.js';
import { detailsMarkdown, viewOf } from '../../core/view.js';
import { decide, snapshotOf, fault, ledgerOf, NOW } from './support.js';

const MINUTE = 60_000;
const shown = ['a/b is slow', 'a/c is slow'];
const status: Status = {
  ...explainWait('n1', { code: 'blockers', what: 'pod', shown, count: 2, overdue: false }),
  since: NOW,
};
const draining: Ledger = { ...decide(snapshotOf()).ledger, status };

describe('the status of a node', () => {
  test('is stuck after five minutes of failures, also when two steps fail by turns', () => {
    const first = withProblem(draining, 'drain', 'no answer', false, NOW);
    const later = withProblem(first, 'decide', 'no answer', false, NOW + 4 * MINUTE);
    expect(viewOf(later, NOW + 5 * MINUTE - 1)).toMatchObject({ phase: 'draining', stuck: false });
    expect(viewOf(later, NOW + 5 * MINUTE)).toMatchObject({ phase: 'draining', stuck: true });
  });

  test('needs attention at once after a lasting error', () => {
    expect(viewOf(withProblem(draining, 'drain', 'forbidden', true, NOW + 1000), NOW + 1000)).toMatchObject({
      phase: 'needs-attention',
      since: '2026-01-02T10:00:01.000Z',
      waitingFor: 'a person: drain keeps failing: forbidden',
      stuck: true,
    });
  });

  test('is dated by its fault until a worker has looked', () => {
    const unseen = { ...ledgerOf(fault()), faulty: true };
    expect(viewOf(unseen, NOW)).toMatchObject({ phase: 'pending', since: '2026-01-02T09:59:00.000Z' });
    expect(viewOf(unseen, NOW + MINUTE)).toEqual(viewOf(unseen, NOW));
  });

  test('is never healthy while an episode is open', () => {
    expect(viewOf({ ...draining, status: undefined, faulty: false }, NOW).phase).toBe('pending');
  });
});

describe('the details in the Temporal UI', () => {
  test('list each pod, the remedy and each fault', () => {
    expect(detailsMarkdown(ledgerOf(fault({ message: 'off the bus' })), status).split(/\n+/)).toEqual([
      '**draining** since 2026-01-02T10:00:00Z',
      'Waiting for:',
      '- `2 pods: a/b is slow`',
      '- `a/c is slow`',
      'What you can do:',
      '- `lazaret drain n1 --force --reason TEXT`',
      'Faults:',
      '- `GpuXidError (gpu-health-monitor asks for RESTART_VM): off the bus`',
    ]);
  });

  test("keep a sender's text inside code spans", () => {
    const text = fc.string({ unit: fc.constantFrom('`', '\n', '; ', '![a](b)', '<img>', '\\', '\u202e', 'x') });
    const property = fc.property(text, text, (message, waitingFor) => {
      const lines = detailsMarkdown(ledgerOf(fault({ message })), { ...status, reason: undefined, waitingFor }).split(
        /\n+/,
      );
      for (const line of lines.slice(1)) expect(line).toMatch(/^([A-Za-z ]+:|- `[^`\u202e]+`)$/);
    });
    fc.assert(property, { seed: 1 });
  });
});

describe('the history', () => {
  const kinds = (before: Ledger, after: Ledger) => changesBetween(before, after, NOW).map(({ kind }) => kind);
  const drain = (blockers: string[], startedAt = NOW - 90_500) =>
    withEpisode(draining, {
      drain: { gpus: [], startedAt, firstPods: [], latecomersRemoved: 0, report: { blockers } },
    });

  test('has the end of each drain once, with its length', () => {
    expect(kinds(draining, drain(['a/b']))).toEqual([]);
    expect(changesBetween(drain(['a/b']), drain([]), NOW)).toMatchObject([
      { kind: 'drained', episode: 1, took: 90_500, text: 'the node is drained after 1m30s' },
    ]);
    expect(kinds(drain([]), drain([]))).toEqual([]);
    expect(kinds(drain([]), drain([], NOW))).toEqual(['drained']);
  });

  test('has the first failure of a step, and not each attempt', () => {
    const failing = withProblem(draining, 'drain', 'reset', false, NOW);
    expect(kinds(draining, failing)).toEqual(['failure']);
    expect(kinds(failing, withProblem(failing, 'drain', 'hang up', false, NOW))).toEqual([]);
    expect(kinds(failing, withProblem(failing, 'drain', 'forbidden', true, NOW))).toEqual(['phase']);
  });
});
