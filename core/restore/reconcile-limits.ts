/** Brings the breaker's state, the pauses and the silences of a restored database in line with the cluster. */
import { activeSilences, type Controls, type Restore, type Stops } from '../controls.js';
import type { Node } from '../kubernetes.js';
import type { Ledger } from '../ledger.js';
import { EMPTY_STATE, type BreakerState } from '../limits/breaker-state.js';
import { countAsDisrupting, RECORDS_MISSING } from '../limits/upkeep.js';
import { recordOn } from '../marks/record.js';
import type { Policy } from '../policy.js';
import { episodeRequests } from '../repair/episode-requests.js';
import { isInFlight } from '../repair/request.js';
import { selects } from '../selector.js';
import { millisecondsOf } from '../stamp.js';

/** What was set after the copy. What has been lifted since stays on, for a person to lift again. */
export function lostStops({ stops }: Restore, state: BreakerState | undefined, controls: Controls, now: number): Stops {
  const { pauses, silences } = controls;
  return {
    trip: ownTrip(state) ? undefined : stops?.trip,
    pauses: (stops?.pauses ?? []).filter((lost) => !pauses.some(({ name, at }) => name === lost.name && at >= lost.at)),
    silences: (stops ? activeSilences(stops, now) : []).filter((lost) => !silences.some(({ id }) => id === lost.id)),
  };
}

export function withStops(controls: Controls, { pauses, silences }: Stops): Controls {
  const others = controls.pauses.filter(({ name }) => !pauses.some((pause) => pause.name === name));
  return { ...controls, pauses: [...others, ...pauses], silences: [...controls.silences, ...silences] };
}

export function mayBeDisrupted(ledger: Ledger): boolean {
  const { isFollowed, mayLandUntil } = ledger.episode?.restored ?? {};
  return !!isFollowed || mayLandUntil !== undefined || episodeRequests(ledger).some(isInFlight);
}

/** The disrupt permits are given anew, and the window gains the marked nodes. Those that still want a permit ask again. */
export function recount(
  state: BreakerState = EMPTY_STATE,
  found: { ledgers: Ledger[]; nodes: Node[]; stops: Stops },
  { breaker }: Policy,
  now: number,
): BreakerState {
  const counted = new Map(state.window.map(({ node, at }) => [node, at]));
  const entries = found.nodes.flatMap((node) => {
    const { name, labels } = node.metadata;
    const at = Math.min(now, millisecondsOf(recordOn(node)?.through ?? ''));
    const counts = breaker.enabled && at > (counted.get(name) ?? 0);
    return counts ? [{ node: name, selected: selects(breaker.nodeSelector, labels), at }] : [];
  });
  const permits = state.permits.filter(({ gate, replacedAt }) => gate !== 'disrupt' || replacedAt !== undefined);
  const trip = ownTrip(state) ?? found.stops.trip;
  const earlier = state.window.filter(({ node }) => !entries.some((entry) => entry.node === node));
  const cleared = { ...state, trip, permits, window: [...earlier, ...entries] };
  return countAsDisrupting(cleared, found.ledgers.filter(mayBeDisrupted), now);
}

/** The trip that an empty database causes has no more reason once the state is counted anew. */
function ownTrip(state: BreakerState | undefined): BreakerState['trip'] {
  return state?.trip?.reason === RECORDS_MISSING ? undefined : state?.trip;
}
