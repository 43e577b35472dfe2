/** Turns what each look shows into what is worth reporting. */
import type { AgentSettings } from '../core/detection/settings.js';
import { checkOf, mustLast, rate, subjectOf, type Observation, type Rated } from './finding.js';

/** `well` once health has been reported. For what is in neither state, Lazaret may hold a fault that was forgotten here. */
export type StandingFaults = Record<string, 'well' | { since?: number; reportedAt?: number; action?: string }>;

export interface Changes {
  raised: Rated[];
  cleared: Observation[];
  /** When the next of those that are bad will have lasted long enough to be fatal. */
  dueAt: number;
}

/** A fault that is reported after a repair tells Lazaret that the repair has not helped. */
const REPEAT_MS = 5 * 60_000;

/** A bad state is reported at once, and is fatal once it has lasted. */
export function track(
  standing: StandingFaults,
  observations: Observation[],
  overrides: AgentSettings['codes'],
  now: number,
): Changes {
  const changes: Changes = { raised: [], cleared: [], dueAt: Infinity };
  for (const observation of observations) {
    const key = keyOf(observation);
    const before = standing[key];
    if (!observation.bad) {
      if (before === 'well' || (!before && observation.isRelative)) continue;
      standing[key] = 'well';
      changes.cleared.push(observation);
      continue;
    }
    const known = typeof before === 'object' ? before : {};
    const since = Math.min(known.since ?? now, now);
    const rated = rate(observation, overrides);
    const dueAt = since + mustLast(observation, overrides);
    const action = now >= dueAt ? rated.action : undefined;
    if (rated.action && !action) changes.dueAt = Math.min(changes.dueAt, dueAt);
    const { reportedAt } = known;
    const isNews =
      reportedAt === undefined || action !== known.action || (action && Math.abs(now - reportedAt) >= REPEAT_MS);
    if (isNews) changes.raised.push({ ...observation, action });
    standing[key] = { since, action, reportedAt: isNews ? now : reportedAt };
  }
  return changes;
}

/** What was bad before a reboot has to last anew, and is reported anew. */
export function startOver(standing: StandingFaults): void {
  for (const [key, state] of Object.entries(standing)) if (state !== 'well') standing[key] = {};
}

function keyOf(observation: Observation): string {
  return `${checkOf(observation)} ${observation.key} ${subjectOf(observation)}`;
}
