import type { Controls } from '../../../core/controls.js';
import type { Node, StringMap } from '../../../core/kubernetes.js';
import { EMPTY_BOOKS, type Books, type Gate, type PermitRequest } from '../../../core/limits/breaker-state.js';
import { judge, type World } from '../../../core/limits/judge.js';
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
export class Desk implements World {
  readonly nodes = new Map<string, Node>();
  readonly shapes = new Map<string, Shape>();
  readonly faulty = new Set<string>();
  controls: Controls = { pauses: [], silences: [] };
  policy: Policy;
  now = NOW;
  blind = false;
  books: Books = EMPTY_BOOKS;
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
    const before = this.books;
    this.books = judge(before, requests, this);
    this.woken = nodesToWake(before, this.books, requests);
  }

  /** Returns those that then have the permit. */
  ask(gate: Gate, ...nodes: string[]) {
    this.turn(nodes.map((node) => request(node, gate)));
    return nodes.filter((node) => this.ticket(node, gate)?.grantedAt !== undefined);
  }

  ticket(node: string, gate: Gate) {
    return this.books.tickets.find((ticket) => ticket.node === node && ticket.gate === gate);
  }

  /** Ends the node's episode. */
  finish(node: string, replaced?: Claim['replaced']) {
    this.books = reclaim(this.books, [{ node, replaced }], this.policy.remediation.replacementCooldown, this.now);
    this.turn();
  }

  order(kind: 'trip' | 'reset') {
    this.books = obey(this.books, { kind, by: 'alice', at: this.now, reason: 'drill', dismissHeld: false });
    this.turn();
  }
}
