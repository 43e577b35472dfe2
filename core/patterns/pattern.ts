import type { HealthEvent } from '../event.js';

/** A rule over a machine's recent events. docs/patterns.md describes each field. Durations are milliseconds. */
export interface Pattern {
  name: string;
  description: string;
  /** An event is evidence if all of these four take it. Those that are empty take any. */
  checks: string[];
  codes: string[];
  bits: Record<string, number[]>;
  when?: { text: string; test(event: HealthEvent): boolean };
  /** Entity types, or `code`. Events that differ in them are counted apart. */
  per: string[];
  /** Entity types in which all the evidence must agree. */
  confinedTo: string[];
  within: number;
  measure: Measure;
  componentClass: string;
  isFatal: boolean;
  recommendedAction: string;
  clearedBy: 'repair' | 'quiet' | 'person';
  quiet: number;
}

export type Measure =
  | { kind: 'count'; count: number }
  | { kind: 'bursts'; count: number; gap: number; sticky?: { codes: string[]; gap: number } }
  | { kind: 'distinct'; count: number; of: string[] }
  | { kind: 'alone'; count: 1; except: string[] }
  | { kind: 'repairs'; count: number };

/** In `per`, it stands for the event's error code. */
export const CODE = 'code';

/** What follows a match this closely can still disprove it. Our agent holds a flood's lines back for ten seconds. */
export const AFTERMATH_MS = 15_000;

/** Whether it matches on the absence of other events, which may be a moment behind. */
export function restsOnAbsence({ measure, confinedTo }: Pattern): boolean {
  return measure.kind === 'alone' || confinedTo.length > 0;
}

/** How long evidence must stay away to end a match. */
export function quietPeriodOf({ clearedBy, quiet }: Pattern): number {
  return clearedBy === 'quiet' ? quiet : Infinity;
}
