/** The steps that are particular to planned work. Once the node is cordoned, it goes the way of any repair. */
import type { Ledger } from '../ledger.js';
import { leastTimeFor } from '../maintenance/deadline.js';
import { requestsFor, workInHand } from '../maintenance/planned-work.js';
import { obstacleTo } from '../maintenance/turn.js';
import type { OpenSituation } from '../situation.js';
import { passGate } from './permits.js';
import { park, type ExplainedStep, type Step } from './step.js';

/** The node stays in service until its disrupt permit has come. The taint of a fault that is over does not wait for that. */
export function awaitTurn(current: OpenSituation): Step | undefined {
  const work = workInHand(current.ledger);
  const hasIdleMarks = current.record && current.findings.counting.length === 0;
  if (!work || work.request || hasIdleMarks) return undefined;
  const obstacle = obstacleTo(work, current.node, current);
  const would = { acts: ['cordon', 'drain', work.action], cause: `the request of ${work.by}` };
  if (obstacle?.code === 'dry-run') return park({ ...obstacle, would });
  return obstacle ? park(obstacle) : passGate('disrupt', current);
}

/** A deadline overrides nothing. It asks a person while a limit or a pod may keep the node from meeting it. */
export function warnOfDeadline(step: Step, { ledger, episode, node, policy, now }: OpenSituation): Step {
  const { deadline, action } = workInHand(ledger) ?? {};
  const { reason } = step;
  const isHeldUp = reason?.code === 'queued' || reason?.code === 'blockers';
  if (deadline === undefined || action === undefined || !isHeldUp || requestsFor(ledger).length > 0) return step;
  const lastStart = deadline - leastTimeFor(action, policy, node);
  const isAtRisk = now >= lastStart || (episode.drain?.report?.overdueAt ?? 0) > deadline;
  if (!isAtRisk) return { ...step, until: Math.min(step.until ?? Infinity, lastStart) };
  return { ...step, reason: { code: 'alongside', main: { code: 'deadline', action, deadline }, meanwhile: reason } };
}

/** Tells the node's maintenance that it has nothing under way, and cannot go on by itself. */
export function noteStuckWork(ledger: Ledger, step: ExplainedStep): Ledger {
  const work = workInHand(ledger);
  if (!work?.cordoned || step.kind === 'givePermitsBack') return ledger;
  const { phase, waitingFor } = step.explanation ?? {};
  const needsPerson = ledger.hold ?? (phase === 'needs-attention' || phase === 'opted-out');
  const stuck = step.kind === 'wait' && step.parked && needsPerson ? waitingFor : undefined;
  return stuck === work.stuck ? ledger : { ...ledger, planned: { ...work, stuck } };
}
