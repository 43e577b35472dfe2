import { Temporal } from 'temporal-polyfill';
import type { StringMap } from './kubernetes.js';
import type { MaintenanceWindow } from './policy.js';
import { selects } from './selector.js';

const MINUTE = 60_000;
const DAY = 24 * 60 * MINUTE;
const WEEK = 7 * DAY;
/** 1 January 1970 was a Thursday. */
const FIRST_SUNDAY = 3 * DAY;

/** A span of time in which a zone keeps its distance from UTC. */
interface Period {
  offset: number;
  from: number;
  until: number;
}

const REMEMBERED_PERIODS = 8;
const periodsByZone = new Map<string, Period[]>();

/**
 * When the node's next window opens; undefined if one is open or none selects the node.
 * A window is open whenever the local clock shows a time inside it, however daylight saving moves that clock.
 */
export function closedUntil(
  windows: MaintenanceWindow[],
  labels: StringMap | undefined,
  now: number,
): number | undefined {
  const openings = windows
    .filter((window) => window.days.length > 0 && selects(window.selector, labels))
    .map((window) => firstOpenTime(window, now));
  const first = Math.min(...openings);
  return openings.length > 0 && first > now ? first : undefined;
}

function firstOpenTime(window: MaintenanceWindow, from: number): number {
  for (let time = from; ;) {
    const { offset, until } = periodAt(window.timeZone, time);
    const opening = time + waitOnSteadyClock(window, time + offset);
    if (opening < until) return opening;
    time = until;
  }
}

function waitOnSteadyClock({ days, start, end }: MaintenanceWindow, localTime: number): number {
  const length = modulo((end - start) * MINUTE, DAY) || DAY;
  const waits = days.map((day) => {
    const sinceOpening = modulo(localTime - (FIRST_SUNDAY + day * DAY + start * MINUTE), WEEK);
    return sinceOpening < length ? 0 : WEEK - sinceOpening;
  });
  return Math.min(...waits);
}

/** Finding the next clock change takes milliseconds, and this is asked for each queued node. */
function periodAt(timeZone: string, time: number): Period {
  const known = periodsByZone.get(timeZone) ?? [];
  let period = known.find(({ from, until }) => from <= time && time < until);
  if (!period) {
    period = periodFrom(timeZone, time);
    periodsByZone.set(timeZone, [period, ...known].slice(0, REMEMBERED_PERIODS));
  }
  return period;
}

function periodFrom(name: string, time: number): Period {
  // The config accepts all that Intl does, and Temporal lacks aliases such as PST.
  const { timeZone } = new Intl.DateTimeFormat('en-US', { timeZone: name }).resolvedOptions();
  const from = Math.floor(time);
  const local = Temporal.Instant.fromEpochMilliseconds(from).toZonedDateTimeISO(timeZone);
  const until = local.getTimeZoneTransition('next')?.epochMilliseconds ?? Infinity;
  return { offset: local.offsetNanoseconds / 1e6, from, until };
}

function modulo(value: number, divisor: number): number {
  return ((value % divisor) + divisor) % divisor;
}
