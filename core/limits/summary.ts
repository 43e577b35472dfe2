import { activeSilences, type Controls, type Pause, type Silence } from '../controls.js';
import { timeText } from '../status.js';
import { code } from '../view.js';
import { GATES, type Books, type Gate, type Usage } from './books.js';

/** The breaker as `lazaret breaker status` shows it. */
export interface BreakerView {
  state: 'closed' | 'tripped';
  trip?: { by: string; at: string; reason: string };
  permits: Record<Gate, number>;
  waiting: Record<Gate, number>;
  usage: Usage[];
  pauses: Pause[];
  silences: Silence[];
}

const ROWS_IN_DETAILS = 30;

export function breakerView({ trip, tickets, usage }: Books, controls: Controls, now: number): BreakerView {
  const count = (granted: boolean): Record<Gate, number> => {
    const matching = tickets.filter((ticket) => (ticket.grantedAt !== undefined) === granted);
    const at = (gate: Gate): number => matching.filter((ticket) => ticket.gate === gate).length;
    return { quarantine: at('quarantine'), disrupt: at('disrupt') };
  };
  return {
    state: trip ? 'tripped' : 'closed',
    trip: trip && { ...trip, at: timeText(trip.at) },
    permits: count(true),
    waiting: count(false),
    usage,
    pauses: controls.pauses,
    silences: activeSilences(controls, now),
  };
}

export function utilization({ used, allowed }: Usage): number {
  return allowed > 0 ? used / allowed : 1;
}

/** For the breaker's page in the Temporal UI. */
export function breakerMarkdown({ trip, permits, waiting, usage, pauses }: BreakerView): string {
  const fullest = usage.toSorted((a, b) => utilization(b) - utilization(a)).slice(0, ROWS_IN_DETAILS);
  const lines = [
    ...GATES.map((gate) => `- ${gate} gate: ${permits[gate]} permitted, ${waiting[gate]} waiting`),
    ...pauses.slice(0, ROWS_IN_DETAILS).map(({ name, by }) => `- paused: ${code(`${name}, by ${by}`)}`),
    ...fullest.map(
      ({ name, group, bound, used, allowed }) => `- ${code(`${name} ${group}`.trim())}: ${used} of ${allowed} ${bound}`,
    ),
  ];
  const state = trip
    ? `**tripped** at ${trip.at}: ${code(trip.reason)}. To go on: \`lazaret breaker reset\``
    : '**closed**';
  return `${state}\n\n${lines.join('\n')}`;
}
