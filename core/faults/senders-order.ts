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

/**
 * An event that arrives this much nearer to its stamp than a reading did is from a clock that has been set since. The
 * reading must not mask it.
 */
const MAX_LEAD_RATIO = 20;
/** For each check, the latest by the sender's clock. Within a batch, the journal has kept the order already. */
const KEPT_READINGS = 64;
const ELBOW_ROOM_NANOS = 1_000_000;

export class SendersOrder {
  private readonly byCheck = new Map<string, (Reading & { lead: number })[]>();

  constructor({ clears, faults }: Ledger) {
    for (const { check, sentAs, at } of clears) this.note(check, sentAs, at);
    for (const fault of faults) {
      for (const { event } of variantsOf(fault)) this.note(fault.check, event.sentAs, event.generatedTimestamp);
    }
  }

  place(event: HealthEvent): HealthEvent {
    if (!event.sentAs && this.byCheck.size === 0) return event;
    const { generatedTimestamp: at, sentAs = at, receivedAt = at } = event;
    const check = checkOf(event);
    // One that comes late enough is no longer ahead, and has kept its stamp.
    const offset = event.sentAs ? nanosBetween(at, sentAs) : nanosBetween(at, receivedAt);
    const sameClock = (this.byCheck.get(check) ?? []).filter(({ lead }) => lead < MAX_LEAD_RATIO * offset);
    const generatedTimestamp = placeAmong(sameClock, { sentAs, at });
    if (!event.sentAs && generatedTimestamp >= at) return event;
    this.note(check, sentAs, generatedTimestamp);
    return { ...event, sentAs, generatedTimestamp };
  }

  private note(check: string, sentAs: Stamp | undefined, at: Stamp): void {
    if (!sentAs) return;
    const readings = this.byCheck.get(check) ?? [];
    const place = readings.findLastIndex((reading) => reading.sentAs <= sentAs) + 1;
    readings.splice(place, 0, { sentAs, at, lead: nanosBetween(at, sentAs) });
    this.byCheck.set(check, readings.slice(-KEPT_READINGS));
  }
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
