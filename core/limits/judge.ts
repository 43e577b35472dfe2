import type { Controls } from '../controls.js';
import type { Node } from '../kubernetes.js';
import type { Policy } from '../policy.js';
import type { Books, PermitRequest, Refusal, Ticket } from './breaker-state.js';
import { BudgetTally } from './budgets.js';
import { Census, type Member } from './census.js';
import { disruptionStopped, tripRefusal } from './gates.js';
import { Line } from './queue.js';
import { SlidingWindow } from './window.js';

export interface World {
  /** By name. Undefined while the node cache is unsynced or stale. A Node that changes is a new object. */
  fleet: ReadonlyMap<string, Node> | undefined;
  faulty: Set<string>;
  controls: Controls;
  policy: Policy;
  now: number;
}

export const NO_FLEET: Refusal = {
  limit: 'fleet',
  why: 'the node cache is empty, unsynced or stale, so no limit can be worked out',
  remedy: "check the workers' connection to the Kubernetes API",
};
const UNKNOWN_NODE: Refusal = { ...NO_FLEET, why: 'the node cache does not have this node' };
const NOT_YOUR_TURN: Refusal = { limit: 'breaker', why: 'nodes that have waited longer go first', remedy: 'wait' };

/** Watches often break and recover within moments, which is not worth waking every node in line. */
const BRIEFLY_BLIND_MS = 5000;

/**
 * Answers requests. The whole line is walked oldest first: room that a waiting node could use is kept for it,
 * but a permit goes only to a node that is asking now, and so is known to still want it.
 */
export function judge(books: Books, requests: PermitRequest[], world: World): Books {
  const { fleet, controls, policy, now } = world;
  const line = new Line(books.tickets, requests, now);
  if (!fleet?.size) return refuseAll(books, line, now);

  const census = Census.of(fleet, policy);
  const budgets = new BudgetTally(census, world.faulty);
  const window = new SlidingWindow(policy.breaker, books.window, census, now);
  let { trip } = books;
  for (const permit of line.permits) budgets.take(permit);

  const refuseQuarantine = (member: Member, asking: boolean): Refusal | undefined => {
    const refusal = trip ? tripRefusal(trip) : budgets.refusalFor(member, 'quarantine');
    if (refusal) return refusal;
    if (!asking || !window.isFullFor(member)) return window.isReservedAgainst(member) ? NOT_YOUR_TURN : undefined;
    trip = { by: 'lazaret', at: now, reason: window.reasonToTrip(member) };
    return tripRefusal(trip);
  };
  const refuseDisruption = (member: Member): Refusal | undefined =>
    disruptionStopped(member.node.metadata.labels, trip, controls, policy, now) ??
    budgets.refusalFor(member, 'disrupt');

  const answer = (ticket: Ticket): Ticket => {
    const member = census.members.get(ticket.node);
    if (member?.node.metadata.uid !== ticket.uid) return line.hold(ticket, UNKNOWN_NODE);
    const asking = line.isAsking(ticket);
    const refusal = ticket.gate === 'quarantine' ? refuseQuarantine(member, asking) : refuseDisruption(member);
    if (refusal) return line.hold(ticket, refusal);

    budgets.take(ticket);
    if (ticket.gate === 'quarantine') window[asking ? 'admit' : 'reserve'](member);
    if (!asking) return line.call(ticket);
    const groups = member.groups.map(({ key }) => key);
    return line.grant(ticket, groups);
  };

  const tickets = [...line.permits, ...line.waiting.map(answer)];
  return { trip, window: window.entries(), tickets, usage: [...window.usage(), ...budgets.usage(policy.budgets)] };
}

function refuseAll(books: Books, line: Line, now: number): Books {
  const { trip, blindSince = now } = books;
  const refusal = trip ? tripRefusal(trip) : NO_FLEET;
  const answered = line.waiting.map((ticket) => {
    const held = line.hold(ticket, refusal);
    return line.isAsking(ticket) || now - blindSince >= BRIEFLY_BLIND_MS ? held : ticket;
  });
  return { ...books, blindSince, tickets: [...line.permits, ...answered] };
}
