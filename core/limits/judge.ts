import type { Controls } from '../controls.js';
import type { Node } from '../kubernetes.js';
import type { Policy } from '../policy.js';
import { compareText } from '../text.js';
import { sameRequest, type Books, type PermitRequest, type Refusal, type Ticket } from './books.js';
import { BudgetTally } from './budgets.js';
import { disruptionStopped, tripRefusal } from './gates.js';
import { SlidingWindow } from './window.js';

export interface World {
  /** By name. Undefined while the node cache is unsynced or stale. */
  fleet: ReadonlyMap<string, Node> | undefined;
  faulty: Set<string>;
  controls: Controls;
  policy: Policy;
  now: number;
}

const NO_FLEET: Refusal = {
  limit: 'fleet',
  why: 'the node cache is empty, unsynced or stale, so no limit can be worked out',
  remedy: "check the workers' connection to the Kubernetes API",
};
const UNKNOWN_NODE: Refusal = { ...NO_FLEET, why: 'the node cache does not have this node yet' };
const NOT_YOUR_TURN: Refusal = { limit: 'breaker', why: 'nodes that have waited longer go first', remedy: 'wait' };

/**
 * Answers requests. The whole line is walked oldest first: room that a waiting node could use is kept for it,
 * but a permit goes only to a node that is asking now, and so is known to still want it.
 */
export function judge(books: Books, requests: PermitRequest[], world: World): Books {
  const { controls, policy, now } = world;
  const fleet = world.fleet?.size ? world.fleet : undefined;
  const nodes = [...(fleet?.values() ?? [])];
  const { tickets, asking } = enrol(books.tickets, requests, now);
  const budgets = new BudgetTally(policy.budgets, nodes, world.faulty);
  const window = new SlidingWindow(policy.breaker, books.window, nodes, now);
  let { trip } = books;

  const permits = tickets.filter((ticket) => ticket.grantedAt !== undefined);
  const line = tickets.filter((ticket) => ticket.grantedAt === undefined).sort(oldestFirst);
  for (const permit of permits) budgets.take(permit);

  const lengths = new Map<string, number>();
  const hold = (ticket: Ticket, refusal: Refusal): Ticket => {
    const key = `${ticket.gate} ${refusal.limit}`;
    lengths.set(key, (lengths.get(key) ?? 0) + 1);
    return { ...ticket, refusal, place: lengths.get(key), called: undefined };
  };

  const answer = (ticket: Ticket): Ticket => {
    const node = fleet?.get(ticket.node);
    if (node?.metadata.uid !== ticket.uid) return hold(ticket, fleet ? UNKNOWN_NODE : NO_FLEET);
    const windowed = ticket.gate === 'quarantine';
    const stopped = windowed
      ? trip && tripRefusal(trip)
      : disruptionStopped(node.metadata.labels, trip, controls, policy, now);
    const refusal = stopped ?? budgets.refusalFor(ticket);
    if (refusal) return hold(ticket, refusal);

    const room = windowed ? window.roomFor(node) : 'free';
    if (room === 'reserved') return hold(ticket, NOT_YOUR_TURN);
    if (room === 'full' && asking.has(ticket)) {
      trip = { by: 'lazaret', at: now, reason: window.reasonToTrip(node) };
      return hold(ticket, tripRefusal(trip));
    }
    budgets.take(ticket);
    if (windowed) window[asking.has(ticket) ? 'admit' : 'reserve'](node);
    if (!asking.has(ticket)) return { ...ticket, called: true };
    return {
      ...ticket,
      grantedAt: now,
      groups: budgets.groupsOf(ticket),
      refusal: undefined,
      place: undefined,
      called: undefined,
    };
  };

  const answered = line.map(answer);
  const usage = fleet ? [...window.usage(), ...budgets.usage()] : books.usage;
  return { trip, window: window.entries(), tickets: [...permits, ...answered], usage };
}

/** Only the front of a line hears of each move. The rest would cost a workflow task each, every time. */
const FRONT_OF_LINE = 10;

/** The nodes that have news, other than those who asked and get it as their answer. Oldest first. */
export function nodesToWake(before: Books, after: Books, requests: PermitRequest[]): string[] {
  const key = ({ uid, gate }: PermitRequest): string => `${uid} ${gate}`;
  const earlier = new Map(before.tickets.map((ticket) => [key(ticket), ticket]));
  const asked = new Set(requests.map(key));
  const hasNews = (ticket: Ticket): boolean => {
    const was = earlier.get(key(ticket));
    if (!was || asked.has(key(ticket)) || ticket.grantedAt !== undefined) return false;
    const movedUp = ticket.place !== was.place && (ticket.place ?? 0) <= FRONT_OF_LINE;
    return ticket.called ? !was.called : !!was.called || movedUp || ticket.refusal?.limit !== was.refusal?.limit;
  };
  const stopped = (ticket: Ticket): boolean => !before.trip && !!after.trip && ticket.gate === 'disrupt';
  const woken = after.tickets.filter((ticket) => hasNews(ticket) || stopped(ticket));
  return [...new Set(woken.sort(oldestFirst).map((ticket) => ticket.node))];
}

/** Gives each request a ticket. One for a later episode or round replaces the machine's last; a late one is ignored. */
function enrol(existing: Ticket[], requests: PermitRequest[], now: number): { tickets: Ticket[]; asking: Set<Ticket> } {
  const tickets = new Map(existing.map((ticket) => [`${ticket.uid} ${ticket.gate}`, ticket]));
  const asking = new Set<Ticket>();
  for (const request of requests) {
    const key = `${request.uid} ${request.gate}`;
    const known = tickets.get(key);
    if (known && (known.episode - request.episode || known.round - request.round) > 0) continue;
    const ticket = { ...(known && sameRequest(known, request) ? known : { ...request, groups: [] }), askedAt: now };
    tickets.set(key, ticket);
    asking.add(ticket);
  }
  return { tickets: [...tickets.values()], asking };
}

function oldestFirst(a: Ticket, b: Ticket): number {
  return a.since - b.since || compareText(a.node, b.node);
}
