import fc from 'fast-check';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { FairGate } from '../../platform/fair-gate.js';

test('lanes that wait take turns, however long their lines are', async () => {
  const gate = new FairGate({ total: 1, share: 1 });
  const order: string[] = [];
  await Promise.all([...'aaaaabbc'].map((lane) => gate.run(lane, 1, async () => void order.push(lane))));
  expect(order.join('')).toBe('aabcabaa');
});

test('all work runs, within the total and its share, whichever fails or is called off', async () => {
  const job = fc.record({
    lane: fc.constantFrom('a', 'b', 'c'),
    weight: fc.integer({ min: 1, max: 12 }),
    turns: fc.nat(3),
    end: fc.constantFrom('done', 'fails', 'called off'),
  });
  const property = fc.asyncProperty(fc.array(job, { maxLength: 30, size: 'max' }), async (jobs) => {
    const gate = new FairGate({ total: 10, share: 4 });
    const running = new Set<(typeof jobs)[number]>();
    const isWithin = (some: typeof jobs, limit: number) =>
      some.length === 1 || some.reduce((sum, { weight }) => sum + weight, 0) <= limit;
    const ends = jobs.map((one) => {
      const calling = new AbortController();
      const end = gate.run(
        one.lane,
        one.weight,
        async () => {
          running.add(one);
          const isFair =
            isWithin([...running], 10) &&
            isWithin(
              [...running].filter(({ lane }) => lane === one.lane),
              4,
            );
          for (let turn = 0; turn < one.turns; turn++) await nextTurn();
          running.delete(one);
          if (isFair && one.end === 'fails') throw new Error('fails');
          return isFair ? one.end : 'over a limit';
        },
        calling.signal,
      );
      if (one.end === 'called off') calling.abort(new Error('called off'));
      return end.catch((error) => error.message);
    });
    expect(await Promise.all(ends)).toEqual(jobs.map(({ end }) => end));
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
});
