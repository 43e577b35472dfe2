import type { Findings } from '../faults/findings.js';
import { dismiss } from '../faults/fold.js';
import { isOwn, raise } from '../faults/own-faults.js';
import { conditionOf, gpusOf, isReady, type Node } from '../kubernetes.js';
import { firstSeen, lastSeen, type Ledger } from '../ledger.js';
import type { Policy } from '../policy.js';
import { millisecondsOf, stampAt } from '../stamp.js';
import { isCordonLent, lastRepair, requestSinceRepair, wasRetried, withRequest } from './episode-requests.js';
import { ladderFor, spends } from './ladder.js';
import { finish, hasRebooted } from './lifecycle.js';
import { isInFlight, type ProviderRequest } from './request.js';

/** Notes when the last repair took effect, when a fault was first reported after that, and a lent cordon's return. */
export function trackEffect(ledger: Ledger, node: Node, findings: Findings, now: number): Ledger {
  const repair = lastRepair(ledger);
  if (!repair) return ledger;
  // A provider may report a reboot as done before the node has gone down.
  const mayYetGoDown = repair.effectAt === undefined || (repair.effect === 'reboot' && !repair.wentDown);
  const downAt = mayYetGoDown ? wentDownAt(repair, node, now) : undefined;
  const effectAt = downAt ?? repair.effectAt ?? repair.finishedAt;
  const since = findings.cordoning
    .flatMap(({ fault }) => fault.sightings.map(millisecondsOf))
    .filter((time) => time > (effectAt ?? Infinity));
  const known = effectAt === repair.effectAt ? repair.relapsedAt : undefined;
  const relapsedAt = since.length > 0 ? (known ?? since.reduce((a, b) => Math.min(a, b))) : undefined;
  const cordonBack = isCordonLent(ledger) && repair.withdrawal?.done && node.spec.unschedulable;
  return withRequest(ledger, {
    ...repair,
    effectAt,
    relapsedAt,
    ...(downAt !== undefined && { wentDown: true }),
    ...(cordonBack && { cordonBack }),
  });
}

/** Dismisses what the last repair has dealt with, among the faults that no monitor will ever clear. */
export function clearByRepair(ledger: Ledger, node: Node, findings: Findings, policy: Policy): Ledger {
  const repair = lastRepair(ledger);
  if (repair?.state !== 'succeeded' || repair.effectAt === undefined) return ledger;
  if (awaitsNewBoot(repair, node)) return ledger;
  const before = stampAt(repair.effectAt + 1);
  const answered = ledger.faults.filter((fault) =>
    isOwn(fault, 'RepairRequested')
      ? repair.request === lastSeen(fault)
      : isOwn(fault) && repair.faultIds.includes(fault.id),
  );
  const dealtWith = findings.counting.filter(({ fault, ruleSets }) => {
    if (isOwn(fault) || firstSeen(fault) >= before) return false;
    const [rung] = ladderFor(fault, policy);
    const covered =
      repair.faultIds.includes(fault.id) || (repair.effect !== 'gpu-reset' && rung && spends(repair, rung));
    return covered && ruleSets.some((ruleSet) => ruleSet.clearedBy === 'repair');
  });
  return dismiss(
    dismiss(ledger, answered),
    dealtWith.map(({ fault }) => fault),
    before,
  );
}

/** Whether a repair that takes the machine down has yet to show that it did. */
export function awaitsNewBoot(repair: ProviderRequest, node: Node): boolean {
  return (repair.effect === 'reboot' || repair.effect === 'replace') && !hasRebooted(repair, node);
}

/** Whether our replacement has begun to delete the Node. Its episode ends with the machine, whatever its faults do. */
export function isBeingReplaced(ledger: Ledger, node: Node): boolean {
  return node.metadata.deletionTimestamp !== undefined && lastRepair(ledger)?.effect === 'replace';
}

/** What a repaired node still lacks before it can be verified or released. */
export function shortfall(ledger: Ledger, node: Node, policy: Policy): string | undefined {
  if (!isReady(node)) return 'the node to be Ready';
  const before = ledger.episode?.gpusBefore ?? 0;
  const missing = policy.recovery.requireGpus && gpusOf(node) < before;
  return missing ? `${before} allocatable GPUs (it has ${gpusOf(node)})` : undefined;
}

/** The verification of the last repair, unless it failed and a person has asked for another. */
export function verificationOf(ledger: Ledger): ProviderRequest | undefined {
  const request = requestSinceRepair(ledger, 'verify');
  return request && (request.state === 'succeeded' || !wasRetried(ledger, request)) ? request : undefined;
}

/** A node that fails verification is faulty again, and its repair has failed. */
export function rejectUnverified(ledger: Ledger, node: Node, policy: Policy, now: number): Ledger {
  const repair = lastRepair(ledger);
  const { clearSince, waived, stoodAside } = ledger.episode ?? {};
  if (!repair || clearSince === undefined || waived || stoodAside || ledger.hold) return ledger;
  if (isBeingReplaced(ledger, node)) return ledger;
  const verification = verificationOf(ledger);
  const lacking = shortfall(ledger, node, policy);
  let why: string | undefined;
  if (verification?.state === 'failed' && !isInFlight(verification)) {
    why = `verification failed: ${verification.why ?? verification.name}`;
  } else if (lacking && now >= clearSince + policy.recovery.timeout) {
    why = `verification failed: waited in vain for ${lacking}`;
  }
  if (!why) return ledger;
  return raise(
    withRequest(ledger, finish(repair, 'failed', why, now)),
    'VerificationFailed',
    repair.ladder ?? '',
    why,
    now,
  );
}

function wentDownAt(repair: ProviderRequest, node: Node, now: number): number | undefined {
  if (!hasRebooted(repair, node) && !(repair.wasReady && !isReady(node))) return undefined;
  // Transitions are cut to the second. Rounding up errs towards waiting, never towards a second reboot.
  const transition = Date.parse(conditionOf(node, 'Ready')?.lastTransitionTime ?? '');
  return transition > repair.createdAt ? Math.min(transition + 1000, now) : now;
}
