import type { Explanation } from './reasons/waits.js';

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
  return waitingFor + placeText(place);
}

export function placeText(place: number | undefined): string {
  return place === undefined ? '' : ` (place ${place} in line)`;
}
