import type { Signature } from './controls.js';
import { dismiss } from './faults/fold.js';
import { isOwn, raise } from './faults/own-faults.js';
import { lastSeen, withEpisode, type Fault, type Hold, type Ledger } from './ledger.js';
import type { Gate } from './limits/gates.js';
import { endWork, isRequest, withdrawWork, workInHand } from './maintenance/planned-work.js';
import type { Outcome } from './phases.js';
import { withoutHold } from './recovery/hold.js';
import { episodeRequests, lastRepair, withRequest } from './repair/episode-requests.js';
import { overruleExternalDrain } from './repair/overrule.js';
import { isInFlight } from './repair/request.js';
import { withRecheck } from './repair/verification.js';
import { nextStamp, type Stamp } from './stamp.js';

/** Changes that people and the workflow ask of a ledger. */

/** A repeat offender is verified first. */
export function release(ledger: Ledger, seen: Ledger['faults']): Ledger {
  const stripped = ledger.episode?.stripped?.lifting ? undefined : ledger.episode?.stripped;
  const isWaiting = workInHand(ledger) && !ledger.planned?.request;
  const freed = withEpisode(dismiss(isWaiting ? endWork(ledger, 'taken-back') : ledger, seen), { stripped });
  return ledger.episode?.offences ? withRecheck(freed, { byPerson: true }) : withEpisode(freed, { waived: true });
}

/** A fault as a preview has shown it. */
export interface SeenFault {
  id: string;
  lastSeen: Stamp;
}

/** Later reports stay. The stamps come from outside, so none reaches past what the ledger has. */
export function dismissAsSeen(ledger: Ledger, seen: SeenFault[]): Ledger {
  const stamps = new Map(seen.map((fault) => [fault.id, fault.lastSeen]));
  const isRepeated = (fault: Fault): boolean => (stamps.get(fault.id) ?? '') < lastSeen(fault);
  const shown = ledger.faults.filter((fault) => stamps.has(fault.id));
  const rest = shown
    .filter(isRepeated)
    .reduce((left, fault) => dismiss(left, [fault], nextStamp(stamps.get(fault.id) ?? '')), ledger);
  return dismiss(
    rest,
    shown.filter((fault) => !isRepeated(fault)),
  );
}

export function hold(ledger: Ledger, terms: Hold | undefined): Ledger {
  return terms ? { ...ledger, hold: { ...terms, machine: ledger.hold?.machine } } : withoutHold(ledger);
}

/** The hold ends when a worker has seen the machine back, so nothing comes between it and the verification. */
export function liftHold(ledger: Ledger, now: number): Ledger {
  return vouch({ ...ledger, hold: ledger.hold && { ...ledger.hold, until: undefined, lifted: { at: now } } }, now);
}

/** A node that is in service stays so until its turn. One that is out, or about to be, gets this repair next. */
export function requestRepair(ledger: Ledger, action: string, signature: Signature): Ledger {
  const { by, at, reason } = signature;
  const free = ledger.planned?.cordoned ? ledger : withdrawWork(ledger);
  if (!isOutOfService(ledger))
    return { ...endWork(withdrawWork(free, 'taken-back'), 'taken-back'), planned: { action, ...signature } };
  return withEpisode(raise(free, 'RepairRequested', action, `${by}: ${reason}`, at), {
    retriedAt: retryTime(ledger, at),
    vouchedAt: at,
  });
}

/** A fault that only taints keeps its episode open, and its node in service. */
function isOutOfService({ episode, planned, faulty, status }: Ledger): boolean {
  if (episode?.ending) return false;
  const isMarkedOrAboutToBe = faulty || episode?.quarantinedAt !== undefined;
  return planned?.cordoned ?? (isMarkedOrAboutToBe && status?.reason?.code !== 'no-cordon-asked');
}

/** A maintenance passes the node over. */
export function cancelRepair(ledger: Ledger): Ledger {
  const { node, planned, faults } = ledger;
  if (!planned && !faults.some(isRequest))
    throw new Error(`no repair has been asked for ${node}; see lazaret status ${node}`);
  return withdrawWork(ledger, 'taken-back');
}

/** A person has looked at this very node, so what a restore has left in doubt no longer holds it back. */
export function vouch(ledger: Ledger, now: number): Ledger {
  return withEpisode(ledger, { vouchedAt: now });
}

/** For the rest of the episode, the node may be disrupted although Lazaret runs on it. */
export function riskLifelines(ledger: Ledger): Ledger {
  return isHeldByLifeline(ledger) ? withEpisode(ledger, { lifelinesRisked: true }) : ledger;
}

export function isHeldByLifeline({ problem, status }: Ledger): boolean {
  return !problem && status?.reason?.code === 'last-lifeline';
}

/** Whether pods, or another scheduler, are what the node has waited for. */
export function isDraining(ledger: Ledger): boolean {
  const { drain } = ledger.episode ?? {};
  return drain ? drain.report?.blockers.length !== 0 : episodeRequests(ledger).at(-1)?.purpose === 'external-drain';
}

export function forceDrain(ledger: Ledger, now: number): Ledger {
  return withEpisode(forgetLatecomers(overruleExternalDrain(ledger, now)), { drainForcedAt: now });
}

/** Cuts back-offs short, and asks anew for what has not begun. A failed verification is run again, or the whole ladder. */
export function retry(ledger: Ledger, resetAttempts: boolean, now: number): Ledger {
  const retried = withEpisode(forgetLatecomers(restartStalled(ledger)), { retriedAt: retryTime(ledger, now) });
  if (resetAttempts) return { ...retried, attemptsResetAt: ledger.ordersPlaced };
  return dismiss(
    retried,
    ledger.faults.filter((fault) => isOwn(fault, 'VerificationFailed')),
  );
}

function restartStalled(ledger: Ledger): Ledger {
  const stalled = episodeRequests(ledger).find(
    (request) => isInFlight(request) && request.stall && !request.unconfirmed,
  );
  return stalled ? withRequest(ledger, { ...stalled, restart: true }) : ledger;
}

/** A drain that has given up on pods that keep coming back may then remove them again, and retries the refused at once. */
function forgetLatecomers(ledger: Ledger): Ledger {
  const drain = ledger.episode?.drain;
  return withEpisode(ledger, { drain: drain && { ...drain, latecomersRemoved: 0, pace: undefined } });
}

/** An operator's clock may be behind the workers', and a retry has to come after the failures that it is for. */
function retryTime(ledger: Ledger, now: number): number {
  return Math.max(
    now,
    ledger.episode?.stripped?.at ?? 0,
    ...episodeRequests(ledger).map(({ finishedAt = 0 }) => finishedAt),
  );
}

export function givePermitsBack(ledger: Ledger, gates: Gate[]): Ledger {
  if (!ledger.episode) return ledger;
  const rounds = { ...ledger.episode.rounds };
  for (const gate of gates) rounds[gate]++;
  return withEpisode(ledger, { rounds });
}

export function closeEpisode(ledger: Ledger, outcome: Outcome, now: number): Ledger {
  const { episode } = ledger;
  if (!episode) return ledger;
  const replaced = outcome === 'node-gone' && lastRepair(ledger)?.effect === 'replace';
  return {
    ...ledger,
    episode: undefined,
    acts: undefined,
    status: undefined,
    problem: undefined,
    urgent: false,
    awaitsMarksSince: undefined,
    lastEpisode: { number: episode.number, outcome, endedAt: now },
    ...(replaced && { replaced: { uid: episode.machineUid, at: now } }),
  };
}
