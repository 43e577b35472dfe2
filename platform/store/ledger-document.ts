import type { Ledger } from '../../core/ledger.js';
import type { EpisodeRecord } from '../../core/report/record.js';
import type { Traceparent } from '../telemetry/tracing.js';
import type { Versioned } from './documents.js';

export interface LedgerDocument extends Versioned {
  ledger: Ledger;
  /** New with each save. A revision can come twice, if a crash of MongoDB loses the first write that had it. */
  edition?: string;
  /** A signal that is owed to the node's workflow. */
  wake?: Wake;
  /** Kept apart from `wake`, which the next reason overwrites. */
  retry?: true;
  /** Set while the Node does not yet show the ledger's faults and status. */
  unmirrored?: string;
  /** The records of closed episodes, by ID, until a worker has filed them. */
  unfiled?: Record<string, EpisodeRecord>;
  /** Since when no Node has been seen with this name. */
  absentSince?: number;
  /** Set while the Node quotes an older report of a fault. That is in no hurry. */
  reworded?: true;
  /** When the Node was last brought up to date for that reason. */
  requotedAt?: number;
  /** With tracing on, from a new fault until the node's workflow has finished. */
  trace?: NodeTrace;
}

export interface NodeTrace {
  parent: Traceparent;
  since: number;
}

/** Ledgers whose Nodes are not about to be marked. A write to any other would only make that conflict. */
export const PAST_THE_PASS = { 'ledger.urgent': false, 'wake.awaitsPass': { $exists: false } };

export interface Wake {
  id: string;
  signal: 'healthEvent' | 'wake' | 'retry';
  summary: string;
  at: number;
  /** A replica claims it by putting this off. */
  dueAt: number;
  claim?: string;
  /** With tracing on, that of the fold. */
  span?: Traceparent;
  /** The breaker's pass goes first, and will bring it forward. */
  awaitsPass?: true;
}
