/** The words that the terminal and the HTML report share. */
import { formatDuration } from '../../core/duration.js';
import { listSome, plural } from '../../core/text.js';
import type { Result } from './play.js';

export function titleOf({ faults, days, assumptions }: Result): string {
  return `${plural(faults, 'fault')} on a fleet of ${plural(assumptions.nodes, 'node')} over ${figure(days)} days`;
}

/** Each row is a name, a figure and a remark. */
export function figureRows(result: Result): string[][] {
  const { nodeHours, days, assumptions, trips } = result;
  const share = ((100 * nodeHours.lost) / (assumptions.nodes * days * 24)).toFixed(2);
  const actions = Object.entries(result.repairsByAction).map(([action, count]) => `${action} ${figure(count)}`);
  const tripDays = listSome(
    trips.map(({ day }) => figure(day)),
    8,
  );
  return [
    ['Node-hours lost', figure(nodeHours.lost), `${share}% of the fleet's`],
    ['Of those, needing a person', figure(nodeHours.needingAttention), ''],
    ['Node-hours faulty', figure(nodeHours.faulty), ''],
    ['Of those, still in service', figure(nodeHours.faultyInService), ''],
    [
      'Cordons',
      figure(result.cordons),
      `at most ${result.mostOutOfService} at once, ${result.outOfServiceAtEnd} at the end`,
    ],
    ['Repairs', figure(result.repairs), actions.join(', ')],
    ['Breaker trips', figure(trips.length), tripDays && `on day ${tripDays}`],
    ['Holds', figure(result.holds), ''],
    ...result.holdsByLimit.map(({ limit, holds, nodeHours }) => [
      `Held by ${limit}`,
      figure(holds),
      `${figure(nodeHours)} node-hours`,
    ]),
  ];
}

export function assumptionsOf({ assumptions: { cures, repairTime, jobTime, resetAfter } }: Result): string {
  const parts = [
    `a repair takes ${formatDuration(repairTime)} and ends ${cures > 0 ? `${cures}% of faults` : 'no fault'} early`,
    jobTime > 0 ? `a job runs on for ${formatDuration(jobTime)} after a fault` : 'faulty nodes run no jobs',
    `a trip is reset after ${formatDuration(resetAfter)}`,
  ];
  return `Assumed: ${parts.join('; ')}.`;
}

function figure(value: number): string {
  return value.toLocaleString('en-US', { maximumFractionDigits: 1 });
}
