/** The order in which a maintenance takes its nodes. */
import { reasonToLeave } from '../drain/pods.js';
import { isReady, type Node, type Pod } from '../kubernetes.js';
import type { Budget, Policy } from '../policy.js';
import { selects } from '../selector.js';
import { compareText } from '../text.js';
import type { Member } from './maintenance.js';

/** A node that is down goes last, since it would tell nothing of the action. */
const LOAD = { idle: 0, busy: 1, down: 2 };

export interface Candidate {
  node: Node;
  /** Those that a drain would have to move. */
  pods: number;
}

export function isWork(pod: Pod, policy: Policy): boolean {
  return !reasonToLeave(pod, policy.drain, '');
}

export function loadOf({ node, pods }: Candidate): number {
  if (!isReady(node)) return LOAD.down;
  return pods > 0 ? LOAD.busy : LOAD.idle;
}

export function compareMembers(a: Member, b: Member): number {
  return Number(a.deferred) - Number(b.deferred) || a.place - b.place || a.load - b.load || a.order - b.order;
}

/**
 * Where a budget counts racks, one rack is finished before the next, and the least busy goes first. Where one counts
 * the nodes of each rack, the racks take turns, so that those that are handed over together can run together.
 */
export function lineUp(candidates: Candidate[], policy: Policy, now: number): Member[] {
  const sorted = candidates.toSorted(
    (a, b) => a.pods - b.pods || compareText(a.node.metadata.name, b.node.metadata.name),
  );
  const placeOf = groupUnder(policy.budgets.filter((budget) => budget.maxGroupsDisrupting));
  const laneOf = groupUnder(policy.budgets.filter((budget) => budget.maxDisrupting));

  const podsByPlace = new Map<string, number>();
  for (const one of sorted) podsByPlace.set(placeOf(one), (podsByPlace.get(placeOf(one)) ?? 0) + one.pods);
  const places = [...podsByPlace].sort(([a, aPods], [b, bPods]) => aPods - bPods || compareText(a, b));
  const ranks = new Map(places.map(([place], rank) => [place, rank]));

  const lanes = new Map<string, number>();
  const members = sorted.map((candidate, index): Member => {
    const turn = lanes.get(laneOf(candidate)) ?? 0;
    lanes.set(laneOf(candidate), turn + 1);
    const { name, uid } = candidate.node.metadata;
    const position = {
      place: ranks.get(placeOf(candidate)) ?? 0,
      load: loadOf(candidate),
      order: turn * sorted.length + index,
    };
    return { node: name, uid, state: 'waiting', deferred: false, lookedAt: now, ...position };
  });
  return members.sort(compareMembers);
}

function groupUnder(budgets: Budget[]): (candidate: Candidate) => string {
  return ({
    node: {
      metadata: { labels },
    },
  }) =>
    budgets
      .map(({ selector, topologyKey }) => (topologyKey && selects(selector, labels) ? labels?.[topologyKey] : ''))
      .join('\n');
}
