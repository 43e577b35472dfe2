/** The fleet's reliability over a period, as `lazaret report` gives it. Times are RFC 3339. */
import type { EpisodeKind } from './record.js';

/** In epoch milliseconds. `since` belongs to it, and `until` does not. */
export interface Period {
  since: number;
  until: number;
}

export interface ReportTerms extends Period {
  /** `node`, `fault`, `action`, or the key of a label. */
  by: string;
  /** For how many milliseconds a fault must stay away to count as cured. */
  curedAfter: number;
  now: number;
}

/** What adds up over rows, and over periods that follow each other. */
export interface Losses {
  /** Those that began in the period. */
  episodes: number;
  /** Those of them with a reported fault that was no false alarm. */
  failures: number;
  /** Attempts that began in the period. */
  repairs: number;
  /** The time cordoned that lies within the period, whenever its episode began or ended. */
  nodeHoursLost: number;
  gpuHoursLost: number;
}

/** Null if there was nothing to measure. */
export type Spread = { count: number; medianSeconds: number; p90Seconds: number; meanSeconds: number } | null;

export interface Totals extends Losses {
  /** The mean size of the fleet. This and the next three are null until a worker has counted it. */
  nodes: number | null;
  /** From 0 to 1. */
  availability: number | null;
  gpuAvailability: number | null;
  /** A node's hours in service for each failure. */
  nodeHoursBetweenFailures: number | null;
  kinds: Record<EpisodeKind, number>;
  /** Episodes that began before the period and lasted into it. */
  carriedOver: number;
  /** Episodes that had not ended when the period did. */
  open: number;
  plannedNodeHours: number;
  podsRemoved: number;
  returnsToService: number;
  /** Failures that began within a day of their machine's last return to service. */
  quickRelapses: number;
  /** From the first report of a fault. */
  timeToCordon: Spread;
  timeToDrain: Spread;
  /** The whole time out of service, of the failures that ended in the period. */
  timeToRepair: Spread;
}

export interface Row extends Losses {
  name: string;
}

export interface WorstNode extends Row {
  /** Its most frequent. */
  fault: string;
}

/** How one remedy fared against one fault. The four results add up to `tried`. */
export interface Cure {
  fault: string;
  /** An action, or what ended the fault in place of one: `(by itself)`, `(by hand)` or `(dismissed)`. */
  action: string;
  tried: number;
  /** The repair failed, or the fault outlasted it. */
  stayed: number;
  /** The fault cleared, and was back on the same hardware within `curedAfter`. */
  returned: number;
  cured: number;
  tooEarly: number;
  /** The share cured of those that can be told, from 0 to 1. */
  cureRate: number | null;
}

export interface Report {
  since: string;
  until: string;
  /** Set if the fleet was first counted after `since`. Availability and the time between failures run from then. */
  countedSince?: string;
  by: string;
  curedAfterHours: number;
  totals: Totals;
  /** Most hours lost first. */
  rows: Row[];
  /** Most failures first. Planned work is left out. */
  worstNodes: WorstNode[];
  cures: Cure[];
  /** The mean number of nodes out of service, in equal parts of the period. */
  outOfService: Record<'unplanned' | 'planned', number[]>;
}

export const GROUPINGS = ['node', 'fault', 'action'];
export const NO_LABEL = '(none)';
export const CURED_AFTER_MS = 7 * 86_400_000;
