/** Why a fault counts for one system and not for the other. Each answer is checked against the node's own events. */
import { isRecordOnly } from '../../core/event.js';
import type { Counted } from '../../core/faults/findings.js';
import { failsOnLabel } from '../../core/marks/pool.js';
import type { Finding } from './causes.js';
import type { Setting } from './difference.js';
import type { Shadow } from './shadow.js';
import { isHalted, type Reported } from './their-quarantine.js';

/** The faults of this event, among those given. */
export function faultsFrom({ event }: Reported, counted: Counted[], shadow: Shadow): Counted[] {
  const ids = event ? shadow.idsOfFaultsIn(event) : [];
  return counted.filter(({ fault }) => ids.includes(fault.id));
}

/** For a fault that they hold the node for, and that does not count for Lazaret. */
export function whyOnlyTheirs(theirs: Reported, shadow: Shadow): Finding {
  const { event, sent, missedClear } = theirs;
  if (!event) return 'unreadable';
  if (isRecordOnly(event)) return 'skip-override';
  if (shadow.isOptedOut) return 'opt-out';
  const ruleSets = shadow.ruleSetsFor(event);
  const isForced = event.quarantineOverrides?.force;
  if (!isForced && ruleSets.length === 0)
    return sent && shadow.ruleSetsFor(sent).length > 0 ? 'overrides' : 'rule-sets';
  if (shadow.isSilenced(event)) return 'silence';

  const { faults, counting } = shadow.inArrivalOrder();
  if (faultsFrom(theirs, counting, shadow).length > 0) {
    return event.generatedTimestamp < shadow.ledger.floor ? 'older-than-node' : 'event-order';
  }
  const ids = shadow.idsOfFaultsIn(event);
  if (faults.some(({ id }) => ids.includes(id))) {
    return !isForced && ruleSets.every((ruleSet) => ruleSet.for > 0) ? 'rule-waits' : 'one-report';
  }
  if (missedClear) return missedClear.cause;
  return ids.some((id) => shadow.repaired.has(id)) ? 'cleared-by-repair' : 'partial-clear';
}

/** For a fault that counts for Lazaret, and that they do not hold the node for. */
export function whyOnlyOurs({ fault }: Counted, shadow: Shadow, setting: Setting): Finding {
  const asArrived = shadow.inArrivalOrder().counting.find((counted) => counted.fault.id === fault.id);
  if (!asArrived) return 'event-order';
  const origin = shadow.originOf(asArrived);
  if (!origin) return undefined;
  if (origin.status) {
    if (origin.endedUnreadably) return 'unreadable';
    return origin.keys.entities.length > 1 && origin.unnamed.size === 0 ? 'entity-types' : undefined;
  }
  if (origin.event && failsOnLabel(origin.event)) return 'force-label';
  if (origin.sent && !shadow.mayCount(origin.sent)) return 'overrides';
  if (origin.wasOptedOut) return 'opt-out';
  return isHalted(origin, setting) ? 'breaker' : undefined;
}
