import type { Controls, Restore } from '../controls.js';
import { OWN_AGENTS } from '../event.js';
import { lastSeen, type Fault } from '../ledger.js';
import { stampAt } from '../stamp.js';

/** The restore for which Lazaret stands still, if there is one. */
export function unreconciled({ restore }: Pick<Controls, 'restore'>): Restore | undefined {
  return restore?.reconciled ? undefined : restore;
}

/** Whether its clear may be among what was lost. A Node condition is read from the Node each time. */
export function isDoubtful(fault: Fault, { lostUntil }: Restore): boolean {
  const isOnNode = fault.event.agent === OWN_AGENTS.conditions && !fault.lasted;
  return !isOnNode && lastSeen(fault) <= stampAt(lostUntil);
}
