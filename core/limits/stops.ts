import type { Controls } from '../controls.js';
import type { StringMap } from '../kubernetes.js';
import type { Policy } from '../policy.js';
import { refusalBy, type Refusal } from '../reasons/limits.js';
import { selects } from '../selector.js';
import { closedUntil } from '../windows.js';
import type { Permit, Trip } from './breaker-state.js';

/** A quarantine permit is counted in the window when it is granted, so it cannot be saved for later. */
export const PERMIT_LIFETIME_MS = 60_000;

export function isFresh(permit: Permit, now: number): boolean {
  return now - (permit.grantedAt ?? 0) < PERMIT_LIFETIME_MS;
}

export function tripRefusal(trip: Trip): Refusal {
  return refusalBy({ code: 'tripped', cause: trip.reason });
}

/** What stops evictions, deletions and repair requests on a node, whether or not it holds a permit. */
export function disruptionStopped(
  labels: StringMap | undefined,
  trip: Trip | undefined,
  controls: Controls,
  policy: Policy,
  now: number,
): Refusal | undefined {
  if (trip) return tripRefusal(trip);
  const pause = controls.pauses.find(({ selector }) => selects(selector, labels));
  if (pause) return refusalBy({ code: 'paused', name: pause.name, by: pause.by, cause: pause.reason });
  const until = closedUntil(policy.maintenanceWindows, labels, now);
  return until === undefined ? undefined : refusalBy({ code: 'window-closed', until });
}
