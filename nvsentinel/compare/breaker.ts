/** Finds where Lazaret's breaker would have tripped, with the fleet as large as it is now. */
import type { Node } from '../../core/kubernetes.js';
import type { BreakerState } from '../../core/limits/breaker-state.js';
import { Census } from '../../core/limits/census.js';
import { SlidingWindows } from '../../core/limits/window.js';
import type { Difference, Setting } from './difference.js';

/** A time at which Lazaret would have asked its breaker for a node. */
export interface Admission extends Pick<Difference, 'node' | 'at' | 'fault' | 'eventId'> {
  isTheirsToo: boolean;
}

export interface Trips {
  /** For each trip, the first node that they went on to quarantine. */
  differences: Difference[];
  lastAt?: number;
}

/** A person is taken to reset it once its window has passed. */
export function findTrips(admissions: Admission[], fleet: ReadonlyMap<string, Node>, { policy }: Setting): Trips {
  const { breaker } = policy;
  const census = Census.of(fleet, policy);
  const trips: Trips = { differences: [] };
  let window: BreakerState['window'] = [];
  let isNoted = false;
  for (const { node, at, fault, eventId, isTheirsToo } of admissions.toSorted((a, b) => a.at - b.at)) {
    const member = census.members.get(node);
    if (!member) continue;
    if (at >= (trips.lastAt ?? -Infinity) + breaker.duration) {
      const windows = new SlidingWindows(breaker, window, census, at);
      const isOneTooMany = windows.reasonToTrip(member) !== undefined;
      windows.admit(member);
      window = isOneTooMany ? [] : windows.entries();
      if (!isOneTooMany) continue;
      [trips.lastAt, isNoted] = [at, false];
    }
    if (isNoted || !isTheirsToo) continue;
    isNoted = true;
    const sides = { nvsentinel: 'quarantine', lazaret: 'trip the breaker' };
    trips.differences.push({
      node,
      at,
      decision: 'quarantine',
      ...sides,
      fault,
      eventId,
      stands: false,
      causes: ['breaker'],
    });
  }
  return trips;
}
