import { describe, expect, it } from 'vitest';
import type { IncomingEvent } from '../../../core/event.js';
import { EventKeys } from '../../../platform/store/event-keys.js';
import { at, fault, NOW } from '../../core/support.js';

const unstamped = (fields: Partial<IncomingEvent> = {}) => ({ ...fault(), generatedTimestamp: undefined, ...fields });
const nanosAfterNow = (nanos: number) => `${at(0).slice(0, 20)}${String(nanos).padStart(9, '0')}Z`;

describe('the stamp of an event', () => {
  const stamps = (events: IncomingEvent[], now = NOW, receipts = new EventKeys()) =>
    [...receipts.issue(events, undefined, new Date(now))].map(({ event }) => event.generatedTimestamp);

  it('is the time of arrival if it is missing or in the future, and rises within a batch', () => {
    const events = [unstamped(), fault({ generatedTimestamp: at(3600) }), fault(), unstamped()];
    expect(stamps(events)).toEqual([at(0), nanosAfterNow(1000), at(-60), nanosAfterNow(1001)]);
  });

  it('stands if it is within the present millisecond, and later arrivals come after it', () => {
    const events = [fault({ generatedTimestamp: nanosAfterNow(500) }), unstamped()];
    expect(stamps(events)).toEqual([nanosAfterNow(500), nanosAfterNow(501)]);
  });

  it('does not go back with the clock', () => {
    const receipts = new EventKeys();
    stamps([unstamped()], NOW, receipts);
    expect(stamps([unstamped()], NOW - 1000, receipts)).toEqual([nanosAfterNow(1)]);
  });
});

describe('an event that is sent again', () => {
  const keyOf = (event: IncomingEvent, now: number, batchKey?: string) =>
    new EventKeys().issue([event], batchKey, new Date(now)).next().value.key;

  it.each<[string, boolean, IncomingEvent, string?]>([
    ['a stamp', true, fault()],
    ['a stamp in the future', true, fault({ generatedTimestamp: at(3600) })],
    ['an id', true, unstamped({ id: '1' })],
    ["its batch's key", true, unstamped(), 'batch'],
    ['none of these', false, unstamped()],
  ])('with %s is known: %s', (_name, known, event, batchKey) => {
    expect(keyOf(event, NOW, batchKey) === keyOf(event, NOW + 1000, batchKey)).toBe(known);
  });

  it.each([{ nodeName: 'n2' }, { agent: 'another' }])('is not one with the same id and %j', (fields) => {
    expect(keyOf(unstamped({ id: '1', ...fields }), NOW)).not.toBe(keyOf(unstamped({ id: '1' }), NOW));
  });
});
