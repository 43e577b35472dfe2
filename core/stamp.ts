/** A UTC time to the nanosecond, as `2026-01-02T03:04:05.123456789Z`. The fixed width makes `<` compare times. */
export type Stamp = string;

/** Sorts before every stamp. */
export const NEVER: Stamp = '';

const NANOS_PER_SECOND = 1_000_000_000;

export function joinStamp(seconds: number, nanos: number): Stamp {
  return `${new Date(seconds * 1000).toISOString().slice(0, 19)}.${String(nanos).padStart(9, '0')}Z`;
}

export function splitStamp(stamp: Stamp): { seconds: number; nanos: number } {
  return { seconds: Date.parse(`${stamp.slice(0, 19)}Z`) / 1000, nanos: Number(stamp.slice(20, 29)) };
}

export function stampAt(milliseconds: number): Stamp {
  return `${new Date(milliseconds).toISOString().slice(0, 23)}000000Z`;
}

export function millisecondsOf(stamp: Stamp): number {
  return Date.parse(`${stamp.slice(0, 23)}Z`);
}

export function nextStamp(stamp: Stamp): Stamp {
  return shifted(stamp, 1);
}

export function shifted(stamp: Stamp, byNanos: number): Stamp {
  const { seconds, nanos } = splitStamp(stamp);
  const carried = Math.floor((nanos + byNanos) / NANOS_PER_SECOND);
  return joinStamp(seconds + carried, nanos + byNanos - carried * NANOS_PER_SECOND);
}

/** Exact for up to a hundred days. */
export function nanosBetween(from: Stamp, to: Stamp): number {
  const [start, end] = [splitStamp(from), splitStamp(to)];
  return (end.seconds - start.seconds) * NANOS_PER_SECOND + end.nanos - start.nanos;
}

export function latest(stamps: Stamp[]): Stamp {
  return stamps.reduce((a, b) => (b > a ? b : a), NEVER);
}

export function earliest(stamps: Stamp[]): Stamp {
  return stamps.reduce((a, b) => (b < a ? b : a), stamps[0] ?? NEVER);
}
