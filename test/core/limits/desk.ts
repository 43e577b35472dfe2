import type { Controls } from '../../../core/controls.js';
import type { Node, StringMap } from '../../../core/kubernetes.js';
import { EMPTY_STATE, type BreakerState, type PermitRequest } from '../../../core/limits/breaker-state.js';
import type { Gate } from '../../../core/limits/gates.js';
import { judge, type FleetSnapshot } from '../../../core/limits/judge.js';
import { nodesToWake } from '../../../core/limits/queue.js';
import { obey, reclaim, type Claim } from '../../../core/limits/upkeep.js';
import { RECORD_ANNOTATION } from '../../../core/marks/record.js';
import type { Policy } from '../../../core/policy.js';
import { gpuNode, NOW, policyOf } from '../support.js';

export interface Shape {
  labels?: StringMap;
  ready?: boolean;
  marked?: boolean;
}

export function names(count: number, from = 0): string[] {
  return Array.from({ length: count }, (_, index) => `n${from + index}`);
}

/** A lower number has waited longer. */
export function request(node: string, gate: Gate, fields: Partial<PermitRequest> = {}): PermitRequest {
  return { node, uid: `uid-${node}`, gate, episode: 1, round: 0, since: Number(node.slice(1)), ...fields };
}

/** The breaker's books and a fleet of n0, n1 and so on, with no servers. */
export class Desk implements FleetSnapshot {
  readonly nodes = new Map<string, Node>();
  readonly shapes = new Map<string, Shape>();
  readonly faulty = new Set<string>();
  controls: Controls = { pauses: [], silences: [] };
  policy: Policy;
  now = NOW;
  blind = false;
  state: BreakerState = EMPTY_STATE;
  /** Who the last turn woke. */
  woken: string[] = [];

  constructor(settings: object, size: number, shapeOf: (index: number) => Shape = () => ({})) {
    this.policy = policyOf(settings);
    names(size).forEach((name, index) => this.reshape(name, shapeOf(index)));
  }

  get fleet() {
    return this.blind ? undefined : this.nodes;
  }

  reshape(name: string, change: Shape) {
    const shape = { ready: true, ...this.shapes.get(name), ...change };
    const conditions = [{ type: 'Ready', status: shape.ready ? 'True' : 'Unknown' }];
    const annotations = shape.marked ? { [RECORD_ANNOTATION]: '' } : undefined;
    this.shapes.set(name, shape);
    this.nodes.set(name, gpuNode({ name, labels: shape.labels, conditions, annotations }));
  }

  turn(requests: PermitRequest[] = []) {
    const before = this.state;
    this.state = judge(before, requests, this);
    this.woken = nodesToWake(before, this.state, requests);
  }

  /** Returns those that then have the permit. */
  ask(gate: Gate, ...nodes: string[]) {
    this.turn(nodes.map((node) => request(node, gate)));
    return nodes.filter((node) => this.ticket(node, gate)?.grantedAt !== undefined);
  }

  ticket(node: string, gate: Gate) {
    return this.state.permits.find((permit) => permit.node === node && permit.gate === gate);
  }

  /** Ends the node's episode. */
  finish(node: string, replaced?: Claim['replaced']) {
    this.state = reclaim(this.state, [{ node, replaced }], this.policy.remediation.replacementCooldown, this.now);
    this.turn();
  }

  command(kind: 'trip' | 'reset') {
    this.state = obey(this.state, { kind, by: 'alice', at: ++this.now, reason: 'drill', dismissHeld: false });
    this.turn();
  }
}
