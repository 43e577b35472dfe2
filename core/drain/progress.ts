import { entityValues } from '../event.js';
import type { Episode } from '../ledger.js';
import type { RepairChoice } from '../repair/ladder.js';

/** What has to leave the node. */
export interface DrainScope {
  /** The UUIDs of the GPUs to free. Empty for the whole node. */
  gpus: string[];
  /** A GPU reset fails while a process holds the GPU, so pods must be truly gone. A reboot ends them anyway. */
  strict: boolean;
  /** The events' drain overrides. */
  evictAll: boolean;
  skip: boolean;
}

export interface DrainProgress {
  gpus: string[];
  startedAt: number;
  /** The pods that were there at the start. Any other has come back or arrived past the cordon. */
  firstPods: string[];
  latecomersRemoved: number;
  noticeAt?: number;
  report?: DrainReport;
}

export interface DrainReport {
  /** Each pod that is still in the way, and why. Sorted. */
  blockers: string[];
  overdueAt?: number;
}

export function scopeOf({ plan, served, unrepairable }: Omit<RepairChoice, 'exhausted'>): DrainScope {
  const events = [...served, ...unrepairable].map((fault) => fault.event);
  const gpus = events.map((event) => entityValues(event, 'GPU_UUID'));
  const strict = plan?.effect === 'gpu-reset';
  const partial = strict && unrepairable.length === 0 && gpus.every((uuids) => uuids.length > 0);
  return {
    gpus: partial ? [...new Set(gpus.flat())].sort() : [],
    strict,
    evictAll: events.some((event) => event.drainOverrides?.force),
    skip: events.length > 0 && events.every((event) => event.drainOverrides?.skip),
  };
}

/** A drain of other GPUs, or of the whole node after one of a GPU, is a new drain with its own deadlines. */
export function progressFor(episode: Episode, scope: DrainScope): DrainProgress | undefined {
  return episode.drain?.gpus.join() === scope.gpus.join() ? episode.drain : undefined;
}
