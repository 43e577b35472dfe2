import type { Signature } from '../controls.js';
import type { Node } from '../kubernetes.js';
import type { Ledger } from '../ledger.js';
import { isMarked } from '../marks/record.js';
import { episodeOrders, isInFlight, lastRepair } from '../repair/request.js';
import { EMPTY_BOOKS, isWaiting, requestFor, sameRequest, type Books, type Ticket } from './breaker-state.js';
import { PERMIT_LIFETIME_MS } from './gates.js';

export type Claim = Pick<Ledger, 'node' | 'episode' | 'replaced'>;

export type BreakerCommand = Signature & ({ kind: 'trip' } | { kind: 'reset'; dismissHeld: boolean; tripAt?: number });

/**
 * Takes back the tickets that these ledgers no longer claim, and leaves other nodes' alone.
 * A replaced machine keeps its disrupt permit for the cool-down.
 */
export function reclaim(books: Books, claims: Claim[], cooldown: number, now: number): Books {
  const byNode = new Map(claims.map((claim) => [claim.node, claim]));
  const tickets = books.tickets
    .map((ticket) => {
      const claim = byNode.get(ticket.node);
      if (!claim || ticket.replacedAt !== undefined || sameRequest(ticket, requestFor(claim, ticket.gate)))
        return ticket;
      const { replaced } = claim;
      const cools = replaced?.uid === ticket.uid && ticket.gate === 'disrupt' && !isWaiting(ticket);
      return cools ? { ...ticket, replacedAt: replaced.at } : undefined;
    })
    .filter((ticket): ticket is Ticket => ticket !== undefined && now < (ticket.replacedAt ?? Infinity) + cooldown);
  return { ...books, tickets, window: dateByUse(books.window, tickets, byNode, now) };
}

/** After an outage a permit may be used well after it was granted. The window counts the node from then. */
function dateByUse(
  window: Books['window'],
  tickets: Ticket[],
  claims: Map<string, Claim>,
  now: number,
): Books['window'] {
  const usedAt = new Map<string, number>();
  for (const { node, gate, grantedAt } of tickets) {
    const episode = claims.get(node)?.episode;
    if (!episode || gate !== 'quarantine' || grantedAt === undefined) continue;
    usedAt.set(node, Math.min(episode.quarantinedAt ?? now, grantedAt + PERMIT_LIFETIME_MS));
  }
  if (window.every(({ node, at }) => (usedAt.get(node) ?? at) <= at)) return window;
  return window.map((entry) => ({ ...entry, at: Math.max(entry.at, usedAt.get(entry.node) ?? 0) }));
}

/** A reset that names a trip undoes only that one. */
export function obey(books: Books, command: BreakerCommand): Books {
  const { by, at, reason } = command;
  if (command.kind === 'trip') return { ...books, trip: books.trip ?? { by, at, reason } };
  if (!books.trip || (command.tripAt ?? books.trip.at) !== books.trip.at) return books;
  return { ...books, trip: undefined, window: [] };
}

/** New books. If nodes are marked, there were books before, and what the window held cannot be known. */
export function openBooks(fleet: Iterable<Node>, open: Ledger[], now: number): Books {
  if (![...fleet].some(isMarked)) return EMPTY_BOOKS;
  const trip = { by: 'lazaret', at: now, reason: 'its records were missing while nodes were quarantined' };
  // A node may still be down from a repair that has finished. One that is parked gives the permit back.
  const busy = open.filter((ledger) => episodeOrders(ledger).some(isInFlight) || lastRepair(ledger));
  return countAsDisrupting({ ...EMPTY_BOOKS, trip }, busy, now);
}

/** Writes down disrupt permits for work that is under way without one. No limit can refuse what has begun. */
export function countAsDisrupting(books: Books, claims: Claim[], now: number): Books {
  const requests = claims.flatMap((claim) => requestFor(claim, 'disrupt') ?? []);
  const machines = new Set(requests.map(({ uid }) => uid));
  const others = books.tickets.filter(({ gate, uid }) => gate !== 'disrupt' || !machines.has(uid));
  const permits = requests.map((request) => ({ ...request, askedAt: now, grantedAt: now, groups: [] }));
  return { ...books, tickets: [...others, ...permits] };
}
