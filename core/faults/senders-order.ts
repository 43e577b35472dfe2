/**
 * A stamp in the future is replaced by the time of arrival, which alone would let an older event that comes late
 * outrank a newer one. So such events are put back in their sender's order.
 */
import type { HealthEvent } from '../event.js';
import type { Ledger } from '../ledger.js';
import { earliest, latest, nanosBetween, shifted, type Stamp } from '../stamp.js';
import { checkOf } from './matching.js';
import { variantsOf } from './variants.js';

/** A time by the sender's clock, and what it has been taken for. */
interface Reading {
  sentAs: Stamp;
  at: Stamp;
}

/** A reading that much further ahead is from before the clock was set, and must not mask what is reported now. */
const MAX_LEAD_RATIO = 20;
const ELBOW_ROOM_NANOS = 1_000_000;

export function inSendersOrder(ledger: Ledger, events: HealthEvent[]): HealthEvent[] {
  if (!events.some(({ sentAs }) => sentAs)) return events;
  const byCheck = new Map<string, (Reading & { lead: number })[]>();
  const note = (check: string, sentAs: Stamp | undefined, at: Stamp): void => {
    if (!sentAs) return;
    const readings = byCheck.get(check) ?? [];
    readings.push({ sentAs, at, lead: nanosBetween(at, sentAs) });
    byCheck.set(check, readings);
  };
  for (const { check, sentAs, at } of ledger.clears) note(check, sentAs, at);
  for (const fault of ledger.faults) {
    for (const { event } of variantsOf(fault)) note(fault.check, event.sentAs, event.generatedTimestamp);
  }

  return events.map((event) => {
    const { sentAs, generatedTimestamp: at } = event;
    if (!sentAs) return event;
    const check = checkOf(event);
    const maxLead = MAX_LEAD_RATIO * nanosBetween(at, sentAs);
    const sameClock = (byCheck.get(check) ?? []).filter(({ lead }) => lead <= maxLead);
    const generatedTimestamp = placeAmong(sameClock, { sentAs, at });
    note(check, sentAs, generatedTimestamp);
    return { ...event, generatedTimestamp };
  });
}

/** As near to its own time as their order allows. */
function placeAmong(readings: Reading[], { sentAs, at }: Reading): Stamp {
  const twin = readings.find((reading) => reading.sentAs === sentAs);
  if (twin) return twin.at;
  const after = latest(readings.filter((reading) => reading.sentAs < sentAs).map((reading) => reading.at));
  const before = earliest(readings.filter((reading) => reading.sentAs > sentAs).map((reading) => reading.at));
  if (before && at >= before) return halfway(latest([after, shifted(before, -ELBOW_ROOM_NANOS)]), before);
  return at > after ? at : halfway(after, earliest([shifted(after, ELBOW_ROOM_NANOS), ...(before ? [before] : [])]));
}

function halfway(from: Stamp, to: Stamp): Stamp {
  return shifted(from, Math.floor(nanosBetween(from, to) / 2));
}
