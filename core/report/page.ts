import { spanText, timeText } from '../duration.js';
import { barChart, COLOURS, roundStep, stepChart, ticks, type Axis } from './charts.js';
import { caveat, page, subheading, table, totalsTable } from './html.js';
import { DAY_MS, HOUR_MS } from './periods.js';
import type { Period, Report } from './report.js';
import { caveatsOf, tablesOf, titleOf, totalRows } from './tables.js';

const BARS = 10;
const MOST_TICKS = 9;
const SHORT_STEPS = [1 / 60, 1 / 12, 1 / 4, 1, 3, 6, 12].map((hours) => hours * HOUR_MS);

export function reportPage(report: Report, limit: number): string {
  const period = { since: Date.parse(report.since), until: Date.parse(report.until) };
  const { unplanned, planned } = report.outOfService;
  const series = [
    {
      name: 'Planned',
      colour: COLOURS.grey,
      filled: true,
      counts: planned.map((count, at) => count + (unplanned[at] ?? 0)),
    },
    { name: 'Unplanned', colour: COLOURS.pale, filled: true, counts: unplanned },
  ];
  return page('Lazaret report', titleOf(report), [
    ...caveatsOf(report).map(caveat),
    subheading('Totals'),
    totalsTable(totalRows(report.totals)),
    subheading('Nodes out of service'),
    stepChart(
      `The mean in each ${spanText((period.until - period.since) / planned.length)}.`,
      series,
      calendar(period),
    ),
    ...detailsOf(report, limit),
  ]);
}

/** Where the hours went, and what cured what. */
export function detailsOf(report: Report, limit: number): string[] {
  const title = `Most node-hours lost, by ${report.by}`;
  const bars = report.rows.slice(0, BARS).map(({ name, nodeHoursLost }) => ({ name, value: nodeHoursLost }));
  return [
    ...(bars.length > 0 ? [subheading(title), barChart(title, bars)] : []),
    ...tablesOf(report, limit).map(table),
  ];
}

function calendar({ since, until }: Period): Axis {
  const least = (until - since) / MOST_TICKS;
  const step = SHORT_STEPS.find((one) => one >= least) ?? Math.max(1, roundStep(least / DAY_MS)) * DAY_MS;
  const first = Math.ceil(since / step) * step;
  const times = ticks((until - first) / step, 1).map((count) => first + count * step);
  const textOf = (time: number): string => timeText(time).slice(...(time % DAY_MS === 0 ? [0, 10] : [11, 16]));
  return {
    title: 'UTC',
    ticks: times.map((time) => ({ place: (time - since) / (until - since), text: textOf(time) })),
  };
}
