/** The words that the terminal and the HTML report share. */
import { formatDuration } from '../../core/duration.js';
import { figure, type Table } from '../../core/report/tables.js';
import { listSome, plural } from '../../core/text.js';
import type { Result } from './play.js';
import type { Plot } from './tally.js';

/** The trace as it was played with one config, under that config's name. */
export interface Run {
  name: string;
  result: Result;
  plot: Plot;
}

type Figure = [name: string, value: number, remark?: string];

export const TABLE_ROWS = 10;

export function titleOf({ faults, days, assumptions }: Result): string {
  return `${plural(faults, 'fault')} on a fleet of ${plural(assumptions.nodes, 'node')} over ${figure(days)} days`;
}

/** Each row is a name, a figure and a remark. */
export function figureRows(result: Result): string[][] {
  return figuresOf(result).map(([name, value, remark = '']) => [name, figure(value), remark]);
}

export function sideBySide(first: Run, second: Run): Table {
  const valuesOf = ({ result }: Run): Map<string, number> =>
    new Map(figuresOf(result).map(([name, value]) => [name, value]));
  const [left, right] = [valuesOf(first), valuesOf(second)];
  const rows = [...new Set([...left.keys(), ...right.keys()])].map((name) => {
    const [before = 0, after = 0] = [left.get(name), right.get(name)];
    const change = Math.round((after - before) * 10) / 10;
    return [name, figure(before), figure(after), change === 0 ? '' : (change > 0 ? '+' : '') + figure(change)];
  });
  return { title: 'Side by side', columns: ['', first.name, second.name, 'Difference'], names: 1, rows };
}

/** One that holds for a single config has its name. */
export function caveatsOf(...runs: Run[]): string[] {
  const isShared = (caveat: string): boolean => runs.every(({ result }) => result.caveats.includes(caveat));
  const all = runs.flatMap(({ name, result }) =>
    result.caveats.map((one) => (isShared(one) ? one : `${name}: ${one}`)),
  );
  return [...new Set(all)];
}

function figuresOf(result: Result): Figure[] {
  const { nodeHours, days, assumptions, trips } = result;
  const { totals } = result.report;
  const share = ((100 * nodeHours.lost) / (assumptions.nodes * days * 24)).toFixed(2);
  const actions = Object.entries(result.repairsByAction).map(([action, count]) => `${action} ${figure(count)}`);
  const tripDays = listSome(
    trips.map(({ day }) => figure(day)),
    8,
  );
  return [
    ['Node-hours lost', nodeHours.lost, `${share}% of the fleet's`],
    ['Of those, needing a person', nodeHours.needingAttention],
    ['Node-hours faulty', nodeHours.faulty],
    ['Of those, still in service', nodeHours.faultyInService],
    ['Cordons', result.cordons, `at most ${result.mostOutOfService} at once, ${result.outOfServiceAtEnd} at the end`],
    ['Repairs', result.repairs, actions.join(', ')],
    ['Returns to service', totals.returnsToService],
    ['Failed again within a day', totals.quickRelapses],
    ['Probations', result.probations],
    ['Repeat offenders', result.repeatOffenders],
    ['Median hours to repair', Math.round((totals.timeToRepair?.medianSeconds ?? 0) / 360) / 10],
    ['Breaker trips', trips.length, tripDays && `on day ${tripDays}`],
    ['Holds', result.holds],
    ...result.holdsByLimit.map(({ limit, holds, nodeHours }): Figure => [
      `Held by ${limit}`,
      holds,
      `${figure(nodeHours)} node-hours`,
    ]),
  ];
}

export function assumptionsOf(result: Result, ...others: Result[]): string {
  const { cures, repairTime, jobTime, resetAfter, reviewAfter } = result.assumptions;
  const parts = [
    `a repair takes ${formatDuration(repairTime)} and ends ${cures > 0 ? `${cures}% of faults` : 'no fault'} early`,
    jobTime > 0 ? `a job runs on for ${formatDuration(jobTime)} after a fault` : 'faulty nodes run no jobs',
    `a trip is reset after ${formatDuration(resetAfter)}`,
  ];
  if ([result, ...others].some(({ repeatOffenders }) => repeatOffenders > 0))
    parts.push(`a repeat offender is let back, unchanged, after ${formatDuration(reviewAfter)}`);
  return `Assumed: ${parts.join('; ')}.`;
}
