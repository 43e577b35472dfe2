import {
  FAULT_TAINT,
  MARKS_ANNOTATION,
  RIVAL_KEY,
  type ClusterChange,
  type NodeChange,
  type PodChange,
  type RepairChange,
} from './evidence.js';

export interface Repair extends RepairChange {
  /** The earliest time at which it can have ended. */
  endedAfter?: number;
  /** The nodes that were out when it was requested. */
  beside: string[];
  /** When its node was taken out for planned work, if that is why it was out. A fault that came since shares the repair. */
  plannedAt?: number;
}

/** The cluster as it was at one revision. */
export class Cluster {
  readonly nodes = new Map<string, NodeChange>();
  readonly firstVersions = new Map<string, NodeChange>();
  readonly pods = new Map<string, PodChange>();
  readonly repairs = new Map<string, Repair>();
  /** Those that were taken out for a fault. The breaker does not count planned work. */
  readonly everQuarantined = new Set<string>();
  /** The rival's writes carry the time at which they were sent, so every later revision came after that. */
  notBefore = 0;
  private readonly plannedAt = new Map<string, number | undefined>();

  apply(change: ClusterChange) {
    if (change.kind === 'pod') this.pods.set(change.name, change);
    if (change.kind === 'repair') {
      const earlier = this.repairs.get(change.uid);
      if (earlier && earlier.state !== 'open') return;
      const beside = earlier?.beside ?? [...this.nodes.values()].filter(isQuarantined).map(({ name }) => name);
      this.repairs.set(change.uid, {
        ...change,
        beside,
        plannedAt: earlier ? earlier.plannedAt : this.plannedAt.get(change.node),
        endedAfter: change.state === 'open' ? undefined : this.notBefore,
      });
    }
    if (change.kind === 'node') {
      const isTakenOut = isQuarantined(change) && !isQuarantined(this.nodes.get(change.name));
      this.nodes.set(change.name, change);
      if (!this.firstVersions.has(change.name)) this.firstVersions.set(change.name, change);
      if (isTakenOut) this.plannedAt.set(change.name, isTainted(change) ? undefined : change.seenAt);
      if (isTakenOut && isTainted(change)) this.everQuarantined.add(change.name);
      this.notBefore = Math.max(this.notBefore, Number(change.annotations[RIVAL_KEY] ?? 0));
    }
  }

  repairsOf(node: string) {
    return [...this.repairs.values()].filter((repair) => repair.node === node);
  }

  openRepairs() {
    return [...this.repairs.values()].filter(({ state }) => state === 'open');
  }
}

export function isTainted(node: NodeChange | undefined) {
  return node !== undefined && FAULT_TAINT in node.taints;
}

/** For a fault, or for planned work. */
export function isQuarantined(node: NodeChange | undefined) {
  return isTainted(node) || MARKS_ANNOTATION in (node?.annotations ?? {});
}
