import type { Controls } from './controls.js';
import type { HostedLifeline } from './drain/lifelines.js';
import type { Findings } from './faults/findings.js';
import type { Incident } from './incidents/incident.js';
import type { Node } from './kubernetes.js';
import type { Episode, Ledger } from './ledger.js';
import type { Permit, Trip } from './limits/breaker-state.js';
import type { MarkRecord } from './marks/record.js';
import type { Policy } from './policy.js';
import type { PastEpisode } from './report/record.js';

/** What was read for one decision. The ledger is read first, so the Node is never older than a fault in it. */
export interface Snapshot {
  ledger: Ledger;
  node: Node | undefined;
  policy: Policy;
  controls: Controls;
  breaker: { trip?: Trip; permits: Permit[] };
  /** The latest of each rack and rule under which the ledger has a symptom. */
  incidents?: Incident[];
  /** The closed episodes of its hardware, oldest first. They are read only where a release may depend on them. */
  past?: PastEpisode[];
  /** They are read only where a disruption may follow. */
  lifelines?: HostedLifeline[];
  /** When the reads began. */
  now: number;
}

/** A snapshot, with the ledger brought up to date with it and the rules applied. */
export interface Situation extends Snapshot {
  findings: Findings;
}

/** A situation with an open episode on a Node that exists. */
export interface OpenSituation extends Situation {
  node: Node;
  episode: Episode;
  record: MarkRecord | undefined;
}
