import type { Findings } from '../faults/findings.js';
import { dismiss } from '../faults/fold.js';
import { isOwn, raise } from '../faults/own-faults.js';
import { conditionOf, gpusOf, isReady, type Node } from '../kubernetes.js';
import { firstSeen, type Ledger } from '../ledger.js';
import type { Policy } from '../policy.js';
import { millisecondsOf, stampAt } from '../stamp.js';
import { ladderFor, spends } from './ladder.js';
import { finish, hasRebooted } from './lifecycle.js';
import { isInFlight, lastRepair, orderSinceRepair, wasRetried, withOrder, type Order } from './order.js';

/** Notes when the last repair took effect, and when a fault was first reported after that. */
export function trackEffect(ledger: Ledger, node: Node, findings: Findings, now: number): Ledger {
  const repair = lastRepair(ledger);
  if (!repair) return ledger;
  const effectAt = repair.effectAt ?? wentDownAt(repair, node, now) ?? repair.finishedAt;
  const since = findings.cordoning
    .flatMap(({ fault }) => fault.sightings.map(millisecondsOf))
    .filter((time) => time > (effectAt ?? Infinity));
  const relapsedAt = since.length > 0 ? (repair.relapsedAt ?? since.reduce((a, b) => Math.min(a, b))) : undefined;
  return withOrder(ledger, { ...repair, effectAt, relapsedAt });
}

/** Dismisses what the last repair has dealt with, among the faults that no monitor will ever clear. */
export function clearByRepair(ledger: Ledger, node: Node, findings: Findings, policy: Policy): Ledger {
  const repair = lastRepair(ledger);
  if (repair?.state !== 'succeeded' || repair.effectAt === undefined) return ledger;
  if (repair.effect === 'reboot' && !hasRebooted(repair, node)) return ledger;
  const before = stampAt(repair.effectAt + 1);
  const dealtWith = findings.counting.filter(({ fault, ruleSets }) => {
    if (firstSeen(fault) >= before) return false;
    if (isOwn(fault)) return repair.faultIds.includes(fault.id);
    const [rung] = ladderFor(fault, policy);
    const covered =
      repair.faultIds.includes(fault.id) || (repair.effect !== 'gpu-reset' && rung && spends(repair, rung));
    return covered && ruleSets.some((ruleSet) => ruleSet.clearedBy === 'repair');
  });
  return dismiss(
    ledger,
    dealtWith.map(({ fault }) => fault),
    before,
  );
}

/** What a repaired node still lacks before it can be verified or released. */
export function shortfall(ledger: Ledger, node: Node, policy: Policy): string | undefined {
  if (!isReady(node)) return 'the node to be Ready';
  const before = ledger.episode?.gpusBefore ?? 0;
  const missing = policy.recovery.requireGpus && gpusOf(node) < before;
  return missing ? `${before} allocatable GPUs (it has ${gpusOf(node)})` : undefined;
}

/** The verification of the last repair, unless it failed and a person has asked for another. */
export function verificationOf(ledger: Ledger): Order | undefined {
  const order = orderSinceRepair(ledger, 'verify');
  return order && (order.state === 'succeeded' || !wasRetried(ledger, order)) ? order : undefined;
}

/** A node that fails verification is faulty again, and its repair has failed. */
export function rejectUnverified(ledger: Ledger, node: Node, policy: Policy, now: number): Ledger {
  const repair = lastRepair(ledger);
  const { clearSince, waived, stoodAside } = ledger.episode ?? {};
  if (!repair || clearSince === undefined || waived || stoodAside || ledger.hold) return ledger;
  const verification = verificationOf(ledger);
  const lacking = shortfall(ledger, node, policy);
  let why: string | undefined;
  if (verification && verification.state !== 'succeeded' && !isInFlight(verification)) {
    why = `verification failed: ${verification.why ?? verification.name}`;
  } else if (lacking && now >= clearSince + policy.recovery.timeout) {
    why = `verification failed: waited in vain for ${lacking}`;
  }
  if (!why) return ledger;
  return raise(
    withOrder(ledger, finish(repair, 'failed', why, now)),
    'VerificationFailed',
    repair.ladder ?? '',
    why,
    now,
  );
}

function wentDownAt(repair: Order, node: Node, now: number): number | undefined {
  if (!hasRebooted(repair, node) && !(repair.wasReady && !isReady(node))) return undefined;
  // Transitions are cut to the second. Rounding up errs towards waiting, never towards a second reboot.
  const transition = Date.parse(conditionOf(node, 'Ready')?.lastTransitionTime ?? '') + 1000;
  return transition > repair.createdAt ? Math.min(transition, now) : now;
}
