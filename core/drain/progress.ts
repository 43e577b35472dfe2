import { entityValues, type HealthEvent } from '../event.js';
import type { Pod } from '../kubernetes.js';
import type { Effect } from '../policy.js';
import type { DrainCode } from '../reasons/pods.js';
import type { Pace } from './pace.js';
import { isCardUuid } from './pods.js';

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

export const WHOLE_NODE: DrainScope = { gpus: [], strict: false, evictAll: false, skip: false };

export interface DrainProgress {
  gpus: string[];
  startedAt: number;
  /** The pods that were there at the start. Any other has come back or arrived past the cordon. */
  firstPods: string[];
  latecomersRemoved: number;
  /** When each pod was given notice, by UID. */
  notices?: Record<string, number>;
  pace?: Pace;
  /** When the last pod had gone and left a volume behind. */
  volumesSince?: number;
  report?: DrainReport;
}

export interface DrainReport {
  /** Each pod or volume that is still in the way, and why. Sorted. */
  blockers: string[];
  /** The code of each blocker. Version 1 stored none. */
  codes?: DrainCode[];
  overdueAt?: number;
}

type Reported = { event: HealthEvent };

/** The drain for a repair with this effect. A fault that no repair serves takes the whole node. */
export function scopeOf(effect: Effect | undefined, served: Reported[], unrepairable: Reported[]): DrainScope {
  const events = [...served, ...unrepairable].map((fault) => fault.event);
  const gpus = events.map((event) => entityValues(event, 'GPU_UUID'));
  const strict = effect === 'gpu-reset';
  const known = gpus.every((uuids) => uuids.length > 0 && uuids.every(isCardUuid));
  const partial = strict && known && unrepairable.length === 0;
  return {
    gpus: partial ? [...new Set(gpus.flat())].sort() : [],
    strict,
    evictAll: events.some((event) => event.drainOverrides?.force),
    skip: events.length > 0 && events.every((event) => event.drainOverrides?.skip),
  };
}

/** A drain of other GPUs, or of the whole node after one of a GPU, is a new drain with its own deadlines. */
export function progressFor(episode: { drain?: DrainProgress }, scope: DrainScope): DrainProgress | undefined {
  return episode.drain?.gpus.join() === scope.gpus.join() ? episode.drain : undefined;
}

/** Notes that the `warned` pods were given notice, and forgets those that are no longer `present`. */
export function withNotices(progress: DrainProgress, present: Pod[], warned: Pod[], now: number): DrainProgress {
  const entries = present.flatMap((pod): [string, number][] => {
    const at = progress.notices?.[pod.metadata.uid] ?? (warned.includes(pod) ? now : undefined);
    return at === undefined ? [] : [[pod.metadata.uid, at]];
  });
  return { ...progress, notices: Object.fromEntries(entries) };
}
