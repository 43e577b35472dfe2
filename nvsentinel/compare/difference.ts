import type { Controls } from '../../core/controls.js';
import type { Effect, Policy } from '../../core/policy.js';
import type { Cause } from './causes.js';

export type Decision = 'quarantine' | 'release' | 'marks' | 'drain' | 'repair';

/** One thing that the two systems decided differently. Times are epoch milliseconds. */
export interface Difference {
  node: string;
  at: number;
  decision: Decision;
  /** What each did, or would have done. */
  nvsentinel: string;
  lazaret: string;
  /** The fault that it is about, and its event's ID in their store. */
  fault: string;
  eventId: string;
  /** Whether the node would be in another state right now. */
  stands: boolean;
  pods?: string[];
  /** Empty if nothing explains it. */
  causes: Cause[];
}

/** A repair resource that NVSentinel has made. */
export interface TheirRequest {
  kind: string;
  effect?: Effect;
  createdAt: number;
  finishedAt?: number;
  hasFailed: boolean;
}

/** What holds for every node of a comparison. */
export interface Setting {
  policy: Policy;
  controls: Controls;
  since: number;
  now: number;
  /** NVSentinel has had its turn with the events up to this time. */
  until: number;
  /** What it had not begun by this time, it has left undone. */
  settledAt: number;
  /** If its breaker is tripped: when the last event came that it acted on. */
  haltedAfter?: number;
  /** By the ID of the event that each is for. */
  requests: ReadonlyMap<string, TheirRequest>;
}
