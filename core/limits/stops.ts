import { resumeCommand, type Controls } from '../controls.js';
import type { StringMap } from '../kubernetes.js';
import type { Policy } from '../policy.js';
import { selects } from '../selector.js';
import { timeText } from '../status.js';
import { closedUntil } from '../windows.js';
import type { Refusal, Permit, Trip } from './breaker-state.js';

/** A quarantine permit is counted in the window when it is granted, so it cannot be saved for later. */
export const PERMIT_LIFETIME_MS = 60_000;

export function isFresh(permit: Permit, now: number): boolean {
  return now - (permit.grantedAt ?? 0) < PERMIT_LIFETIME_MS;
}

export function tripRefusal(trip: Trip): Refusal {
  return { limit: 'breaker', why: `the breaker is tripped (${trip.reason})`, remedy: 'lazaret breaker reset' };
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
  if (pause) {
    const why = `the pause ${pause.name} is on (${pause.by}: ${pause.reason})`;
    return { limit: `pause ${pause.name}`, why, remedy: resumeCommand(pause.name) };
  }
  const opensAt = closedUntil(policy.maintenanceWindows, labels, now);
  if (opensAt === undefined) return undefined;
  const why = `the maintenance window is closed until ${timeText(opensAt)}`;
  return { limit: 'maintenance window', why, remedy: 'wait, or change maintenanceWindows' };
}
