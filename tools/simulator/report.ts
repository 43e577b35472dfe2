import type { Result } from './play.js';
import { assumptionsOf, figureRows, titleOf } from './summary.js';
import type { Plot } from './tally.js';

const FRAME = { left: 50, top: 24, width: 880, height: 300, below: 44, right: 20 };

const LEGEND = { outOfService: 'Out of service', faulty: 'Faulty', held: 'Held by a limit', trip: 'Breaker trip' };

const STYLE = `
body { font: 15px/1.5 system-ui, sans-serif; color: #1f2328; background: #fff; max-width: 950px; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.5rem; margin-bottom: 0 } h2 { font-size: 1.1rem; margin: 1.5rem 0 0 } p { color: #59636e; margin: .3rem 0 }
.caveat { color: #7d4e00; background: #fff8c5; padding: .3rem .6rem }
table { border-collapse: collapse; width: 100% } th, td { border-top: 1px solid #d1d9e0; padding: .3rem .8rem .3rem 0; text-align: left }
th { font-weight: normal } td:nth-child(2) { text-align: right; font-weight: 600; padding-right: 2rem }
text { font-size: 12px; fill: #59636e } .grid { stroke: #e5e9ed }
path { fill: none; stroke: currentColor } path.outOfService { fill: currentColor; stroke: none } path.trip { stroke-dasharray: 4 3 }
.outOfService { color: #9ecbf5 } .faulty { color: #0b3a75 } .held { color: #e07b00 } .trip { color: #cf222e }
.key { margin-left: 1rem }`;

/** One page with no script and nothing to fetch. */
export function reportPage(result: Result, plot: Plot, source: string): string {
  const rows = figureRows(result).map(
    ([name = '', ...cells]) =>
      `<tr><th>${escape(name)}</th>${cells.map((cell) => `<td>${escape(cell)}</td>`).join('')}</tr>`,
  );
  const keys = Object.entries(LEGEND).map(([series, name]) => `<span class="key ${series}">■</span> ${name}`);
  const hoursPerPoint = Number(((result.days * 24) / plot.faulty.length).toPrecision(2));
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>Lazaret simulation</title>
<style>${STYLE}</style>
<h1>${escape(titleOf(result))}</h1>
<p>Lazaret simulation of ${escape(source)}</p>
<p>${escape(assumptionsOf(result))}</p>
${result.caveats.map((caveat) => `<p class="caveat">${escape(caveat)}</p>`).join('\n')}
<h2>Nodes out of service</h2>
<p>The most in each ${hoursPerPoint} hours. ${keys.join(' ')}</p>
${chart(result, plot)}
<table>
${rows.join('\n')}
</table>
</html>
`;
}

function chart({ days, trips }: Result, plot: Plot): string {
  const { left, top, width, height, below, right } = FRAME;
  const highest = Math.max(1, ...plot.outOfService, ...plot.faulty, ...plot.held);
  const nodeStep = Math.max(1, roundStep(highest / 5));
  const ceiling = Math.ceil(highest / nodeStep) * nodeStep;
  const x = (share: number): string => (left + share * width).toFixed(1);
  const y = (count: number): string => (top + height * (1 - count / ceiling)).toFixed(1);

  const outline = (counts: number[]): string =>
    counts
      .map((count, index) => (count === counts[index - 1] ? '' : `H${x(index / counts.length)}V${y(count)}`))
      .join('');
  const parts = [
    ...ticks(ceiling, nodeStep).flatMap((count) => [
      `<path class="grid" d="M${left} ${y(count)}h${width}"/>`,
      `<text x="${left - 8}" y="${y(count)}" dy="4" text-anchor="end">${count}</text>`,
    ]),
    ...ticks(days, roundStep(days / 10)).map(
      (day) => `<text x="${x(day / days)}" y="${top + height + 18}" text-anchor="middle">${day}</text>`,
    ),
    `<text x="${x(0.5)}" y="${top + height + 38}" text-anchor="middle">days since the first fault</text>`,
    `<text x="${left - 8}" y="10" text-anchor="end">nodes</text>`,
    ...Object.entries(plot).map(
      ([series, counts]) => `<path class="${series}" d="M${left} ${y(0)}${outline(counts)}H${x(1)}V${y(0)}"/>`,
    ),
    ...trips.map(({ day }) => `<path class="trip" d="M${x(day / days)} ${top}v${height}"/>`),
  ];
  const box = `0 0 ${left + width + right} ${top + height + below}`;
  return `<svg viewBox="${box}" role="img" aria-label="Nodes out of service over time">\n${parts.join('\n')}\n</svg>`;
}

/** The next of 1, 2 and 5 times a power of ten. */
function roundStep(least: number): number {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

function ticks(end: number, step: number): number[] {
  return Array.from({ length: Math.floor(end / step) + 1 }, (_, index) => Number((index * step).toPrecision(6)));
}

function escape(text: string): string {
  return text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}
