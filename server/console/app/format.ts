import { timeText } from '../../../core/duration.js';

const WHOLE = new Intl.NumberFormat('en-US', { maximumFractionDigits: 0 });
const FINE = new Intl.NumberFormat('en-US', { maximumFractionDigits: 1 });
const UNITS = [
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['m', 60_000],
  ['s', 1000],
] as const;

export function numberText(value: number): string {
  return (value < 100 ? FINE : WHOLE).format(value);
}

/** Its largest unit, and the next while that still matters: `45s`, `3m 20s`, `25m`, `2d 4h`. */
export function briefSpan(milliseconds: number): string {
  const index = UNITS.findIndex(([, size]) => milliseconds >= size);
  if (index < 0) return '0s';
  const [[unit, size] = UNITS[3], next] = UNITS.slice(index);
  const whole = Math.floor(milliseconds / size);
  const rest = next && whole < 10 ? Math.floor((milliseconds % size) / next[1]) : 0;
  return `${whole}${unit}${rest > 0 ? ` ${rest}${next?.[0]}` : ''}`;
}

export function timeOf(time: string | number): number {
  return new Date(time).getTime();
}

/** `Mar 4`. In UTC, as are the times inside Lazaret's own sentences. */
export function dayText(time: string | number): string {
  return new Date(time).toLocaleDateString('en-US', { month: 'short', day: 'numeric', timeZone: 'UTC' });
}

export function momentText(time: string | number): string {
  return `${dayText(time)} ${timeText(timeOf(time)).slice(11, 19)}`;
}
