import { expect, test } from 'vitest';
import { afterTurn, dueNow, FRESH_PACE, nextTryAt, type Setback } from '../../../core/drain/pace.js';
import type { Pod } from '../../../core/kubernetes.js';
import { NOW } from '../support.js';

type Answer = (uid: string, elapsed: number) => Omit<Setback, 'uid'> | undefined;

const MINUTE = 60_000;
const BUDGET = { refusal: { code: 'budget', detail: '' } } as const;
const THROTTLED = { refusal: { code: 'refused', detail: '' } } as const;

/** The calls of a drain that looks whenever one is due, and also every 100 ms, as a busy watch would make it. */
function callsFor(count: number, duration: number, answer: Answer) {
  let left = Array.from({ length: count }, (_, index) => ({ metadata: { uid: String(index) } }) as Pod);
  let pace = FRESH_PACE;
  const calls: { uid: string; at: number }[] = [];
  for (let now = NOW; left.length > 0 && now < NOW + duration; now = Math.min(now + 100, nextTryAt(left, pace, now))) {
    const promised = nextTryAt(left, pace, now) <= now;
    const due = dueNow(
      left.map((pod) => ({ pod })),
      pace,
      now,
    ).map(({ pod }) => pod.metadata.uid);
    if (promised && due.length === 0) throw new Error('The drain would spin.');
    calls.push(...due.map((uid) => ({ uid, at: now - NOW })));
    const setbacks = due.flatMap((uid) => {
      const setback = answer(uid, now - NOW);
      return setback ? { uid, ...setback } : [];
    });
    left = left.filter(({ metadata: { uid } }) => !due.includes(uid) || setbacks.some((each) => each.uid === uid));
    pace = afterTurn(pace, left, setbacks, now);
  }
  return { calls, left, pace };
}

test('500 pods behind a budget are each tried soon, and then cost two calls a second, in turn', () => {
  const { calls } = callsFor(500, 2 * MINUTE, () => BUDGET);
  expect(new Set(calls.filter(({ at }) => at <= 25_000).map(({ uid }) => uid)).size).toBe(500);
  const late = calls.filter(({ at }) => at >= MINUTE);
  expect(late).toHaveLength(120);
  expect(new Set(late.map(({ uid }) => uid)).size).toBe(120);
});

test('500 pods that may go are not held up, and leave no record', () => {
  const { calls, pace } = callsFor(500, MINUTE, () => undefined);
  expect(calls.map(({ at }) => at)).toEqual(Array(500).fill(0));
  expect(pace).toEqual(FRESH_PACE);
});

test.for([
  [3, 500, 500],
  [3, MINUTE, 5000],
  [10, MINUTE, 5000],
] as const)('%i pods whose budget opens after %i ms go within %i ms', ([count, opens, within]) => {
  const { left } = callsFor(count, opens + within + 1, (_uid, elapsed) => (elapsed < opens ? BUDGET : undefined));
  expect(left).toEqual([]);
});

test("a budget's Retry-After holds its pod, and that of a server that throttles holds all", () => {
  const soon = (first: Omit<Setback, 'uid'>) =>
    callsFor(2, 10_000, (uid) => (uid === '0' ? { ...first, retryAfterMs: 10_000 } : BUDGET))
      .calls.filter(({ at }) => at > 0)
      .map(({ uid }) => uid);
  expect(new Set(soon(BUDGET))).toEqual(new Set(['1']));
  expect(soon(THROTTLED)).toEqual([]);
});
