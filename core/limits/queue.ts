import type { Refusal } from '../reasons/limits.js';
import { compareText } from '../text.js';
import { isQueued, samePermit, type BreakerState, type Permit, type PermitRequest } from './breaker-state.js';
import { GATES, type Gate } from './gates.js';

/** Only the front of a queue hears of each move. The rest would cost a workflow task each, every time. */
export const FRONT_OF_QUEUE = 10;

/** A called node that is busy with something else must not keep the room from those behind it. */
export const CALL_LIFETIME_MS = 60_000;

/** The breaker's state is one MongoDB document, which holds 16 MB. */
export const MAX_PERMITS_PER_GATE = 10_000;

/** The permits of one turn. One that does not change stays the same object, so that it is neither stored nor told again. */
export class PermitQueue {
  readonly granted: Permit[] = [];
  /** Oldest first, and faulty nodes before planned work. */
  readonly waiting: Permit[] = [];
  private readonly asking = new Set<Permit>();
  private readonly lengths = new Map<string, number>();

  /** A request for a later episode or round replaces the machine's last permit. A late one is ignored. */
  constructor(
    existing: Permit[],
    requests: PermitRequest[],
    private readonly now: number,
  ) {
    const permits = byMachine(existing);
    for (const request of requests) {
      const atGate = permits[request.gate];
      const known = atGate.get(request.uid);
      const late = known && (known.episode - request.episode || known.round - request.round) > 0;
      if (late || (!known && atGate.size >= MAX_PERMITS_PER_GATE)) continue;
      const { planned, ...kept } = known && samePermit(known, request) ? known : { ...request, groups: [] };
      const permit = { ...kept, ...(request.planned && { planned: request.planned }), askedAt: now };
      atGate.set(request.uid, permit);
      this.asking.add(permit);
    }
    for (const gate of GATES) {
      for (const permit of permits[gate].values()) {
        if (permit.grantedAt !== undefined) this.granted.push(permit);
        else if (this.isAsking(permit) || now - (permit.calledAt ?? now) < CALL_LIFETIME_MS) this.waiting.push(permit);
      }
    }
    this.waiting.sort(oldestFirst);
  }

  isAsking(permit: Permit): boolean {
    return this.asking.has(permit);
  }

  hold(permit: Permit, refusal: Refusal): Permit {
    const place = nextPlace(this.lengths, refusal);
    const unnoticed = permit.place === place || Math.min(place, permit.place ?? 0) > FRONT_OF_QUEUE;
    const same = unnoticed && permit.refusal?.why === refusal.why && permit.calledAt === undefined;
    return same && !this.isAsking(permit) ? permit : { ...permit, refusal, place, calledAt: undefined };
  }

  call(permit: Permit): Permit {
    return permit.calledAt === undefined ? { ...permit, calledAt: this.now } : permit;
  }

  grant(permit: Permit, groups: string[]): Permit {
    return { ...permit, grantedAt: this.now, groups, refusal: undefined, place: undefined, calledAt: undefined };
  }
}

/** Each waiting node's place right now. The one that it was last told can be out of date, and so be another's too. */
export function placesIn({ permits }: BreakerState): Map<string, number> {
  const lengths = new Map<string, number>();
  const waiting = permits.filter(isQueued).sort(oldestFirst);
  return new Map(waiting.flatMap(({ node, refusal }) => (refusal ? [[node, nextPlace(lengths, refusal)]] : [])));
}

/** A limit has one line, also where it stops both gates. */
function nextPlace(lengths: Map<string, number>, { limit }: Refusal): number {
  const place = (lengths.get(limit) ?? 0) + 1;
  lengths.set(limit, place);
  return place;
}

/** The nodes that are affected, other than those who asked and get it as their answer. Oldest first. */
export function nodesToWake(before: BreakerState, after: BreakerState, requests: PermitRequest[]): string[] {
  const current = byMachine(after.permits);
  const asked = byMachine(requests);
  const tripped = !before.trip && after.trip !== undefined;
  const isAffected = (was: Permit): boolean => {
    const permit = current[was.gate].get(was.uid);
    if (was.grantedAt !== undefined) return tripped && was.gate === 'disrupt' && was.replacedAt === undefined;
    // If it was not called, the request may be a late one, whose answer no workflow hears.
    if (asked[was.gate].has(was.uid)) return permit?.grantedAt !== undefined && was.calledAt === undefined;
    if (permit === was) return false;
    if (!permit) return was.calledAt !== undefined;
    if (permit.calledAt !== undefined) return was.calledAt === undefined;
    return permit.refusal?.limit !== was.refusal?.limit || (permit.place ?? 0) <= FRONT_OF_QUEUE;
  };
  const woken = before.permits.filter(isAffected).sort(oldestFirst);
  return [...new Set(woken.map((permit) => permit.node))];
}

export function byMachine<T extends PermitRequest>(items: T[]): Record<Gate, Map<string, T>> {
  const index = perGate<T>();
  for (const item of items) index[item.gate].set(item.uid, item);
  return index;
}

function perGate<T>(): Record<Gate, Map<string, T>> {
  return { quarantine: new Map(), disrupt: new Map() };
}

function oldestFirst(a: Permit, b: Permit): number {
  return Number(a.planned ?? false) - Number(b.planned ?? false) || a.since - b.since || compareText(a.node, b.node);
}
