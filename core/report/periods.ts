/** Sums over the part of a span of time that lies within a period. */
import type { Digest } from './digest.js';
import type { FleetSize, Span } from './record.js';
import type { Period } from './report.js';

export const HOUR_MS = 3_600_000;
export const DAY_MS = 24 * HOUR_MS;

export function isWithin(time: number | undefined, { since, until }: Period): boolean {
  return time !== undefined && time >= since && time < until;
}

function hoursWithin({ from, until = Infinity }: Span, period: Period): number {
  return Math.max(0, Math.min(until, period.until) - Math.max(from, period.since)) / HOUR_MS;
}

export function hoursOut({ outOfService }: Digest, period: Period): number {
  return sum(outOfService, (span) => hoursWithin(span, period));
}

/** Each size holds until the next. */
export function capacityHours(sizes: FleetSize[], of: 'nodes' | 'gpus', period: Period): number {
  return sum(sizes, (size, index) => size[of] * hoursWithin({ from: size.at, until: sizes[index + 1]?.at }, period));
}

/** How many of the spans last at a time, as the mean in each of so many equal parts of the period. */
export function meanOpen(spans: Span[], { since, until }: Period, parts: number): number[] {
  const length = (until - since) / parts;
  const means = new Array<number>(parts).fill(0);
  for (const span of spans) {
    const last = Math.min(parts - 1, Math.floor(((span.until ?? until) - since) / length));
    for (let part = Math.max(0, Math.floor((span.from - since) / length)); part <= last; part++) {
      const hours = hoursWithin(span, { since: since + part * length, until: since + (part + 1) * length });
      means[part] = (means[part] ?? 0) + (hours * HOUR_MS) / length;
    }
  }
  return means.map(rounded);
}

export function sum<Item>(items: Item[], valueOf: (item: Item, index: number) => number): number {
  return items.reduce((total, item, index) => total + valueOf(item, index), 0);
}

/** Fine enough for a second in hours, and without the noise of floating point. */
export function rounded(value: number): number {
  return Math.round(value * 1e6) / 1e6;
}
