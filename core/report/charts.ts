/** Plots as inline SVG. */
import { clip } from '../text.js';
import { escape } from './html.js';
import { figure } from './tables.js';

const FRAME = { left: 50, top: 24, width: 860, height: 300, below: 44, right: 40 };
const BARS = { left: 300, width: 560, row: 24, right: 90, nameLength: 44 };

export const COLOURS = { pale: '#9ecbf5', dark: '#0b3a75', orange: '#e07b00', red: '#cf222e', grey: '#d1d9e0' };

export interface Series {
  name: string;
  colour: string;
  /** For equal parts of the axis. */
  counts: number[];
  filled?: boolean;
}

/** Places are shares of its length. */
export interface Axis {
  title: string;
  ticks: { place: number; text: string }[];
  marks?: { name: string; places: number[] };
}

/** Nodes over time, under a line that says what is plotted. Later series are drawn over earlier ones. */
export function stepChart(caption: string, series: Series[], { title, ticks: labels, marks }: Axis): string {
  const { left, top, width, height, below, right } = FRAME;
  const highest = Math.max(1, ...series.flatMap(({ counts }) => counts));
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
    ...labels.map(
      ({ place, text }) => `<text x="${x(place)}" y="${top + height + 18}" text-anchor="middle">${escape(text)}</text>`,
    ),
    `<text x="${x(0.5)}" y="${top + height + 38}" text-anchor="middle">${escape(title)}</text>`,
    `<text x="${left - 8}" y="10" text-anchor="end">nodes</text>`,
    ...series.map(
      ({ colour, counts, filled }) =>
        `<path class="${filled ? 'area' : 'line'}" color="${colour}" d="M${left} ${y(0)}${outline(counts)}H${x(1)}V${y(0)}"/>`,
    ),
    ...(marks?.places ?? []).map(
      (place) => `<path class="mark" color="${COLOURS.red}" d="M${x(place)} ${top}v${height}"/>`,
    ),
  ];
  const keys = [...series, ...(marks ? [{ name: marks.name, colour: COLOURS.red }] : [])].map(
    ({ name, colour }) => `<span class="key" style="color: ${colour}">■</span> ${escape(name)}`,
  );
  const drawing = svg('Nodes out of service over time', left + width + right, top + height + below, parts);
  return `<p>${escape(caption)} ${keys.join(' ')}</p>\n${drawing}`;
}

export function barChart(label: string, bars: { name: string; value: number }[]): string {
  const { left, width, row, right, nameLength } = BARS;
  const longest = Math.max(...bars.map(({ value }) => value)) || 1;
  const parts = bars.flatMap(({ name, value }, index) => {
    const [y, length] = [index * row + 4, (value / longest) * width];
    return [
      `<text x="${left - 8}" y="${y + 13}" text-anchor="end">${escape(clip(name, nameLength))}</text>`,
      `<rect color="${COLOURS.pale}" x="${left}" y="${y}" width="${length.toFixed(1)}" height="${row - 6}"/>`,
      `<text x="${(left + length + 6).toFixed(1)}" y="${y + 13}">${figure(value)}</text>`,
    ];
  });
  return svg(label, left + width + right, bars.length * row + 4, parts);
}

/** The next of 1, 2 and 5 times a power of ten. */
export function roundStep(least: number): number {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

export function ticks(end: number, step: number): number[] {
  return Array.from({ length: Math.floor(end / step) + 1 }, (_, index) => Number((index * step).toPrecision(6)));
}

function svg(label: string, width: number, height: number, parts: string[]): string {
  return `<svg viewBox="0 0 ${width} ${height}" role="img" aria-label="${escape(label)}">\n${parts.join('\n')}\n</svg>`;
}
