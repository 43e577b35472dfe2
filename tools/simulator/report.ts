import { COLOURS, roundStep, stepChart, ticks, type Axis } from '../../core/report/charts.js';
import { caveat, page, paragraph, subheading, table, totalsTable } from '../../core/report/html.js';
import { detailsOf } from '../../core/report/page.js';
import type { Result } from './play.js';
import { assumptionsOf, caveatsOf, figureRows, sideBySide, TABLE_ROWS, titleOf, type Run } from './summary.js';
import type { Plot } from './tally.js';

const TITLE = 'Lazaret simulation';

export function reportPage(result: Result, plot: Plot, source: string): string {
  return page(TITLE, titleOf(result), [
    paragraph(`${TITLE} of ${source}`),
    paragraph(assumptionsOf(result)),
    ...result.caveats.map(caveat),
    subheading('Nodes out of service'),
    chart(result, plot),
    totalsTable(figureRows(result)),
    ...detailsOf(result.report, TABLE_ROWS),
  ]);
}

export function comparisonPage(first: Run, second: Run, source: string): string {
  const { result } = first;
  const series = [
    { name: first.name, colour: COLOURS.pale, counts: first.plot.outOfService, filled: true },
    { name: second.name, colour: COLOURS.dark, counts: second.plot.outOfService },
  ];
  return page(TITLE, titleOf(result), [
    paragraph(`${TITLE} of ${source}`),
    paragraph(assumptionsOf(result, second.result)),
    ...caveatsOf(first, second).map(caveat),
    subheading('Nodes out of service'),
    stepChart(captionOf(result, first.plot), series, daysOf(result)),
    table(sideBySide(first, second)),
  ]);
}

function chart(result: Result, plot: Plot): string {
  const series = [
    { name: 'Out of service', colour: COLOURS.pale, counts: plot.outOfService, filled: true },
    { name: 'Faulty', colour: COLOURS.dark, counts: plot.faulty },
    { name: 'Held by a limit', colour: COLOURS.orange, counts: plot.held },
  ];
  const marks = { name: 'Breaker trip', places: result.trips.map(({ day }) => day / result.days) };
  return stepChart(captionOf(result, plot), series, { ...daysOf(result), marks });
}

function captionOf({ days }: Result, plot: Plot): string {
  return `The most in each ${Number(((days * 24) / plot.faulty.length).toPrecision(2))} hours.`;
}

function daysOf({ days }: Result): Axis {
  const labels = ticks(days, roundStep(days / 10)).map((day) => ({ place: day / days, text: String(day) }));
  return { title: 'days since the first fault', ticks: labels };
}
