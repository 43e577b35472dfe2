import type { Signature } from '../controls.js';
import type { Node } from '../kubernetes.js';
import type { Ledger } from '../ledger.js';
import { isMarked } from '../marks/record.js';
import { episodeRequests, lastRepair } from '../repair/episode-requests.js';
import { isInFlight } from '../repair/request.js';
import {
  EMPTY_STATE,
  isQueued,
  permitRequestFor,
  samePermit,
  type BreakerState,
  type Permit,
} from './breaker-state.js';
import { PERMIT_LIFETIME_MS } from './stops.js';

export type Claim = Pick<Ledger, 'node' | 'episode' | 'replaced'>;

export type BreakerCommand = Signature & ({ kind: 'trip' } | { kind: 'reset'; dismissHeld: boolean; tripAt?: number });

/**
 * Takes back the permits that these ledgers no longer claim, and leaves other nodes' alone.
 * A replaced machine keeps its disrupt permit for the cool-down.
 */
export function reclaim(state: BreakerState, claims: Claim[], cooldown: number, now: number): BreakerState {
  const byNode = new Map(claims.map((claim) => [claim.node, claim]));
  const permits = state.permits
    .map((permit) => {
      const claim = byNode.get(permit.node);
      if (!claim || permit.replacedAt !== undefined || samePermit(permit, permitRequestFor(claim, permit.gate)))
        return permit;
      const { replaced } = claim;
      const cools = replaced?.uid === permit.uid && permit.gate === 'disrupt' && !isQueued(permit);
      return cools ? { ...permit, replacedAt: replaced.at } : undefined;
    })
    .filter((permit): permit is Permit => permit !== undefined && now < (permit.replacedAt ?? Infinity) + cooldown);
  return { ...state, permits, window: dateByUse(state.window, permits, byNode, now) };
}

/** After an outage a permit may be used well after it was granted. The window counts the node from then. */
function dateByUse(
  window: BreakerState['window'],
  permits: Permit[],
  claims: Map<string, Claim>,
  now: number,
): BreakerState['window'] {
  const usedAt = new Map<string, number>();
  for (const { node, gate, grantedAt } of permits) {
    const episode = claims.get(node)?.episode;
    if (!episode || gate !== 'quarantine' || grantedAt === undefined) continue;
    usedAt.set(node, Math.min(episode.quarantinedAt ?? now, grantedAt + PERMIT_LIFETIME_MS));
  }
  if (window.every(({ node, at }) => (usedAt.get(node) ?? at) <= at)) return window;
  return window.map((entry) => ({ ...entry, at: Math.max(entry.at, usedAt.get(entry.node) ?? 0) }));
}

/** A reset that names a trip undoes only that one. */
export function obey(state: BreakerState, command: BreakerCommand): BreakerState {
  const { kind, by, at, reason } = command;
  const obeyed = { kind, by, at, reason };
  if (hasObeyed(state, command)) return state;
  if (command.kind === 'trip') return state.trip ? state : { ...state, trip: { by, at, reason }, obeyed };
  if (!state.trip || (command.tripAt ?? state.trip.at) !== state.trip.at) return state;
  return { ...state, trip: undefined, window: [], obeyed };
}

export function hasObeyed({ obeyed }: BreakerState, { kind, by, at }: BreakerCommand): boolean {
  return obeyed?.kind === kind && obeyed.by === by && obeyed.at === at;
}

export const RECORDS_MISSING = 'its records were missing while nodes were quarantined';

/** If nodes are marked, there was a state before, and what the window held cannot be known. */
export function initialState(fleet: Iterable<Node>, open: Ledger[], now: number): BreakerState {
  if (![...fleet].some(isMarked)) return EMPTY_STATE;
  const trip = { by: 'lazaret', at: now, reason: RECORDS_MISSING };
  // A node may still be down from a repair that has finished. One that is parked gives the permit back.
  const busy = open.filter((ledger) => episodeRequests(ledger).some(isInFlight) || lastRepair(ledger));
  return countAsDisrupting({ ...EMPTY_STATE, trip }, busy, now);
}

/** Writes down disrupt permits for work that is under way without one. No limit can refuse what has begun. */
export function countAsDisrupting(state: BreakerState, claims: Claim[], now: number): BreakerState {
  const requests = claims.flatMap((claim) => permitRequestFor(claim, 'disrupt') ?? []);
  const machines = new Set(requests.map(({ uid }) => uid));
  const others = state.permits.filter(({ gate, uid }) => gate !== 'disrupt' || !machines.has(uid));
  const granted = requests.map((request) => ({ ...request, askedAt: now, grantedAt: now, groups: [] }));
  return { ...state, permits: [...others, ...granted] };
}
