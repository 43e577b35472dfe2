import { compareText } from '../text.js';
import { GATES, sameRequest, type Books, type Gate, type PermitRequest, type Refusal, type Ticket } from './breaker-state.js';

/** Only the front of a line hears of each move. The rest would cost a workflow task each, every time. */
export const FRONT_OF_LINE = 10;

/** A called node that is busy with something else must not keep the room from those behind it. */
export const CALL_LIFETIME_MS = 60_000;

/** The books are one MongoDB document, which holds 16 MB. */
export const MAX_TICKETS_PER_GATE = 10_000;

/** The tickets of one turn. One that has no news stays the same object, so that it is neither stored nor told again. */
export class Line {
  readonly permits: Ticket[] = [];
  /** Oldest first. */
  readonly waiting: Ticket[] = [];
  private readonly asking = new Set<Ticket>();
  private readonly lengths = perGate<number>();

  /** A request for a later episode or round replaces the machine's last ticket. A late one is ignored. */
  constructor(
    existing: Ticket[],
    requests: PermitRequest[],
    private readonly now: number,
  ) {
    const tickets = byMachine(existing);
    for (const request of requests) {
      const atGate = tickets[request.gate];
      const known = atGate.get(request.uid);
      const late = known && (known.episode - request.episode || known.round - request.round) > 0;
      if (late || (!known && atGate.size >= MAX_TICKETS_PER_GATE)) continue;
      const ticket = { ...(known && sameRequest(known, request) ? known : { ...request, groups: [] }), askedAt: now };
      atGate.set(request.uid, ticket);
      this.asking.add(ticket);
    }
    for (const gate of GATES) {
      for (const ticket of tickets[gate].values()) {
        if (ticket.grantedAt !== undefined) this.permits.push(ticket);
        else if (this.isAsking(ticket) || now - (ticket.calledAt ?? now) < CALL_LIFETIME_MS) this.waiting.push(ticket);
      }
    }
    this.waiting.sort(oldestFirst);
  }

  isAsking(ticket: Ticket): boolean {
    return this.asking.has(ticket);
  }

  hold(ticket: Ticket, refusal: Refusal): Ticket {
    const lengths = this.lengths[ticket.gate];
    const place = (lengths.get(refusal.limit) ?? 0) + 1;
    lengths.set(refusal.limit, place);
    const unnoticed = ticket.place === place || Math.min(place, ticket.place ?? 0) > FRONT_OF_LINE;
    const same = unnoticed && ticket.refusal?.why === refusal.why && ticket.calledAt === undefined;
    return same && !this.isAsking(ticket) ? ticket : { ...ticket, refusal, place, calledAt: undefined };
  }

  call(ticket: Ticket): Ticket {
    return ticket.calledAt === undefined ? { ...ticket, calledAt: this.now } : ticket;
  }

  grant(ticket: Ticket, groups: string[]): Ticket {
    return { ...ticket, grantedAt: this.now, groups, refusal: undefined, place: undefined, calledAt: undefined };
  }
}

/** The nodes that have news, other than those who asked and get it as their answer. Oldest first. */
export function nodesToWake(before: Books, after: Books, requests: PermitRequest[]): string[] {
  const current = byMachine(after.tickets);
  const asked = byMachine(requests);
  const tripped = !before.trip && after.trip !== undefined;
  const hasNews = (was: Ticket): boolean => {
    const ticket = current[was.gate].get(was.uid);
    if (was.grantedAt !== undefined) return tripped && was.gate === 'disrupt' && was.replacedAt === undefined;
    // If it was not called, the request may be a late one, whose answer no workflow hears.
    if (asked[was.gate].has(was.uid)) return ticket?.grantedAt !== undefined && was.calledAt === undefined;
    if (ticket === was) return false;
    if (!ticket) return was.calledAt !== undefined;
    if (ticket.calledAt !== undefined) return was.calledAt === undefined;
    return ticket.refusal?.limit !== was.refusal?.limit || (ticket.place ?? 0) <= FRONT_OF_LINE;
  };
  const woken = before.tickets.filter(hasNews).sort(oldestFirst);
  return [...new Set(woken.map((ticket) => ticket.node))];
}

export function byMachine<T extends PermitRequest>(items: T[]): Record<Gate, Map<string, T>> {
  const index = perGate<T>();
  for (const item of items) index[item.gate].set(item.uid, item);
  return index;
}

function perGate<T>(): Record<Gate, Map<string, T>> {
  return { quarantine: new Map(), disrupt: new Map() };
}

function oldestFirst(a: Ticket, b: Ticket): number {
  return a.since - b.since || compareText(a.node, b.node);
}
