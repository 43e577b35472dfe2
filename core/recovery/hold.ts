/** A person's hold on a node, from the command to the way back. */
import { OWN_AGENTS } from '../event.js';
import type { Findings } from '../faults/findings.js';
import { dismiss } from '../faults/fold.js';
import { faultyConditions, isOwn } from '../faults/own-faults.js';
import { bootIdOf, installedGpusOf, isReady, type Node } from '../kubernetes.js';
import { lastSeen, withEpisode, type Fault, type HeldMachine, type Hold, type Ledger } from '../ledger.js';
import { recordOn } from '../marks/record.js';
import type { Policy } from '../policy.js';
import { readyChangedAt } from '../repair/machine.js';
import { withRecheck } from '../repair/verification.js';
import { millisecondsOf } from '../stamp.js';

export function isDrainedForHold({ hold }: Pick<Ledger, 'hold'>): boolean {
  return !!hold?.drain && !hold.lifted;
}

/** A machine that is sent away often comes back as a new Node, which must not slip into service. */
export function outlivesNode(hold: Hold | undefined): boolean {
  return !!(hold?.drain ?? hold?.lifted);
}

/** With no episode, the status was the hold's alone. */
export function withoutHold(ledger: Ledger): Ledger {
  return { ...ledger, hold: undefined, ...(!ledger.episode && { status: undefined }) };
}

/** Notes what happens to the machine on hold. Once it is back, what its earlier boots reported no longer stands. */
export function watchHold(ledger: Ledger, node: Node, policy: Policy, now: number): Ledger {
  const { hold } = ledger;
  if (!hold) return ledger;
  const machine = watchMachine(hold.machine, node, now);
  const watched = withEpisode({ ...ledger, hold: { ...hold, machine } }, { bootedOnHoldAt: machine.bootSeenAt });
  if (!hold.lifted || !isReady(node)) return watched;
  return dismiss(
    watched,
    ledger.faults.filter((fault) => isOutdated(fault, machine, node, policy)),
  );
}

function watchMachine(before: HeldMachine | undefined, node: Node, now: number): HeldMachine {
  const [bootId, gpus] = [bootIdOf(node), Math.max(before?.gpus ?? 0, installedGpusOf(node))];
  if (!before?.bootId) return { bootId, gpus, upUntil: now };
  if (bootId !== '' && bootId !== before.bootId)
    return { bootId, gpus, upUntil: now, bootSeenAt: now, earlierBootsUntil: before.upUntil };
  return { ...before, gpus, upUntil: Math.max(before.upUntil, isReady(node) ? 0 : readyChangedAt(node)) };
}

/** No monitor clears the fault of a GPU that has been taken out. */
function isOutdated(fault: Fault, { earlierBootsUntil }: HeldMachine, node: Node, policy: Policy): boolean {
  if (isOwn(fault)) return isOwn(fault, 'VerificationFailed');
  if (earlierBootsUntil === undefined) return false;
  const { agent, checkName } = fault.event;
  if (agent !== OWN_AGENTS.conditions) return millisecondsOf(lastSeen(fault)) <= earlierBootsUntil;
  return !faultyConditions(node, policy.conditions).some(({ condition }) => condition.type === checkName);
}

/** Until then a fault may only mean that the driver is still loading. */
export function bootGraceEnds({ machine }: Hold, policy: Policy): number {
  return (machine?.bootSeenAt ?? -Infinity) + policy.recovery.bootGrace;
}

/** Ends a hold that a person has lifted, once the machine is back. Any hold's end may call for a verification. */
export function endHold(ledger: Ledger, node: Node, findings: Findings, policy: Policy, now: number): Ledger {
  const { hold, episode } = ledger;
  if (!episode || episode.ending) return ledger;
  if (!hold) {
    if (!episode.onHold) return ledger;
    const ended = withEpisode(ledger, { onHold: undefined });
    return policy.recovery.verifyOn.includes('unhold') ? withRecheck(ended, {}) : ended;
  }
  const isBack = isReady(node) && node.spec.unschedulable && recordOn(node)?.cordon;
  const isBooting = findings.cordoning.length > 0 && now < bootGraceEnds(hold, policy);
  if (!hold.lifted || !isBack || isBooting) return withEpisode(ledger, { onHold: true });
  const gpusBefore = Math.max(episode.gpusBefore, hold.machine?.gpus ?? 0);
  return withRecheck(withEpisode(withoutHold(ledger), { onHold: undefined, isServiced: true, gpusBefore }), {
    byPerson: true,
  });
}
