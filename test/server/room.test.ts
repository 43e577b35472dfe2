import fc from 'fast-check';
import { afterEach, expect, test, vi } from 'vitest';
import { Room } from '../../server/room.js';

afterEach(() => void vi.useRealTimers());

function roomOf(capacity: number) {
  vi.useFakeTimers();
  const room = new Room(capacity);
  const putOut: string[] = [];
  function enter(owner: string, name: string, amount: number) {
    const stay = room.enter(owner, () => putOut.push(name));
    stay.grow(amount);
    vi.advanceTimersByTime(1000);
    return stay;
  }
  return { room, putOut, enter };
}

test('the owner who has the most gives way, though another has been there longer', () => {
  const { putOut, enter } = roomOf(10);
  enter('quiet', 'old', 4);
  for (const name of ['first', 'second', 'third']) enter('noisy', name, 2);
  enter('other', 'new', 1);
  expect(putOut).toEqual(['first']);
});

test('within one owner, what has stalled gives way to a newcomer that is larger', () => {
  const { putOut, enter } = roomOf(10);
  for (let count = 0; count < 10; count++) enter('anyone', `stalled-${count}`, 1);
  enter('anyone', 'new', 2);
  expect(putOut).toEqual(['stalled-0', 'stalled-1']);
});

test('what is being stored is never put out', () => {
  const { putOut, enter } = roomOf(10);
  enter('a', 'pinned', 9).pin();
  enter('b', 'new', 2);
  expect(putOut).toEqual(['new']);
});

test('it is never overfull, and empty once all have left, however often', () => {
  const move = fc.tuple(fc.nat(7), fc.oneof(fc.nat(6), fc.constant('leave' as const)));
  const property = fc.property(fc.array(move, { size: 'max', maxLength: 50 }), (moves) => {
    const { room, enter } = roomOf(10);
    const stays = Array.from({ length: 8 }, (_, index) => enter(`owner-${index % 3}`, '', 1));
    for (const [index, what] of moves) {
      if (what === 'leave') stays[index]!.leave();
      else stays[index]!.grow(what);
      expect(room.taken).toBeLessThanOrEqual(10);
    }
    for (const stay of stays) stay.leave();
    expect(room.taken).toBe(0);
  });
  fc.assert(property, { seed: 1 });
});
