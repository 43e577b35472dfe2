import { expect, test } from 'vitest';
import { batched } from '../../platform/batched.js';

test('callers share batches of bounded size, and each gets its own answer', async () => {
  const sizes: number[] = [];
  const double = batched((inputs: number[]) => {
    sizes.push(inputs.length);
    return Promise.resolve(inputs.map((input) => 2 * input));
  });
  const inputs = Array.from({ length: 450 }, (_, index) => index);
  expect(await Promise.all(inputs.map(double))).toEqual(inputs.map((input) => 2 * input));
  expect(sizes).toEqual([200, 200, 50]);
});

test('no caller is answered by a batch that started before its call', async () => {
  let stored = 'old';
  const finishers: (() => void)[] = [];
  const read = batched(async (keys: string[]) => {
    const seen = stored;
    await new Promise<void>((resolve) => finishers.push(resolve));
    return keys.map(() => seen);
  });
  const early = read('key');
  await expect.poll(() => finishers).toHaveLength(1);
  stored = 'new';
  const late = [read('key'), read('key')];
  finishers[0]!();
  await expect.poll(() => finishers).toHaveLength(2);
  finishers[1]!();
  expect(await Promise.all([early, ...late])).toEqual(['old', 'new', 'new']);
});

test('a failure rejects the callers of its batch, and stops no later one', async () => {
  const echo = batched((inputs: number[]) =>
    inputs.includes(0) ? Promise.reject(new Error('no')) : Promise.resolve(inputs),
  );
  const results = await Promise.allSettled(Array.from({ length: 201 }, (_, index) => echo(index)));
  expect(results.slice(0, 200)).toEqual(Array(200).fill({ status: 'rejected', reason: new Error('no') }));
  expect(results[200]).toEqual({ status: 'fulfilled', value: 200 });
  expect(await echo(7)).toBe(7);
});
