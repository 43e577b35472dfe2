/** What proves a machine at fault. Silence, a skipped rung and broken tooling do not. */
import { OWN_AGENTS } from '../event.js';
import { faultyConditions, isOwn } from '../faults/own-faults.js';
import { isReady, type Node } from '../kubernetes.js';
import type { Fault, Ledger } from '../ledger.js';
import { isDerived } from '../patterns/derived.js';
import { matchesAnew } from '../patterns/review.js';
import type { Policy } from '../policy.js';
import { millisecondsOf } from '../stamp.js';
import { downTooLongAt, hasRebooted, judgedFrom, readyChangedAt, showsOnMachine } from './machine.js';
import { deadlineOf, type ProviderRequest } from './request.js';

/**
 * From when the last rung that was tried for a fault justifies a replacement: a time, or Infinity if only a new report
 * or a person can. An earlier rung's proof has earned the rung after it, and is used up.
 */
export function provenFrom(fault: Fault, last: ProviderRequest, ledger: Ledger, node: Node, policy: Policy): number {
  const failedVerification = last.rejected?.machineFailed && isOwn(fault, 'VerificationFailed');
  if (failedVerification || hasOutlasted(fault, last, ledger, node, policy)) return 0;
  return last.episode === ledger.episode?.number && wentDownUnder(last, node) ? downTooLongAt(last, node) : Infinity;
}

/** A node that goes down later may be in a technician's hands, and one whose request was abandoned may be switched off. */
function wentDownUnder(request: ProviderRequest, node: Node): boolean {
  const { ending, finishedAt = 0 } = request;
  return ending !== 'abandoned' && readyChangedAt(node) <= (ending === 'node-down' ? finishedAt : deadlineOf(request));
}

function hasOutlasted(fault: Fault, repair: ProviderRequest, ledger: Ledger, node: Node, policy: Policy): boolean {
  const { state, rejected, faultIds, effectAt } = repair;
  const tookEffect = state === 'succeeded' || rejected?.tookEffect;
  if (!tookEffect || effectAt === undefined || isOwn(fault) || !faultIds.includes(fault.id)) return false;
  // Version 1 took the provider's word for a reboot.
  if (showsOnMachine(repair) && !hasRebooted(repair, node)) return false;
  if (isDerived(fault)) return matchesAnew(fault, ledger, policy.patterns, judgedFrom(repair));
  const { agent, checkName, errorCode } = fault.event;
  if (agent !== OWN_AGENTS.conditions)
    return fault.sightings.some((stamp) => millisecondsOf(stamp) > judgedFrom(repair));
  // A node that is not Ready may yet be on its way up, and its other conditions are then out of date.
  const stands = faultyConditions(node, policy.conditions).some(
    ({ condition }) => condition.type === checkName && condition.status === errorCode[0],
  );
  return stands && isReady(node);
}
