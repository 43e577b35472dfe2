import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import type { MaintenanceWindow } from '../../core/policy.js';
import { closedUntil } from '../../core/windows.js';

const QUARTER_HOUR = 15 * 60_000;
const DAYS = ['Sun', 'Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat'];

function window(day: string, startHour: number, endHour: number, timeZone = 'UTC', selector = ''): MaintenanceWindow {
  return { days: [DAYS.indexOf(day)], start: startHour * 60, end: endHour * 60, timeZone, selector };
}

/** The definition, with no arithmetic on offsets: read the local clock every quarter of an hour. */
function firstOpenByWatchingTheClock({ days, start, end, timeZone }: MaintenanceWindow, from: number): number {
  const clock = new Intl.DateTimeFormat('en-GB', { timeZone, weekday: 'short', hour: 'numeric', minute: 'numeric' });
  for (let time = from; ; time += QUARTER_HOUR) {
    const [weekday, hour, minute] = clock.format(time).split(/\W+/);
    const day = DAYS.indexOf(weekday);
    const minutes = Number(hour) * 60 + Number(minute);
    const sinceToday = days.includes(day) && minutes >= start && (minutes < end || end <= start);
    const sinceYesterday = days.includes((day + 6) % 7) && end <= start && minutes < end;
    if (sinceToday || sinceYesterday) return time;
  }
}

describe('closedUntil', () => {
  const berlin = 'Europe/Berlin';

  it.each<[string, MaintenanceWindow, string, string?]>([
    ['just before the start', window('Fri', 22, 6), '2026-01-02T21:59:59.999Z', '2026-01-02T22:00Z'],
    ['at the start', window('Fri', 22, 6), '2026-01-02T22:00Z'],
    ['after midnight', window('Sat', 22, 6), '2026-01-04T05:59Z'],
    ['at the end', window('Fri', 22, 6), '2026-01-03T06:00Z', '2026-01-09T22:00Z'],
    ['in a whole day', window('Fri', 0, 0), '2026-01-02T23:59Z'],
    ['before a skipped start', window('Sun', 2.5, 4, berlin), '2026-03-29T00:00Z', '2026-03-29T01:00Z'],
    ['before a skipped window', window('Sun', 2, 2.5, berlin), '2026-03-29T00:00Z', '2026-04-05T00:00Z'],
    ['in a repeated hour', window('Sun', 2, 2.5, berlin), '2026-10-25T00:45Z', '2026-10-25T01:00Z'],
  ])('%s', (_case, only, now, opening) => {
    expect(closedUntil([only], {}, Date.parse(now))).toBe(opening && Date.parse(opening));
  });

  it('notices a clock change that is undone five weeks later', () => {
    const mornings = [window('Mon', 9, 10, 'Africa/Casablanca')];
    const openings = ['02-02', '03-02', '03-30'].map((day) => closedUntil(mornings, {}, Date.parse(`2026-${day}`)));
    expect(openings.map((time) => new Date(time!).getUTCHours())).toEqual([8, 9, 8]);
  });

  it('takes the first of the windows that select the node', () => {
    const windows = [window('Fri', 5, 6, 'UTC', 'a'), window('Fri', 3, 4, 'UTC', 'b'), window('Fri', 0, 1, 'UTC', 'c')];
    const now = Date.parse('2026-01-02T00:00Z');
    expect(closedUntil(windows, { a: '', b: '' }, now)).toBe(Date.parse('2026-01-02T03:00Z'));
    expect(closedUntil(windows, { a: '', c: '' }, now)).toBeUndefined();
    expect(closedUntil(windows, undefined, now)).toBeUndefined();
  });

  it.each([
    [berlin, '2026-03-29T01:00Z'],
    ['America/New_York', '2026-11-01T06:00Z'],
    ['America/Santiago', '2026-09-06T04:00Z'],
    ['America/Havana', '2026-11-01T05:00Z'],
    ['Australia/Lord_Howe', '2026-04-04T15:00Z'],
    ['Africa/Casablanca', '2026-02-15T02:00Z'],
    ['Africa/Casablanca', '2026-03-22T02:00Z'],
    ['PST', '2026-03-08T10:00Z'],
    ['Asia/Beirut', '2026-10-24T21:00Z'],
    ['Asia/Kathmandu', '2026-01-01T00:00Z'],
    ['Pacific/Apia', '2011-12-30T10:00Z'],
  ])('agrees with the clock in %s around %s', (timeZone, change) => {
    const timeOfDay = fc.oneof(fc.nat(16), fc.nat(95)).map((quarters) => quarters * 15);
    const days = fc.subarray([0, 1, 2, 3, 4, 5, 6], { minLength: 1 });
    const quartersAway = fc.oneof(fc.integer({ min: -8, max: 8 }), fc.integer({ min: -300, max: 100 }));
    const property = fc.property(days, timeOfDay, timeOfDay, quartersAway, (days, start, end, quarters) => {
      const only = { days, start, end, timeZone, selector: '' };
      const now = Date.parse(change) + quarters * QUARTER_HOUR;
      expect(closedUntil([only], {}, now) ?? now).toBe(firstOpenByWatchingTheClock(only, now));
    });
    fc.assert(property, { seed: 1, numRuns: 200 });
  });
});
