/** The database keeps a counter, and the cluster a mirror of it. A database that is behind its mirror has been restored. */
import { activeSilences, type Controls, type Restore, type Stops } from '../controls.js';
import type { Trip } from '../limits/breaker-state.js';
import { clip } from '../text.js';

export interface Counter {
  /** Made up for each new database, and again when a restored one is reconciled. */
  id: string;
  count: number;
  raisedAt?: number;
  /** The databases whose loss has been reconciled. */
  replaces?: string[];
}

export interface Mirrored {
  /** Tells the Lazarets of one cluster apart, also when a database is empty. */
  installation: string;
  count: number;
  at: number;
  stops: Stops;
}

/** By the ID of each database. */
export type Mirror = Record<string, Mirrored>;

/** A ConfigMap holds a megabyte. */
const MOST_OF_EACH = 50;
const REASON_LENGTH = 200;

/** The mirror must have been read first. Only what is durable gets into it, so it is then never ahead by chance. */
export function restoreShownBy(
  mirror: Mirror,
  counter: Counter,
  installation: string,
  now: number,
): Restore | undefined {
  const ahead = Object.entries(mirror).filter(([id, mirrored]) =>
    id === counter.id
      ? mirrored.count > counter.count
      : mirrored.installation === installation && !counter.replaces?.includes(id),
  );
  const [last] = ahead.map(([, mirrored]) => mirrored).sort((a, b) => b.at - a.at);
  if (!last) return undefined;
  const lost = [...new Set([counter.id, ...ahead.map(([id]) => id)])];
  return { noticedAt: now, copiedAt: counter.raisedAt, lostUntil: last.at, lost, stops: last.stops };
}

/** The entries that this installation's earlier databases have left. */
export function leftOver(mirror: Mirror, counter: Counter, installation: string): string[] {
  return (counter.replaces ?? []).filter((id) => mirror[id]?.installation === installation);
}

export function stopsToMirror(trip: Trip | undefined, controls: Controls, now: number): Stops {
  const latest = <T extends { reason: string }>(all: T[]): T[] =>
    all.slice(-MOST_OF_EACH).map((one) => ({ ...one, reason: clip(one.reason, REASON_LENGTH) }));
  return { trip, pauses: latest(controls.pauses), silences: latest(activeSilences(controls, now)) };
}
