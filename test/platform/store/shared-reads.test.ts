import { expect, test } from 'vitest';
import { sharedReads } from '../../../platform/store/shared-reads.js';

test('reads share round trips of bounded size, and each gets its own answer', async () => {
  const sizes: number[] = [];
  const double = sharedReads((keys: readonly number[]) => {
    sizes.push(keys.length);
    return Promise.resolve(keys.map((key) => 2 * key));
  });
  const keys = Array.from({ length: 450 }, (_, index) => index);
  expect(await Promise.all(keys.map(double))).toEqual(keys.map((key) => 2 * key));
  expect(sizes).toEqual([200, 200, 50]);
});

test('no read is answered by a round trip that began before it, whether that has ended or not', async () => {
  let stored = 'old';
  const finishers: (() => void)[] = [];
  const read = sharedReads(async (keys: readonly string[]) => {
    const seen = stored;
    if (seen === 'old') await new Promise<void>((resolve) => finishers.push(resolve));
    return keys.map(() => seen);
  });
  const early = read('key');
  await expect.poll(() => finishers).toHaveLength(1);
  stored = 'new';
  const late = read('key');
  finishers[0]!();
  expect(await Promise.all([early, late])).toEqual(['old', 'new']);
  stored = 'newest';
  expect(await read('key')).toBe('newest');
});
