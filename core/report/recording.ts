/** From a ledger to the record of its episode. */
import { OWN_AGENTS, PATTERNS_AGENT } from '../event.js';
import { firstSeen, type Episode, type Ledger } from '../ledger.js';
import { isAttempt, takesNodeDown, type ProviderRequest } from '../repair/request.js';
import { millisecondsOf, stampAt } from '../stamp.js';
import { digest } from '../text.js';
import { hardwareOf } from './hardware.js';
import { ended, notesOf, phasesUntil } from './notes.js';
import type { EpisodeKind, EpisodeNotes, EpisodeRecord, RecordedAttempt, RecordedFault } from './record.js';

/** The record of the episode that this change of a ledger ends, if it ends one. */
export function recordOfClosed(before: Ledger, after: Ledger, now: number): EpisodeRecord | undefined {
  const { episode } = before;
  if (!episode || episode.number === after.episode?.number) return undefined;
  // After a restore, a later episode can take the place of one whose end was lost.
  const lost = { outcome: episode.machineUid === after.machine?.uid ? 'released' : 'node-gone', endedAt: now } as const;
  const { outcome, endedAt } = after.lastEpisode?.number === episode.number ? after.lastEpisode : lost;
  const last = { ...before, orders: after.orders, faults: after.faults, clears: after.clears };
  const ending = outcome === 'node-gone' ? outcome : episode.ending;
  const record = recordOf(last, { ...episode, notes: notesOf(before, episode), ending }, endedAt);
  // A pattern's quiet period ends its fault as a release would.
  const isPersons = !!(episode.waived ?? episode.recheck?.byPerson) || outcome === 'overridden';
  const doubted = record.faults.filter(({ agent }) => isPersons || agent !== PATTERNS_AGENT);
  const isDismissed = record.kind === 'self-clear' && doubted.some((fault) => wasDismissed(fault, after));
  return {
    ...record,
    faults: record.faults.map((fault) => ({ ...fault, clearedAt: fault.clearedAt ?? endedAt })),
    outOfService: ended(record.outOfService, endedAt),
    kind: isDismissed ? 'false-alarm' : record.kind,
    outcome,
    endedAt,
  };
}

/** The record of the open episode, as far as it has got. */
export function recordSoFar(ledger: Ledger, now: number): EpisodeRecord | undefined {
  return ledger.episode && recordOf(ledger, ledger.episode, now);
}

/** Not one that a person or a verification has raised. */
export function isReported({ agent }: Pick<RecordedFault, 'agent'>): boolean {
  return agent !== OWN_AGENTS.requests;
}

/** Whether it speaks against the machine. */
export function isFailing(fault: RecordedFault): boolean {
  return isReported(fault) && !fault.isIncidental;
}

/** Its only faults were those that the rest of its rack had too, and they passed with no repair of its own. */
export function isBystander({ incident, symptoms = [], hasOwnTrouble }: Episode): boolean {
  return incident !== undefined && !hasOwnTrouble && !symptoms.some(({ isCause }) => isCause);
}

function recordOf(ledger: Ledger, episode: Episode, now: number): EpisodeRecord {
  const { number, machineUid, openedAt } = episode;
  const notes = notesOf(ledger, episode);
  const requests = ledger.orders.filter((request) => request.episode === number);
  const attempts = requests.filter(isAttempt).map((request) => attemptOf(request, notes.faults));
  return {
    // Numbers come again after a restore, and under a name whose ledger has expired.
    id: digest(`${machineUid} ${number} ${openedAt}`, 24),
    node: ledger.node,
    number,
    ...notes,
    hardware: hardwareOf(notes.machine, notes.faults),
    gpus: episode.gpusBefore,
    openedAt,
    phases: phasesUntil(notes, ledger, now),
    kind: kindOf(episode, notes, attempts),
    isServiced: episode.isServiced,
    incident: episode.incident,
    ...(isBystander(episode) && { isBystander: true }),
    attempts,
    verifications: requests
      .filter(({ purpose, state }) => purpose === 'verify' && state !== 'intended' && state !== 'dropped')
      .map((request) => ({ startedAt: request.createdAt, result: request.state, why: whyOf(request) })),
    acts: ledger.acts ?? [],
    workloads: episode.workloads ?? [],
  };
}

/** The evidence goes to a vendor, and names nobody. */
function whyOf({ ending, why }: ProviderRequest): string | undefined {
  return ending === 'abandoned' ? 'a person abandoned it' : why;
}

function attemptOf(request: ProviderRequest, faults: RecordedFault[]): RecordedAttempt {
  const { action, effect, faultIds, createdAt, finishedAt, state } = request;
  const isCovered = ({ id, at, clearedAt = Infinity }: RecordedFault): boolean =>
    faultIds.includes(id) || (takesNodeDown(request) && at <= createdAt && clearedAt > createdAt);
  const covered = faults.filter(isCovered).map(({ id }) => id);
  return { action, effect, faults: covered, startedAt: createdAt, finishedAt, result: state, why: whyOf(request) };
}

function kindOf(
  { ending }: Episode,
  { faults, ticket, isPlanned }: EpisodeNotes,
  attempts: RecordedAttempt[],
): EpisodeKind {
  const isHeld = ticket !== undefined;
  const wasAskedFor = isHeld || isPlanned || !faults.every(isReported);
  if (!faults.some(isFailing)) return wasAskedFor ? 'planned' : attempts[0] ? 'repair' : 'self-clear';
  return attempts.length > 0 || isHeld || ending === 'node-gone' ? 'repair' : 'self-clear';
}

/** One that is still in the ledger has been silenced, or no longer matches a rule. */
function wasDismissed({ id, at }: RecordedFault, { faults, clears }: Ledger): boolean {
  const stands = faults.some((fault) => fault.id === id && millisecondsOf(firstSeen(fault)) <= at);
  return stands || clears.some((one) => one.faultId === id && one.at > stampAt(at));
}
