/** What a machine's earlier failures mean for its return to service. */
import { isBystander } from '../incidents/symptoms.js';
import type { Episode, Ledger } from '../ledger.js';
import type { Policy } from '../policy.js';
import { gpuKeys, isSameMachine } from '../report/hardware.js';
import type { EpisodeNotes, PastEpisode } from '../report/record.js';
import { isReported } from '../report/recording.js';

/** How many of the latest are looked at. */
export const PAST_EPISODES = 100;
const LONGEST_PROBATION_MS = 7 * 86_400_000;

export function heedsThePast({ recovery }: Policy): boolean {
  return !!(recovery.probation ?? recovery.repeatOffender);
}

/** A node is on probation for as long as each failure has come soon after the last return. */
export function probationOf(
  episode: Episode,
  past: PastEpisode[],
  { recovery: { probation } }: Policy,
): { returns: number; settle: number } | undefined {
  if (!probation) return undefined;
  let [returns, next] = [0, episode.openedAt];
  for (const { openedAt, endedAt = openedAt } of earlierFailures(episode, past).toReversed()) {
    if (next - endedAt > probation.within) break;
    [returns, next] = [returns + 1, openedAt];
  }
  const longest = Math.max(probation.settle, LONGEST_PROBATION_MS);
  return returns > 0 ? { returns, settle: Math.min(probation.settle * 2 ** (returns - 1), longest) } : undefined;
}

/** The window ends where this episode began, so waiting does not let a repeat offender back. */
export function offencesOf(
  episode: Episode,
  past: PastEpisode[],
  { recovery: { repeatOffender } }: Policy,
): { failures: number; within: number } | undefined {
  if (!repeatOffender) return undefined;
  const { episodes, within } = repeatOffender;
  const failures = 1 + earlierFailures(episode, past).filter((one) => episode.openedAt - one.openedAt <= within).length;
  return failures >= episodes ? { failures, within } : undefined;
}

export function isKeptAsOffender({ status }: Pick<Ledger, 'status'>): boolean {
  return status?.reason?.code === 'repeat-offender';
}

export function hasFailed({ notes }: Episode): boolean {
  return !!notes?.faults.some(isReported);
}

/** Oldest first, since the hardware was last serviced. None if this episode is no failure, or a person vouches for it. */
function earlierFailures(episode: Episode, past: PastEpisode[]): PastEpisode[] {
  const { notes, recheck } = episode;
  if (!notes || !hasFailed(episode) || isBystander(episode) || recheck?.byPerson) return [];
  const own = past.filter((one) => isOfHardware(one, notes));
  return own
    .slice(own.findLastIndex(({ isServiced }) => isServiced) + 1)
    .filter(({ kind, outOfService }) => (kind === 'repair' || kind === 'self-clear') && outOfService.length > 0)
    .filter((one) => !one.isBystander);
}

function isOfHardware({ machine, hardware }: PastEpisode, notes: EpisodeNotes): boolean {
  return isSameMachine(machine, notes.machine) || notes.faults.flatMap(gpuKeys).some((key) => hardware.includes(key));
}
