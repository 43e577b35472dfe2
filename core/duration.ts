import { clip } from './text.js';

const SECOND = 1000;
const MINUTE = 60 * SECOND;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;
const LONGEST = 3650 * DAY;

const UNITS: Record<string, number> = { ns: 1e-6, us: 1e-3, ms: 1, s: SECOND, m: MINUTE, h: HOUR, d: DAY };
const PART = /(\d+(?:\.\d*)?|\.\d+) ?(ns|us|ms|s|m|h|d) ?/gy;

/** The form that `parseDuration` takes, for a JSON Schema. */
export const DURATION_PATTERN = `^\\s*\\+?(0|(${PART.source.replace('us', '[uµμ]s')})+)\\s*$`;

/** Reads Go's syntax, plus `d` for 24 hours, as whole milliseconds. */
export function parseDuration(text: string): number {
  const refusal = (cause: string): Error => new Error(`${JSON.stringify(clip(text, 80))} ${cause}`);
  const written = text.trim().replace(/^\+/, '').replace(/[µμ]/g, 'u');
  if (written === '0') return 0;
  if (written.startsWith('-')) throw refusal('is negative; a duration is zero or more');

  let total = 0;
  let read = 0;
  for (const [part, amount, unit = ''] of written.matchAll(PART)) {
    total += Number(amount) * (UNITS[unit] ?? 0);
    read += part.length;
  }
  if (read === 0 || read < written.length) {
    throw refusal('is not a duration; write numbers with the units ms, s, m, h or d, as in 90s or 1h30m');
  }
  if (total > LONGEST) throw refusal(`is too long; the limit is ${formatDuration(LONGEST)}`);
  return Math.round(total);
}

/** `1h30m`, `45s`, `250ms`. A negative time, as clock skew gives, is `0s`. */
export function formatDuration(milliseconds: number): string {
  let rest = Math.max(0, Math.round(milliseconds));
  // People know 24h and 36h as hours.
  const days = rest >= 2 * DAY ? { d: DAY } : {};
  let text = '';
  for (const [unit, size] of Object.entries({ ...days, h: HOUR, m: MINUTE, s: SECOND, ms: 1 })) {
    if (rest >= size) text += `${Math.floor(rest / size)}${unit}`;
    rest %= size;
  }
  return text || '0s';
}

export function timeText(time: number): string {
  return new Date(time).toISOString().replace(/\.\d+Z$/, 'Z');
}

/** To the second, and from an hour on to the minute. */
export function spanText(milliseconds: number): string {
  const unit = milliseconds < 3_600_000 ? 1000 : 60_000;
  return formatDuration(Math.floor(milliseconds / unit) * unit);
}
