import type { Budget, Limit } from '../policy.js';
import { refusalBy, SETTING_OF, type Refusal } from '../reasons/limits.js';
import { compareText } from '../text.js';
import { utilization, type Permit, type Usage } from './breaker-state.js';
import { CONTROL_PLANE, type Census, type Group, type Member } from './census.js';
import type { Gate } from './gates.js';

type Bound = keyof typeof SETTING_OF;

const BOUNDS = Object.keys(SETTING_OF) as Bound[];
const BOUND_AT: Record<Gate, Bound> = { quarantine: 'quarantined', disrupt: 'disrupting' };

/** In a small group one or two sick nodes are a large share, and still no sign of a common cause. */
const SMALL_GROUP = 5;
const GROUPS_SHOWN = 20;

const CONTROL_PLANE_DOWN = refusalBy({ code: 'control-plane-down' });

/** The use of every budget during one walk along the queue. */
export class BudgetTally {
  private readonly used = new Map<Group, Record<Bound, number>>();
  private readonly refusals = new Map<Group, Partial<Record<Bound, Refusal>>>();

  constructor(
    private readonly census: Census,
    faulty: Iterable<string>,
  ) {
    for (const name of faulty) {
      const member = census.members.get(name);
      if (member?.ready) for (const group of member.groups) this.useOf(group).unhealthy++;
    }
  }

  take(permit: Permit): void {
    this.count(permit);
    const member = this.census.members.get(permit.node);
    if (!permit.planned || member?.node.metadata.uid !== permit.uid) return;
    this.count({ ...permit, gate: 'quarantine' });
    // A node that is down for planned work is not unhealthy.
    if (!member.ready) for (const group of member.groups) this.useOf(group).unhealthy--;
  }

  private count({ node, uid, gate, groups }: Permit): void {
    const member = this.census.members.get(node);
    const present = member?.node.metadata.uid === uid;
    if (present && isCounted(member, gate)) return;
    for (const group of present ? member.groups : groups.map((key) => this.census.groups.get(key))) {
      if (group) this.useOf(group)[BOUND_AT[gate]]++;
    }
  }

  /** It has to leave `spare` places free. */
  refusalFor(member: Member, gate: Gate, spare = 0): Refusal | undefined {
    // A node that asks is unmarked. The cache may not know yet, and its old place may not have been within the limit.
    const own = Number(isCounted(member, gate));
    const bound = BOUND_AT[gate];
    for (const group of member.groups) {
      const used = this.useOf(group);
      const suspicious = group.size > SMALL_GROUP && used.unhealthy > allowedIn(group, 'unhealthy');
      if (gate === 'disrupt' && suspicious) return this.refusal(group, 'unhealthy');
      if (used[bound] - own + spare >= allowedIn(group, bound)) return this.refusal(group, bound);
      // A failed repair gives its permit back, but its node may have stayed down, and the next would cost the quorum.
      if (gate === 'disrupt' && group.budget === CONTROL_PLANE && member.ready && group.notReady > 0) {
        return CONTROL_PLANE_DOWN;
      }
    }
    return undefined;
  }

  /** For each limit the fullest groups that are in use, or else one that is not. */
  usage(budgets: Budget[]): Usage[] {
    const groups = [...this.census.groups.values()];
    return [...budgets, CONTROL_PLANE].flatMap((budget) =>
      BOUNDS.filter((bound) => budget[SETTING_OF[bound]]).flatMap((bound) => {
        const own = groups.filter((group) => group.budget === budget);
        const inUse = own.filter((group) => this.useOf(group)[bound] > 0);
        const rows = (inUse.length > 0 ? inUse : own).map((group): Usage => {
          const used = this.useOf(group)[bound];
          return { name: budget.name, group: group.where, bound, used, allowed: allowedIn(group, bound) };
        });
        rows.sort((a, b) => utilization(b) - utilization(a) || compareText(a.group, b.group));
        return rows.slice(0, inUse.length > 0 ? GROUPS_SHOWN : 1);
      }),
    );
  }

  private useOf(group: Group): Record<Bound, number> {
    let used = this.used.get(group);
    if (!used) this.used.set(group, (used = { unhealthy: group.notReady, quarantined: group.marked, disrupting: 0 }));
    return used;
  }

  /** A whole queue shares one. */
  private refusal(group: Group, bound: Bound): Refusal {
    let known = this.refusals.get(group);
    if (!known) this.refusals.set(group, (known = {}));
    return (known[bound] ??= explain(group, bound));
  }
}

/** A marked node counts as quarantined with or without a permit, since forced events and holds need none. */
function isCounted(member: Member, gate: Gate): boolean {
  return gate === 'quarantine' && member.marked;
}

function allowedIn({ budget, size }: Group, bound: Bound): number {
  const limit = budget[SETTING_OF[bound]];
  return limit ? nodesAllowed(limit, size) : Infinity;
}

function explain(group: Group, bound: Bound): Refusal {
  const { where, size } = group;
  const budget = group.budget === CONTROL_PLANE ? undefined : group.budget.name;
  return refusalBy({ code: 'budget', budget, where, bound, allowed: allowedIn(group, bound), size });
}

export function nodesAllowed(limit: Limit, size: number): number {
  // The small margin keeps a product such as 7.000000000000001 from rounding up to 8.
  return 'count' in limit ? limit.count : Math.max(0, Math.ceil((limit.percent * size) / 100 - 1e-9));
}
