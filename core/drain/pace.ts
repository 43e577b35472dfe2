/** How often a drain asks for pods that the API server will not remove. A call that is accepted costs nothing. */
import type { Pod } from '../kubernetes.js';
import type { Refusal } from '../reasons/pods.js';

/** It is stored, so that it holds across activities and workers. */
export interface Pace {
  /** By pod UID. */
  setbacks: Record<string, { count: number; retryAt: number; refusal?: Refusal }>;
  /** Each refusal is paid for in time, and a node may run `CREDIT_MS` ahead. */
  paidOffAt: number;
}

/** A call that did not remove its pod. Without a refusal it failed, and Temporal spaces the retries. */
export interface Setback {
  uid: string;
  refusal?: Refusal;
  retryAfterMs?: number;
}

export const FRESH_PACE: Pace = { setbacks: {}, paidOffAt: 0 };

const CREDIT_MS = 5000;
const FIRST_TRY_COSTS_MS = 50;
const RETRY_COSTS_MS = 500;
/** A budget usually opens as soon as a replacement is Ready, so the first retries come quickly. */
const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 5000;

/** Those whose turn it is: the untried first, then those that have waited longest. */
export function dueNow<T extends { pod: Pod }>(wanted: T[], pace: Pace, now: number): T[] {
  const pods = wanted.map(({ pod }) => pod);
  if (now < nextTryAt(pods, pace, now)) return [];
  let credit = CREDIT_MS - Math.max(0, pace.paidOffAt - now);
  return wanted
    .filter(({ pod }) => retryAt(pod, pace) <= now)
    .sort((a, b) => retryAt(a.pod, pace) - retryAt(b.pod, pace))
    .filter(({ pod }) => (credit -= costOf(pod.metadata.uid, pace)) >= 0);
}

/** Every turn takes a fresh list of the pods, so a node that is short of credit saves up for several calls. */
export function nextTryAt(pods: Pod[], pace: Pace, now: number): number {
  const soonest = Math.max(now, Math.min(...pods.map((pod) => retryAt(pod, pace))));
  const due = pods.filter((pod) => retryAt(pod, pace) <= soonest);
  const cost = due.reduce((sum, { metadata }) => sum + costOf(metadata.uid, pace), 0);
  return Math.max(soonest, pace.paidOffAt - CREDIT_MS + Math.min(cost, CREDIT_MS));
}

/** Notes the setbacks of a turn, and forgets the pods that are not among those `left` to remove. */
export function afterTurn(pace: Pace, left: Pod[], setbacks: Setback[], now: number): Pace {
  const known = { ...pace.setbacks };
  let { paidOffAt } = pace;
  let throttledUntil = 0;
  for (const { uid, refusal, retryAfterMs = 0 } of setbacks) {
    const count = known[uid]?.count ?? 0;
    const pause = refusal ? Math.min(LONGEST_PAUSE_MS, Math.round(FIRST_PAUSE_MS * 1.5 ** count)) : 0;
    known[uid] = { count: count + 1, retryAt: now + Math.max(pause, retryAfterMs), refusal };
    if (refusal) paidOffAt = Math.max(paidOffAt, now) + costOf(uid, pace);
    // A budget speaks for its own pods, and a server that throttles for all.
    if (refusal?.code === 'refused' && retryAfterMs > 0) throttledUntil = Math.max(throttledUntil, now + retryAfterMs);
  }
  const uids = new Set(left.map(({ metadata }) => metadata.uid));
  return {
    setbacks: Object.fromEntries(Object.entries(known).filter(([uid]) => uids.has(uid))),
    paidOffAt: throttledUntil > 0 ? Math.max(paidOffAt, throttledUntil + CREDIT_MS) : paidOffAt,
  };
}

function retryAt({ metadata }: Pod, { setbacks }: Pace): number {
  return setbacks[metadata.uid]?.retryAt ?? 0;
}

function costOf(uid: string, { setbacks }: Pace): number {
  return setbacks[uid]?.refusal ? RETRY_COSTS_MS : FIRST_TRY_COSTS_MS;
}
