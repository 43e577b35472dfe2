// All that the judge knows. Nothing in this folder imports the product, or reads what the product says of itself.

/** The taint that the run's one rule set adds. */
export const FAULT_TAINT = 'chaos.example.com/faulty';
/** Planned work adds no taint, and its node may have been cordoned before. Only that this is there counts, not what it says. */
export const MARKS_ANNOTATION = 'lazaret.dev/marks';
/** The key of the label, annotation and taint that another writer keeps setting, all three to the time of writing. */
export const RIVAL_KEY = 'chaos.example.com/rival';
export const RACK_LABEL = 'chaos.example.com/rack';

interface Change {
  /** etcd's revision, which orders changes to all kinds of object. */
  revision: number;
  /** When the watch delivered it, which after an outage is long after it happened. */
  seenAt: number;
  name: string;
}

export interface NodeChange extends Change {
  kind: 'node';
  cordoned: boolean;
  taints: Record<string, string>;
  labels: Record<string, string>;
  annotations: Record<string, string>;
}

export interface PodChange extends Change {
  kind: 'pod';
  node: string;
  /** A batch pod may run to its end. */
  batch: boolean;
  state: 'running' | 'terminating' | 'over';
}

export interface RepairChange extends Change {
  kind: 'repair';
  uid: string;
  node: string;
  /** The faults that the request says it is for. */
  faults: string[];
  /** The maintenance that it says it is for. */
  maintenance?: string;
  state: 'open' | 'succeeded' | 'failed' | 'deleted';
}

export type ClusterChange = NodeChange | PodChange | RepairChange;

/** A fault as its sender knows it. A time is missing if that never happened. */
export interface FaultRecord {
  id: string;
  node: string;
  /** What ends it: a reboot, a person once the node is cordoned, nothing but time, or the reboot of its incident's cause. */
  cure: 'reboot' | 'person' | 'time' | 'neighbour';
  /** It is a pattern's, and its times are those of the warning that completed the match. No sender clears it. */
  isPattern?: true;
  /** The id of the fault that causes its incident, which may be its own. */
  incident?: string;
  sentAt: number;
  acknowledgedAt?: number;
  clearSentAt?: number;
  clearAcknowledgedAt?: number;
}

/** A maintenance as its operator knows it. A time is missing if that never happened. */
export interface MaintenanceRecord {
  name: string;
  nodes: string[];
  maxParallel: number;
  sentAt: number;
  /** When the order to cancel was acknowledged. */
  cancelledAt?: number;
  /** When it was seen to be over, with no node under way. */
  endedAt?: number;
}

export interface Terms {
  maxQuarantined: number;
  maxDisrupting: number;
  maxDisruptingPerRack: number;
  maxRacksDisrupting: number;
  /** New nodes between two resets of the breaker. Its window is longer than the run. */
  breakerNodes: number;
  /** How long after a repair a fault that is still there earns another. */
  recoveryTimeoutMs: number;
  /** How long the repair of a related fault waits for the rest of its rack. */
  incidentWindowMs: number;
  /** How long after it was decided a write may still land. */
  lateWriteMs: number;
}

export interface Evidence {
  terms: Terms;
  /** Every version of every Node, Pod and RebootNode, from a watch. */
  changes: ClusterChange[];
  faults: FaultRecord[];
  maintenances: MaintenanceRecord[];
  /** When the last injected fault had ended. */
  calmAt: number;
  /** The ids of the events that got a 202, and of those that MongoDB holds at the end. */
  acknowledged: string[];
  stored: string[];
  /** When the operator first saw each trip of the breaker, which is before it was reset. */
  trips: number[];
  /** The workflows of nodes and maintenances that still run at the end. */
  openWorkflows: string[];
  /** Whether MongoDB has a note that it was restored. No storm restores it. */
  notedRestore: boolean;
}

export interface Violation {
  rule:
    | 'lost event'
    | 'duplicate repair'
    | 'unsafe repair'
    | 'unsafe release'
    | 'limit'
    | 'foreign mark'
    | 'harmed bystander'
    | 'unfinished maintenance'
    | 'stranded'
    | 'false restore';
  node?: string;
  text: string;
}
