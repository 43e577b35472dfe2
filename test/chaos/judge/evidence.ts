// All that the judge knows. Nothing in this folder imports the product, or reads what the product says of itself.

/** The taint that the run's one rule set adds. */
export const FAULT_TAINT = 'chaos.example.com/faulty';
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
  state: 'open' | 'succeeded' | 'failed' | 'deleted';
}

export type ClusterChange = NodeChange | PodChange | RepairChange;

/** A fault as its sender knows it. A time is missing if that never happened. */
export interface FaultRecord {
  id: string;
  node: string;
  /** What ends it: a reboot, a person once the node is cordoned, or nothing but time. */
  cure: 'reboot' | 'person' | 'time';
  sentAt: number;
  acknowledgedAt?: number;
  clearSentAt?: number;
  clearAcknowledgedAt?: number;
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
  /** How long after it was decided a write may still land. */
  lateWriteMs: number;
}

export interface Evidence {
  terms: Terms;
  /** Every version of every Node, Pod and RebootNode, from a watch. */
  changes: ClusterChange[];
  faults: FaultRecord[];
  /** The ids of the events that got a 202, and of those that MongoDB holds at the end. */
  acknowledged: string[];
  stored: string[];
  /** When the operator first saw each trip of the breaker, which is before it was reset. */
  trips: number[];
  /** Nodes whose workflow still runs at the end. */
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
    | 'stranded'
    | 'false restore';
  node?: string;
  text: string;
}
