import { isControlPlane, isReady, type Node } from '../kubernetes.js';
import { isMarked } from '../marks/record.js';
import type { Budget, Policy } from '../policy.js';
import { selects } from '../selector.js';

/** The nodes of one budget that have the same value of its topology key. */
export interface Group {
  key: string;
  budget: Budget;
  /** As a label selector; '' for a budget with no topology key. */
  where: string;
  size: number;
  notReady: number;
  marked: number;
}

export interface Member {
  node: Node;
  groups: Group[];
  /** Whether the breaker's selector selects it. */
  selected: boolean;
  ready: boolean;
  marked: boolean;
}

export const CONTROL_PLANE: Budget = { name: 'control plane', selector: '', maxDisrupting: { count: 1 } };

const latest = new WeakMap<object, Census>();

/** The fleet, counted by the groups that limits apply to. */
export class Census {
  readonly members = new Map<string, Member>();
  readonly groups = new Map<string, Group>();
  selected = 0;

  private constructor(private readonly policy: Policy) {}

  /** Given the same map again, it counts only the Nodes that have been replaced, added or removed since. */
  static of(fleet: ReadonlyMap<string, Node>, policy: Policy): Census {
    const known = latest.get(fleet);
    const census = known?.policy === policy ? known : new Census(policy);
    latest.set(fleet, census);
    fleet.forEach((node, name) => {
      if (census.members.get(name)?.node !== node) census.replace(name, node);
    });
    if (census.members.size > fleet.size) {
      for (const name of census.members.keys()) if (!fleet.has(name)) census.replace(name, undefined);
    }
    return census;
  }

  private replace(name: string, node: Node | undefined): void {
    const before = this.members.get(name);
    const after = node && this.classify(node);
    if (after) {
      this.members.set(name, after);
      this.count(after, 1);
    } else {
      this.members.delete(name);
    }
    if (before) this.count(before, -1);
  }

  private classify(node: Node): Member {
    const { labels } = node.metadata;
    const budgets = this.policy.budgets.filter(({ selector }) => selects(selector, labels));
    return {
      node,
      groups: [...budgets, ...(isControlPlane(node) ? [CONTROL_PLANE] : [])].map((one) => this.groupFor(one, node)),
      selected: selects(this.policy.breaker.nodeSelector, labels),
      ready: isReady(node),
      marked: isMarked(node),
    };
  }

  private groupFor(budget: Budget, node: Node): Group {
    const where = placeOf(node, budget.topologyKey);
    const key = `${budget === CONTROL_PLANE ? '' : budget.name}\n${where}`;
    const group = this.groups.get(key) ?? { key, budget, where, size: 0, notReady: 0, marked: 0 };
    this.groups.set(key, group);
    return group;
  }

  private count({ groups, selected, ready, marked }: Member, step: 1 | -1): void {
    if (selected) this.selected += step;
    for (const group of groups) {
      group.size += step;
      if (!ready) group.notReady += step;
      if (marked) group.marked += step;
      if (group.size === 0) this.groups.delete(group.key);
    }
  }
}

export function isGroupOf({ name }: Budget, key: string): boolean {
  return key.startsWith(`${name}\n`);
}

/** Nodes that lack the label form one group, so that a missing label is no way round a budget. */
function placeOf({ metadata: { labels = {} } }: Node, topologyKey: string | undefined): string {
  if (!topologyKey) return '';
  return Object.hasOwn(labels, topologyKey) ? `${topologyKey}=${labels[topologyKey]}` : `!${topologyKey}`;
}
