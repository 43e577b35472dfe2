import type { Budget } from '../policy.js';
import { refusalBy, type Refusal } from '../reasons/limits.js';
import type { Permit, Usage } from './breaker-state.js';
import { nodesAllowed } from './budgets.js';
import { isGroupOf, type Census, type Member } from './census.js';

/** Whose turn it is under one budget. Groups go by their keys. */
interface Turns {
  budget: Budget;
  allowed: number;
  /** Those that had a permit before this walk. */
  begun: Set<string>;
  /** Those, and the ones that room has been given to since. */
  open: Set<string>;
  /** The open ones, and those of the nodes that were refused a turn further up the queue. */
  claimed: Set<string>;
  full: Refusal;
  owed: Refusal;
}

/**
 * `maxGroupsDisrupting` during one walk along the queue.
 *
 * When a group's turn begins, all of its waiting nodes may go. A later one joins only if no node ahead of it waits for
 * another group's turn, so every turn ends. The first such node waits for nothing but permits that are in use.
 */
export class GroupTurns {
  private readonly turns = new Map<Budget, Turns>();

  constructor(census: Census, budgets: Budget[], granted: Permit[]) {
    for (const budget of budgets) {
      if (!budget.maxGroupsDisrupting) continue;
      const groups = [...census.groups.values()].filter((group) => group.budget === budget);
      const allowed = nodesAllowed(budget.maxGroupsDisrupting, groups.length);
      const keys = granted.flatMap((permit) => (permit.gate === 'disrupt' ? groupsOf(permit, census) : []));
      const begun = new Set(keys.filter((key) => isGroupOf(budget, key)));
      const terms = { budget: budget.name, topologyKey: budget.topologyKey ?? '', allowed };
      const full = refusalBy({ code: 'groups', ...terms, owed: false });
      const owed = refusalBy({ code: 'groups', ...terms, owed: true });
      this.turns.set(budget, { budget, allowed, begun, open: new Set(begun), claimed: new Set(begun), full, owed });
    }
  }

  /** Takes a turn for a node that every other limit lets pass, or else claims the next for it. */
  ask(permit: Permit, member: Member): Refusal | undefined {
    const needed = member.groups.flatMap(({ budget, key }) => {
      const turns = this.turns.get(budget);
      return turns ? { turns, key } : [];
    });
    // A node that can never go must keep nobody waiting.
    const barred = needed.find(({ turns }) => turns.allowed === 0);
    if (barred) return barred.turns.full;

    const refusal = needed.map(({ turns, key }) => refusalFor(permit, key, turns)).find(Boolean);
    for (const { turns, key } of needed) {
      turns.claimed.add(key);
      if (!refusal) turns.open.add(key);
    }
    return refusal;
  }

  usage(): Usage[] {
    return [...this.turns.values()].map(({ budget: { name, topologyKey = '' }, open, allowed }) => {
      return { name, group: topologyKey, bound: 'groups-disrupting', used: open.size, allowed };
    });
  }
}

function refusalFor(permit: Permit, key: string, turns: Turns): Refusal | undefined {
  const { allowed, begun, open, claimed } = turns;
  if (sizeWith(open, key) > allowed) return turns.full;
  const fromTheStart = open.has(key) && (!begun.has(key) || permit.calledAt !== undefined);
  return fromTheStart || sizeWith(claimed, key) <= allowed ? undefined : turns.owed;
}

function sizeWith(keys: Set<string>, key: string): number {
  return keys.size + Number(!keys.has(key));
}

/** A machine that has gone still counts where it stood. */
function groupsOf({ node, uid, groups }: Permit, census: Census): string[] {
  const member = census.members.get(node);
  return member?.node.metadata.uid === uid ? member.groups.map(({ key }) => key) : groups;
}
