import { formatDuration } from '../duration.js';
import { markPatch } from '../marks/patch.js';
import { wantedMarks } from '../marks/wanted.js';
import {
  episodeOrders,
  isCordonLent,
  isInFlight,
  lingers,
  type Order,
  type OrderState,
  type Purpose,
} from '../repair/request.js';
import type { Case, Situation } from '../situation.js';
import { timeText, type Phase } from '../status.js';
import { abandonCommand, forceCommand, releaseCommand } from './remedies.js';
import { park, type Step } from './step.js';

const SLOW_WITHDRAWAL_MS = 60_000;

const PHASE_OF: Record<Purpose, Phase> = {
  'external-drain': 'draining',
  'collect-logs': 'remediating',
  repair: 'remediating',
  verify: 'verifying',
};

/** Sees the order in flight to its end, and withdraws it if it runs too long or has lost its point. */
export function followOrders({ ledger, episode, findings, now }: Case): Step | undefined {
  const order = episodeOrders(ledger).find((candidate) => isInFlight(candidate) && candidate.state !== 'intended');
  if (!order) return undefined;
  if (order.withdrawal) return withdraw(order, order.state, order.why, now);

  const faulty = findings.cordoning.length > 0;
  const needed = {
    repair: true,
    verify: !faulty && !episode.waived,
    'collect-logs': faulty,
    'external-drain': faulty && !episode.stoodAside,
  }[order.purpose];
  if (!needed) return withdraw(order, 'dropped', 'it is no longer needed', now);
  // A medik8s remediator need not report an end. Its contract is that we delete the request once the node is well.
  if (!faulty && order.task.provider === 'template') return withdraw(order, 'succeeded', undefined, now);
  if (now < deadlineOf(order)) return follow(order);
  // The validator reports a broken node by itself. That it could not tell is no reason for another repair.
  if (order.task.provider === 'validator') return withdraw(order, 'refused', 'the validator gave no result', now);
  if (order.purpose !== 'external-drain')
    return withdraw(order, 'failed', `it timed out after ${formatDuration(order.task.timeout)}`, now);

  // Withdrawing it would let the other scheduler start new work.
  const waitingFor = `an overdue external drain: ${order.name} has not finished`;
  return { kind: 'follow', order, explanation: { phase: 'needs-attention', waitingFor, remedy: remedyFor(order) } };
}

/** Leaves the cordon off for as long as a remediator needs that, and then puts it back. */
export function reclaimCordon(current: Case): Step | undefined {
  const { ledger, node, record } = current;
  if (!isCordonLent(ledger) || !record?.cordon || node.spec.unschedulable) return undefined;
  const patch = markPatch(node, wantedMarks(current, true));
  return followOrders(current) ?? (patch && { kind: 'quarantine', patch });
}

export function follow(order: Order): Step {
  const until = order.state === 'intended' ? undefined : deadlineOf(order);
  const news = until === undefined ? 'to be confirmed' : `to finish, until ${timeText(until)}`;
  const waitingFor = `${order.action} ${order.name} ${news}`;
  const explanation = { phase: PHASE_OF[order.purpose], waitingFor, remedy: remedyFor(order) };
  return { kind: 'follow', order, explanation, until };
}

function remedyFor({ purpose, values }: Order): string {
  if (purpose === 'external-drain') return forceCommand(values.node);
  return purpose === 'verify' ? releaseCommand(values.node) : 'wait; it is withdrawn if it takes longer';
}

export function awaitPersonAfter(refused: Order): Step {
  const waitingFor = `a person: ${refused.action} cannot be requested: ${refused.why ?? 'no reason given'}`;
  return park({ phase: 'needs-attention', waitingFor, remedy: `lazaret retry ${refused.values.node}` });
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
  const since = order.withdrawal?.since ?? now;
  const finishing = verdict === 'succeeded' && order.effect === 'replace';
  const slowAt = Math.max(since + Math.min(SLOW_WITHDRAWAL_MS, order.task.timeout), finishing ? deadlineOf(order) : 0);
  const waitingFor = `${order.action} ${order.name} to ${finishing ? 'finish' : 'be withdrawn'}${why ? `: ${why}` : ''}`;
  const step = { kind: 'withdraw', order, verdict, why } as const;
  if (now >= slowAt) {
    const remedy = `check the ${order.task.provider} provider; once the request can no longer take effect, ${abandonCommand(order.values.node)}`;
    return { ...step, explanation: { phase: 'needs-attention', waitingFor, remedy } };
  }
  const explanation =
    isInFlight(order) && order.finishedAt === undefined ? { phase: PHASE_OF[order.purpose], waitingFor } : undefined;
  return { ...step, explanation, until: slowAt };
}

function deadlineOf(order: Order): number {
  return order.createdAt + order.task.timeout;
}
