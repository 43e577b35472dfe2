/** What a machine's earlier failures mean for its return to service. */
import { withEpisode, type Episode, type Ledger } from '../ledger.js';
import { recordOn } from '../marks/record.js';
import type { Policy } from '../policy.js';
import { isSameMachine, serialKeys } from '../report/hardware.js';
import type { EpisodeNotes, PastEpisode, Span } from '../report/record.js';
import { isBystander, isFailing } from '../report/recording.js';
import type { Situation } from '../situation.js';

/** How many of the latest are looked at. */
export const PAST_EPISODES = 100;
const LONGEST_PROBATION_MS = 7 * 86_400_000;

type Outage = Required<Span>;

export function heedsThePast({ recovery }: Policy): boolean {
  return !!(recovery.probation ?? recovery.repeatOffender);
}

/** Writes down whether a cordoned node is on probation or a repeat offender. Where its past was not read, that stands. */
export function judgePast(situation: Situation): Situation {
  const { ledger, node, past, policy } = situation;
  const { episode } = ledger;
  const applies = heedsThePast(policy) && node && recordOn(node)?.cordon;
  if (!episode || (applies && !past)) return situation;
  const earlier = applies && past ? earlierOutages(episode, past) : [];
  const spans = episode.notes?.outOfService ?? [];
  const began = (spans.length > 1 ? spans.at(-1)?.from : undefined) ?? episode.openedAt;
  const verdict = { probation: probationOf(began, earlier, policy), offences: offencesOf(began, earlier, policy) };
  return { ...situation, ledger: withEpisode(ledger, verdict) };
}

/** It lasts for as long as each failure has come soon after the last return. */
function probationOf(began: number, earlier: Outage[], { recovery: { probation } }: Policy): Episode['probation'] {
  if (!probation) return undefined;
  let [returns, next] = [0, began];
  for (const { from, until } of earlier.toReversed()) {
    if (next - until > probation.within) break;
    [returns, next] = [returns + 1, from];
  }
  const longest = Math.max(probation.settle, LONGEST_PROBATION_MS);
  return returns > 0 ? { returns, settle: Math.min(probation.settle * 2 ** (returns - 1), longest) } : undefined;
}

/** The window ends where this failure began, so waiting does not let a repeat offender back. */
function offencesOf(began: number, earlier: Outage[], { recovery: { repeatOffender } }: Policy): Episode['offences'] {
  if (!repeatOffender) return undefined;
  const { episodes, within } = repeatOffender;
  const failures = 1 + earlier.filter(({ from }) => began - from <= within).length;
  return failures >= episodes ? { failures, within } : undefined;
}

/** Whether nothing but that keeps the node out. */
export function isKeptAsOffender({ status }: Pick<Ledger, 'status'>): boolean {
  return status?.reason?.code === 'repeat-offender';
}

export function hasFailed({ notes }: Episode): boolean {
  return !!notes?.faults.some(isFailing);
}

/**
 * Oldest first, since the hardware was last serviced. None if this is no failure, or a person vouches for the node.
 * A fault that only taints keeps one episode open across several.
 */
function earlierOutages(episode: Episode, past: PastEpisode[]): Outage[] {
  const { notes, recheck, isServiced } = episode;
  if (!notes || !hasFailed(episode) || isBystander(episode) || recheck?.byPerson || isServiced) return [];
  const own = past.filter((one) => isOfHardware(one, notes));
  const failures = own
    .slice(own.findLastIndex((one) => one.isServiced) + 1)
    .filter((one) => (one.kind === 'repair' || one.kind === 'self-clear') && !one.isBystander);
  return [...failures, notes]
    .flatMap(({ outOfService }) => outOfService)
    .filter((span): span is Outage => span.until !== undefined);
}

function isOfHardware({ machine, hardware }: PastEpisode, notes: EpisodeNotes): boolean {
  return isSameMachine(machine, notes.machine) || serialKeys(notes.faults).some((key) => hardware.includes(key));
}
