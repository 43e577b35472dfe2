import { isControlPlane, isReady, type Node } from '../kubernetes.js';
import { isMarked } from '../marks/record.js';
import type { Budget, Limit } from '../policy.js';
import { selects } from '../selector.js';
import { plural } from '../text.js';
import type { Gate, Refusal, Ticket, Usage } from './books.js';

/** One value of a budget's topology key, and who uses its room. */
interface Group {
  budget: Budget;
  where: string;
  size: number;
  unhealthy: number;
  /** UIDs. */
  users: Record<Gate, Set<string>>;
}

const CONTROL_PLANE: Budget = { name: 'control plane', selector: '', maxDisrupting: { count: 1 } };

/** In a small group one or two sick nodes are a large share, and still no sign of a common cause. */
const SMALL_GROUP = 5;

/** The use of every budget at one moment. */
export class BudgetTally {
  private readonly groups = new Map<string, Group>();
  private readonly keysByUid = new Map<string, string[]>();

  constructor(budgets: Budget[], nodes: Iterable<Node>, faulty: Set<string>) {
    for (const node of nodes) {
      const { uid, name, labels } = node.metadata;
      const applying = budgets.filter(({ selector }) => selects(selector, labels));
      if (isControlPlane(node)) applying.push(CONTROL_PLANE);
      const keys = applying.map((budget) => {
        const where = budget.topologyKey ? `${budget.topologyKey}=${labels?.[budget.topologyKey] ?? ''}` : '';
        const key = `${budget === CONTROL_PLANE ? '' : budget.name}\n${where}`;
        const group = this.groups.get(key) ?? {
          budget,
          where,
          size: 0,
          unhealthy: 0,
          users: { quarantine: new Set(), disrupt: new Set() },
        };
        this.groups.set(key, group);
        group.size++;
        if (faulty.has(name) || !isReady(node)) group.unhealthy++;
        if (isMarked(node)) group.users.quarantine.add(uid);
        return key;
      });
      this.keysByUid.set(uid, keys);
    }
  }

  groupsOf(ticket: Ticket): string[] {
    return this.keysByUid.get(ticket.uid) ?? ticket.groups;
  }

  take(ticket: Ticket): void {
    for (const key of this.groupsOf(ticket)) this.groups.get(key)?.users[ticket.gate].add(ticket.uid);
  }

  refusalFor(ticket: Ticket): Refusal | undefined {
    for (const key of this.groupsOf(ticket)) {
      const group = this.groups.get(key);
      const refusal = group && refuse(group, ticket);
      if (refusal) return refusal;
    }
    return undefined;
  }

  /** Every budget, and of one with a topology key each group that is in use. */
  usage(): Usage[] {
    return [...this.groups.values()].flatMap((group) =>
      usageOf(group).filter(({ used }) => used > 0 || group.where === ''),
    );
  }
}

function refuse(group: Group, { gate, uid }: Ticket): Refusal | undefined {
  const { budget, where, users } = group;
  const name = budget === CONTROL_PLANE ? 'the control-plane guard' : `budget ${budget.name}`;
  const place = where && ` in ${where}`;
  for (const { bound, used, allowed } of usageOf(group)) {
    const limit = `${name}${place} ${bound}`;
    if (gate === 'disrupt' && bound === 'unhealthy' && group.size > SMALL_GROUP && used > allowed) {
      const why = `more than ${plural(allowed, 'node')} of ${group.size}${place} are unhealthy (${name}), so the cause may not be the node`;
      return { limit, why, remedy: 'look for a common cause, silence a monitor that is wrong, or raise maxUnhealthy' };
    }
    const applies = bound === (gate === 'quarantine' ? 'quarantined' : 'disrupting');
    if (applies && used >= allowed && !users[gate].has(uid)) {
      const why = `${name} allows ${plural(allowed, 'node')} ${bound}${place} at a time`;
      return { limit, why, remedy: 'it clears as other nodes finish; lazaret breaker status shows its use' };
    }
  }
  return undefined;
}

function usageOf({ budget, where, size, unhealthy, users }: Group): Usage[] {
  const row = (bound: Usage['bound'], limit: Limit | undefined, used: number): Usage[] =>
    limit ? [{ name: budget.name, group: where, bound, used, allowed: nodesAllowed(limit, size) }] : [];
  return [
    ...row('unhealthy', budget.maxUnhealthy, unhealthy),
    ...row('quarantined', budget.maxQuarantined, users.quarantine.size),
    ...row('disrupting', budget.maxDisrupting, users.disrupt.size),
  ];
}

export function nodesAllowed(limit: Limit, size: number): number {
  // The small margin keeps a product such as 7.000000000000001 from rounding up to 8.
  return 'count' in limit ? limit.count : Math.max(0, Math.ceil((limit.percent * size) / 100 - 1e-9));
}
