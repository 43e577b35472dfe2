/** A report in words, as the terminal and the HTML page share them. */
import { formatDuration, spanText, timeText } from '../duration.js';
import { plural } from '../text.js';
import { HOUR_MS } from './periods.js';
import { GROUPINGS, NO_LABEL, type Losses, type Report, type Spread, type Totals } from './report.js';

export interface Table {
  title: string;
  columns: string[];
  /** How many of the first columns hold names. The others hold figures. */
  names: number;
  rows: string[][];
  note?: string;
}

const TENTHS = new Intl.NumberFormat('en-US', { maximumFractionDigits: 1 });
const TWO_DIGITS = new Intl.NumberFormat('en-US', { maximumSignificantDigits: 2 });
const LOSSES = ['Episodes', 'Failures', 'Repairs', 'Node-hours lost', 'GPU-hours lost'];

export function titleOf({ since, until, totals: { nodes } }: Report): string {
  const fleet = nodes === null ? 'The fleet' : plural(Math.round(nodes), 'node');
  return `${fleet} from ${timeText(Date.parse(since))} to ${timeText(Date.parse(until))}`;
}

/** Each row is a name, a figure and a remark. */
export function totalRows(totals: Totals): string[][] {
  const { kinds, gpuAvailability, nodeHoursBetweenFailures: between, nodes } = totals;
  const ofKinds = Object.entries(kinds).flatMap(([kind, count]) => (count > 0 ? `${kind} ${figure(count)}` : []));
  return [
    [
      'Availability',
      percent(totals.availability, 3),
      gpuAvailability === null ? '' : `${percent(gpuAvailability, 3)} of GPUs`,
    ],
    ['Node-hours lost', figure(totals.nodeHoursLost), `${figure(totals.plannedNodeHours)} of them planned`],
    ['GPU-hours lost', figure(totals.gpuHoursLost), ''],
    ['Episodes', figure(totals.episodes), ofKinds.join(', ')],
    ['Open at the end', figure(totals.open), `${figure(totals.carriedOver)} at the start`],
    ['Repairs', figure(totals.repairs), ''],
    ['Pods removed', figure(totals.podsRemoved), ''],
    ['Returns to service', figure(totals.returnsToService), ''],
    ['Failed again within a day', figure(totals.quickRelapses), `of ${plural(totals.failures, 'failure')}`],
    spreadRow('Time to cordon', totals.timeToCordon),
    spreadRow('Time to drain', totals.timeToDrain),
    spreadRow('Time to repair', totals.timeToRepair),
    [
      'Time between failures',
      between === null ? '-' : span(between * 3600),
      between === null || !nodes ? '' : `for one node; ${span((between * 3600) / nodes)} for the fleet`,
    ],
  ];
}

/** Those that have any rows, each with at most `limit`. */
export function tablesOf({ by, rows, worstNodes, cures, curedAfterHours }: Report, limit: number): Table[] {
  const tables: Table[] = [
    {
      title: `By ${by}`,
      columns: [GROUPINGS.includes(by) ? by.replace(/^./, (first) => first.toUpperCase()) : 'Value', ...LOSSES],
      names: 1,
      rows: rows.map((row) => [row.name, ...lossCells(row)]),
    },
    {
      title: 'Nodes that fail most often',
      columns: ['Node', 'Most frequent fault', ...LOSSES.slice(1)],
      names: 2,
      rows: worstNodes.map((row) => [row.name, row.fault, ...lossCells(row).slice(1)]),
    },
    {
      title: `What cured each fault, so that it stayed away for ${formatDuration(curedAfterHours * HOUR_MS)}`,
      columns: ['Fault', 'Repair', 'Tried', 'Stayed', 'Returned', 'Cured', 'Too early', 'Cure rate'],
      names: 2,
      rows: cures.map(({ fault, action, tried, stayed, returned, cured, tooEarly, cureRate }) => [
        fault,
        action,
        ...[tried, stayed, returned, cured, tooEarly].map(figure),
        percent(cureRate, 0),
      ]),
    },
  ];
  return tables
    .filter((table) => table.rows.length > 0)
    .map((table) => {
      const note = `The first ${limit} of ${figure(table.rows.length)} rows.`;
      return table.rows.length > limit ? { ...table, rows: table.rows.slice(0, limit), note } : table;
    });
}

export function caveatsOf({ countedSince, totals, by, rows }: Report): string[] {
  const lacksLabel = !GROUPINGS.includes(by) && rows.length === 1 && rows[0]?.name === NO_LABEL;
  return [
    totals.nodes === null
      ? 'No worker counted the fleet in this period, so its availability is unknown.'
      : countedSince &&
        `The fleet was first counted at ${timeText(Date.parse(countedSince))}. Availability and the time between failures run from then.`,
    lacksLabel &&
      `No record has the label ${by}. --by takes node, fault, action, or a label that records.labels keeps.`,
  ].filter((line) => typeof line === 'string');
}

/** To a tenth, or for less than one to two digits, so that a short outage does not read as none. */
export function figure(value: number): string {
  return (Math.abs(value) < 1 ? TWO_DIGITS : TENTHS).format(value);
}

function lossCells({ episodes, failures, repairs, nodeHoursLost, gpuHoursLost }: Losses): string[] {
  return [episodes, failures, repairs, nodeHoursLost, gpuHoursLost].map(figure);
}

function spreadRow(name: string, spread: Spread): string[] {
  if (!spread) return [name, '-', ''];
  return [
    name,
    span(spread.medianSeconds),
    `median of ${figure(spread.count)}; nine in ten within ${span(spread.p90Seconds)}`,
  ];
}

function span(seconds: number): string {
  const milliseconds = seconds * 1000;
  if (milliseconds < 1000) return formatDuration(milliseconds);
  return spanText(milliseconds < 48 * HOUR_MS ? milliseconds : milliseconds - (milliseconds % HOUR_MS));
}

function percent(share: number | null, digits: number): string {
  return share === null ? '-' : `${(100 * share).toFixed(digits)}%`;
}
