import { expect, test } from 'vitest';
import { breathe } from '../../platform/breathe.js';

test('many tasks share one slice, so the event loop gets a turn between any two long pieces', async () => {
  let turns = 0;
  let counting = setImmediate(function count() {
    turns++;
    counting = setImmediate(count);
  });
  const seen = await Promise.all(
    Array.from({ length: 5 }, async () => {
      await breathe();
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 15);
      return turns;
    }),
  );
  clearImmediate(counting);
  expect(new Set(seen).size).toBe(5);
});
