import type { HealthEvent } from '../event.js';
import { oncePerObject } from '../once-per-object.js';

const jsonLength = oncePerObject((part: object) => JSON.stringify(part).length);

/** About its characters as JSON. The faults of one event share its large parts, which are measured once. */
export const sizeOfEvent = oncePerObject(
  ({ entitiesImpacted, metadata, ...rest }: HealthEvent) =>
    JSON.stringify(rest).length + jsonLength(entitiesImpacted) + jsonLength(metadata),
);

/** What it can add to a ledger, where each error code is a fault with a copy of the event. */
export function sizeWhenFolded(event: HealthEvent): number {
  return sizeOfEvent(event) * Math.max(1, event.errorCode.length);
}
