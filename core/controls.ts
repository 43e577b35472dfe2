import { OWN_AGENTS, type HealthEvent } from './event.js';
import type { StringMap } from './kubernetes.js';
import { selects } from './selector.js';

/** What operators have set for the whole fleet. */
export interface Controls {
  pauses: Pause[];
  silences: Silence[];
  /** The latest restore of the database, which is stored apart. */
  restore?: Restore;
}

/** All that holds the whole fleet back. */
export interface Stops extends Pick<Controls, 'pauses' | 'silences'> {
  trip?: Signature;
}

/** The database was found to be behind its mirror in the cluster. */
export interface Restore {
  noticedAt: number;
  /** The copy was made soon after this. An empty database has none. */
  copiedAt?: number;
  /** The last that the cluster heard of the database that is lost. */
  lostUntil: number;
  /** The IDs that the database has had. */
  lost: string[];
  /** As they were at `lostUntil`. They are dropped once they have been put back. */
  stops?: Stops;
  /** Until a person has agreed, Lazaret stands still. */
  reconciled?: Signature;
}

export interface Signature {
  by: string;
  at: number;
  reason: string;
}

/** The pause that `handback` leaves on, so that Lazaret starts no repair before it is removed. */
export const HANDBACK_PAUSE = 'handback';

export interface Pause extends Signature {
  name: string;
  selector: string;
}

export interface Silence extends Signature, FaultFilter {
  id: string;
  selector: string;
  until: number;
}

export function activeSilences(controls: Controls, now: number): Silence[] {
  return controls.silences.filter((silence) => silence.until > now);
}

/** Faults by their monitor and their check. What is left out can be any. */
export interface FaultFilter {
  agent?: string;
  check?: string;
}

type Source = Pick<HealthEvent, 'agent' | 'checkName'>;

export function isFrom({ agent, check }: FaultFilter, event: Source): boolean {
  return (agent ?? event.agent) === event.agent && (check ?? event.checkName) === event.checkName;
}

/** What a person has asked for cannot be silenced. */
export function silences(silence: Silence, event: Source, labels: StringMap | undefined): boolean {
  return event.agent !== OWN_AGENTS.requests && isFrom(silence, event) && selects(silence.selector, labels);
}

export function describeSilence({ agent, check, selector }: FaultFilter & { selector?: string }): string {
  return [agent && `agent ${agent}`, check && `check ${check}`, selector && `nodes ${selector}`]
    .filter(Boolean)
    .join(', ');
}
