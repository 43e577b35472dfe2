import type { StringMap } from './kubernetes.js';
import type { MaintenanceWindow } from './policy.js';
import { selects } from './selector.js';

const MINUTE = 60_000;
const DAY = 24 * 60 * MINUTE;
const WEEK = 7 * DAY;
/** 1 January 1970 was a Thursday. */
const FIRST_SUNDAY = 3 * DAY;

/** A time zone's distance from UTC, which holds at least until the given time. */
interface Offset {
  offset: number;
  until: number;
}

const MAX_REMEMBERED_DAYS = 4096;
const offsetsByZoneAndDay = new Map<string, [Offset, Offset]>();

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
    const { offset, until } = offsetAt(window.timeZone, time);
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

/** Asking Intl is slow, so it is asked once for each zone and UTC day. */
function offsetAt(timeZone: string, time: number): Offset {
  const dayStart = time - modulo(time, DAY);
  const key = `${timeZone} ${dayStart}`;
  let offsets = offsetsByZoneAndDay.get(key);
  if (!offsets) {
    offsets = offsetsOfDay(timeZone, dayStart);
    if (offsetsByZoneAndDay.size >= MAX_REMEMBERED_DAYS) offsetsByZoneAndDay.clear();
    offsetsByZoneAndDay.set(key, offsets);
  }
  const [early, late] = offsets;
  return time < early.until ? early : late;
}

/** The offsets before and after the day's clock change, which is found by bisection. No zone has two in a day. */
function offsetsOfDay(timeZone: string, dayStart: number): [Offset, Offset] {
  const format = new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' });
  const early = readOffset(format, dayStart);
  const late = readOffset(format, dayStart + DAY);
  let before = dayStart;
  let after = dayStart + DAY;
  while (early !== late && after - before > 1) {
    const middle = Math.floor((before + after) / 2);
    if (readOffset(format, middle) === early) before = middle;
    else after = middle;
  }
  return [
    { offset: early, until: after },
    { offset: late, until: dayStart + DAY },
  ];
}

function readOffset(format: Intl.DateTimeFormat, time: number): number {
  const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d\d):(\d\d)/.exec(format.format(time)) ?? [];
  return (sign === '-' ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * MINUTE;
}

function modulo(value: number, divisor: number): number {
  return ((value % divisor) + divisor) % divisor;
}
