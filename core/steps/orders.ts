import { formatDuration } from '../duration.js';
import { episodeOrders, isInFlight, lingers, type Order, type OrderState, type Purpose } from '../repair/order.js';
import type { Case, Situation } from '../situation.js';
import { timeText, type Phase } from '../status.js';
import type { Step } from './step.js';

const SLOW_WITHDRAWAL_MS = 60_000;

export const PHASE_OF: Record<Purpose, Phase> = {
  'external-drain': 'draining',
  'collect-logs': 'remediating',
  repair: 'remediating',
  verify: 'verifying',
};

/** Sees the order in flight to its end, and withdraws it if it runs too long or has lost its point. */
export function followOrders({ ledger, findings, now }: Case): Step | undefined {
  const order = episodeOrders(ledger).find((candidate) => isInFlight(candidate) && candidate.state !== 'intended');
  if (!order) return undefined;
  if (order.withdrawal) return withdraw(order, order.state, order.why, now);
  if (now >= deadlineOf(order))
    return withdraw(order, 'failed', `it timed out after ${formatDuration(order.task.timeout)}`, now);

  const faulty = findings.cordoning.length > 0;
  if (order.purpose === 'repair') {
    // A medik8s remediator need not report an end. Its contract is that we delete the request once the node is well.
    return !faulty && order.task.provider === 'template' ? withdraw(order, 'succeeded', undefined, now) : follow(order);
  }
  const needed = order.purpose === 'verify' ? !faulty && !ledger.episode?.waived : faulty;
  return needed ? follow(order) : withdraw(order, 'dropped', 'it is no longer needed', now);
}

export function follow(order: Order): Step {
  const waitingFor = `${order.action} ${order.name} to finish, until ${timeText(deadlineOf(order))}`;
  const until = order.state === 'intended' ? undefined : deadlineOf(order);
  return { kind: 'follow', order, explanation: { phase: PHASE_OF[order.purpose], waitingFor }, until };
}

/** Deletes a finished order's resource, where that is up to us. */
export function tidyUp({ ledger, now }: Situation, purpose?: Purpose): Step | undefined {
  const order = episodeOrders(ledger, purpose).find(lingers);
  return order && withdraw(order, order.state, order.why, now);
}

export function withdrawEverything(situation: Situation, ending: 'overridden' | 'node-gone'): Step | undefined {
  const { ledger, now } = situation;
  const order = episodeOrders(ledger).find(isInFlight);
  if (!order) return tidyUp(situation);
  if (order.withdrawal) return withdraw(order, order.state, order.why, now);
  if (ending === 'node-gone' && order.effect === 'replace') return withdraw(order, 'succeeded', undefined, now);
  return withdraw(order, 'failed', ending === 'node-gone' ? 'the node is gone' : 'someone took the node back', now);
}

function withdraw(order: Order, verdict: OrderState, why: string | undefined, now: number): Step {
  const slowAt = (order.withdrawal?.since ?? now) + Math.min(SLOW_WITHDRAWAL_MS, order.task.timeout);
  const waitingFor = `${order.action} ${order.name} to be withdrawn${why ? `: ${why}` : ''}`;
  const step = { kind: 'withdraw', order, verdict, why } as const;
  if (now >= slowAt) {
    const remedy = `check the ${order.task.provider} provider: the request has neither finished nor gone`;
    return { ...step, explanation: { phase: 'needs-attention', waitingFor, remedy } };
  }
  const explanation =
    isInFlight(order) && order.finishedAt === undefined ? { phase: PHASE_OF[order.purpose], waitingFor } : undefined;
  return { ...step, explanation, until: slowAt };
}

function deadlineOf(order: Order): number {
  return order.createdAt + order.task.timeout;
}
