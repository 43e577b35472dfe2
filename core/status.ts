import { formatDuration } from './duration.js';

export const PHASES = [
  'pending',
  'held',
  'quarantined',
  'draining',
  'remediating',
  'awaiting-healthy',
  'verifying',
  'needs-attention',
  'opted-out',
] as const;

export type Phase = (typeof PHASES)[number];

export type Outcome = 'released' | 'overridden' | 'node-gone' | 'no-action';

/** What an open node waits for, and what a person can do about it. */
export interface Explanation {
  phase: Phase;
  waitingFor: string;
  remedy?: string;
  /** The node's place in the queue at a limit. */
  place?: number;
}

/** For people and dashboards. No decision reads it. */
export interface Status extends Explanation {
  since: number;
}

/** A step that keeps failing. */
export interface Problem {
  step: string;
  message: string;
  since: number;
  lasting: boolean;
}

const STUCK_AFTER_MS = 5 * 60_000;

export function isStuck(status: Status | undefined, problem: Problem | undefined, now: number): boolean {
  return status?.phase === 'needs-attention' || (problem !== undefined && now - problem.since >= STUCK_AFTER_MS);
}

export function waitText({ waitingFor, place }: Explanation): string {
  return place === undefined ? waitingFor : `${waitingFor} (place ${place} in line)`;
}

export function timeText(time: number): string {
  return new Date(time).toISOString().replace(/\.\d+Z$/, 'Z');
}

/** To the second, and from an hour on to the minute. */
export function spanText(milliseconds: number): string {
  const unit = milliseconds < 3_600_000 ? 1000 : 60_000;
  return formatDuration(Math.floor(milliseconds / unit) * unit);
}
