/** How a maintenance goes on, given what has become of its nodes. */
import type { Restore } from '../controls.js';
import type { Node } from '../kubernetes.js';
import type { Policy } from '../policy.js';
import type { Halt } from '../reasons/maintenance.js';
import { lastSafeStart, leastTimeFor } from './deadline.js';
import { inState, isOver, type Maintenance, type MaintenanceTerms, type Tally } from './maintenance.js';

export interface Circumstances {
  policy: Policy;
  restore?: Restore;
  /** The next node in line, whose labels pick its ladders and its maintenance window. */
  next?: Node;
  now: number;
}

/** The state that follows from its tally and the time. Only a person ends a pause or a halt. */
export function advance(maintenance: Maintenance, around: Circumstances): Maintenance {
  const { state, active, tally, endedAt } = maintenance;
  const { now } = around;
  if (isOver(maintenance)) return { ...maintenance, endedAt: active.length > 0 ? undefined : (endedAt ?? now) };
  const halt = state === 'halted' ? maintenance.halt : reasonToHalt(maintenance, around);
  if (halt) return halted(maintenance, halt, now);
  if (tally.waiting === 0 && active.length === 0) return { ...inState(maintenance, 'done', now), endedAt: now };
  if (state === 'paused') return maintenance;
  const startsAt = startOf(maintenance, around);
  const isEarly = now < startsAt;
  return { ...inState(maintenance, isEarly ? 'waiting' : 'running', now), startsAt: isEarly ? startsAt : undefined };
}

export function halted(maintenance: Maintenance, halt: Halt, now: number): Maintenance {
  return { ...inState(maintenance, 'halted', now), halt };
}

/** How many more nodes may be handed over. They go one at a time until one has come back well. */
export function roomIn({ state, active, tally, maxParallel }: Maintenance): number {
  return state === 'running' ? Math.max(0, (tally.done > 0 ? maxParallel : 1) - active.length) : 0;
}

export function startOf(terms: MaintenanceTerms, { policy, next }: Circumstances): number {
  const { notBefore = 0, deadline, notice, action } = terms;
  return Math.max(notBefore, notice && deadline !== undefined ? lastSafeStart(deadline, action, policy, next) : 0);
}

/** When the nodes that have not begun will be done, if each takes as long as those before it, or else its action's timeout. */
export function expectedEnd(
  terms: MaintenanceTerms,
  { waiting, done, meanTime }: Pick<Tally, 'waiting' | 'done' | 'meanTime'>,
  begun: number,
  around: Circumstances,
): number {
  const { policy, next, now } = around;
  const left = waiting - begun;
  const alone = done === 0 && begun === 0 ? Math.min(left, 1) : 0;
  const waves = alone + Math.ceil((left - alone) / terms.maxParallel);
  return Math.max(now, startOf(terms, around)) + waves * (meanTime ?? leastTimeFor(terms.action, policy, next));
}

/** `begun` of its active nodes are cordoned. `anyLate` if one of them asks a person because of the deadline. */
export function withOutlook(
  maintenance: Maintenance,
  { begun, anyLate }: { begun: number; anyLate: boolean },
  around: Circumstances,
): Maintenance {
  const { deadline = Infinity, tally, atRiskSince = around.now } = maintenance;
  const isAtRisk = !isOver(maintenance) && (anyLate || expectedEnd(maintenance, tally, begun, around) > deadline);
  return { ...maintenance, atRiskSince: isAtRisk ? atRiskSince : undefined };
}

function reasonToHalt(
  { tally, maxFailures, createdAt, order }: Maintenance,
  { restore }: Circumstances,
): Halt | undefined {
  if (restore && Math.max(createdAt, order?.at ?? 0) <= restore.noticedAt) return { code: 'restored' };
  const failed = tally.failedThisRound;
  return failed > maxFailures ? { code: 'failures', failed, allowed: maxFailures } : undefined;
}
