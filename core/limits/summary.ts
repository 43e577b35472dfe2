import { activeSilences, type Controls, type Pause, type Silence } from '../controls.js';
import { timeText } from '../duration.js';
import { describeStandstill } from '../reasons/restores.js';
import { unreconciled } from '../restore/doubt.js';
import { clip } from '../text.js';
import { code } from '../view.js';
import { isQueued, utilization, type BreakerState, type Usage } from './breaker-state.js';
import { GATES, type Gate } from './gates.js';
import { NO_FLEET } from './judge.js';

/** The breaker as `lazaret breaker status` shows it. */
export interface BreakerView {
  state: 'closed' | 'tripped';
  trip?: { by: string; at: string; reason: string };
  /** Why nothing is granted although the breaker may be closed. */
  problem?: string;
  /** Set while Lazaret stands still, because its database has been restored. */
  restored?: string;
  permits: Record<Gate, number>;
  waiting: Record<Gate, number>;
  /** Who has a disrupt permit. A replaced node has it until its cool-down ends. */
  disrupting: { node: string; replacedAt?: string }[];
  usage: Usage[];
  pauses: Pause[];
  silences: Silence[];
}

const ROWS_IN_DETAILS = 30;

export function breakerView(
  { trip, permits, usage, blindSince }: BreakerState,
  controls: Controls,
  now: number,
): BreakerView {
  const granted = { quarantine: 0, disrupt: 0 };
  const waiting = { quarantine: 0, disrupt: 0 };
  for (const permit of permits) (isQueued(permit) ? waiting : granted)[permit.gate]++;
  const restore = unreconciled(controls);
  return {
    state: trip ? 'tripped' : 'closed',
    trip: trip && { ...trip, at: timeText(trip.at) },
    problem: blindSince === undefined ? undefined : `since ${timeText(blindSince)} ${NO_FLEET.why}`,
    restored: restore && describeStandstill(restore),
    permits: granted,
    waiting,
    disrupting: permits
      .filter((permit) => permit.gate === 'disrupt' && !isQueued(permit))
      .map(({ node, replacedAt }) => ({
        node,
        replacedAt: replacedAt === undefined ? undefined : timeText(replacedAt),
      })),
    usage,
    pauses: controls.pauses,
    silences: activeSilences(controls, now),
  };
}

/** For the breaker's page in the Temporal UI. */
export function breakerMarkdown({ trip, problem, permits: granted, waiting, usage, pauses }: BreakerView): string {
  const fullest = usage.toSorted((a, b) => utilization(b) - utilization(a)).slice(0, ROWS_IN_DETAILS);
  const lines = [
    ...(problem ? [`- nothing is granted: ${problem}`] : []),
    ...GATES.map((gate) => `- ${gate} gate: ${granted[gate]} permitted, ${waiting[gate]} waiting`),
    ...pauses.slice(0, ROWS_IN_DETAILS).map(({ name, by }) => `- paused: ${code(clip(`${name}, by ${by}`, 100))}`),
    ...fullest.map(
      ({ name, group, bound, used, allowed }) => `- ${code(`${name} ${group}`.trim())}: ${used} of ${allowed} ${bound}`,
    ),
  ];
  const state = trip
    ? `**tripped** at ${trip.at}: ${code(trip.reason)}. To go on: \`lazaret breaker reset\``
    : '**closed**';
  return `${state}\n\n${lines.join('\n')}`;
}
