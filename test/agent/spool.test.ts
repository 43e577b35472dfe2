import { describe, test } from 'vitest';
import { Courier } from '../../agent/courier.js';
import { Spool } from '../../agent/spool.js';
import { SendError, type EventInput } from '../../client/send.js';

describe('the spool', () => {
  const event = (code: string, more: Partial<EventInput> = {}): EventInput => ({
    nodeName: 'n1',
    agent: 'a',
    componentClass: '',
    checkName: 'c',
    errorCode: [code],
    ...more,
  });

  test('stays within its bounds, and gives up repeats and mild events before a fault or a clear', ({ expect }) => {
    let dropped = 0;
    const spool = new Spool((count) => (dropped += count), { events: 20, bytes: 10_000 });
    const kept = [event('79', { isFatal: true }), event('79', { isHealthy: true })];
    for (const one of kept) spool.add(one);
    for (let index = 0; index < 100; index++) {
      spool.add(event('48', { isFatal: true, id: String(index) }));
      spool.add(event(`mild-${index}`, { message: 'x'.repeat(10 * index) }));
      expect(spool.length).toBeLessThanOrEqual(20);
      expect(JSON.stringify(spool.list()).length).toBeLessThan(10_100);
    }
    expect(spool.list().slice(0, 2)).toEqual(kept);
    expect(spool.list()).toContainEqual(event('48', { isFatal: true, id: '99' }));
    expect(dropped + spool.length).toBe(202);
  });

  test('keeps half of its room from other monitors', ({ expect }) => {
    const spool = new Spool(() => undefined, { events: 4, bytes: 1000 });
    spool.add(event('1'));
    const offers = [[event('2')], [event('2'), event('3')], [event('2', { message: 'x'.repeat(400) })]];
    expect(offers.map((events) => spool.hasRoomFor(events))).toEqual([true, false, false]);
  });

  test('is not held up by an event that Lazaret refuses, and loses nothing when the agent is refused', async ({
    expect,
  }) => {
    const spool = new Spool(() => undefined);
    const taken: EventInput[] = [];
    let isTrusted = false;
    const courier = new Courier(
      spool,
      async (events) => {
        if (events.some(({ errorCode }) => errorCode?.[0] === 'bad')) throw new SendError('wrong', 400);
        if (!isTrusted || events.some(({ drainOverrides }) => drainOverrides?.skip)) throw new SendError('no', 403);
        taken.push(...events);
      },
      () => undefined,
    );
    for (const one of [event('1', { drainOverrides: { force: false, skip: true } }), event('bad'), event('2')])
      spool.add(one);
    await expect(courier.sendAll()).rejects.toThrow('no');
    expect(spool.length).toBe(3);
    isTrusted = true;
    await courier.sendAll();
    expect([taken.map(({ errorCode }) => errorCode?.[0]), spool.length]).toEqual([['1', '2'], 0]);
  });
});
