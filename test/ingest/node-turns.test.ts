import { expect, test } from 'vitest';
import { NodeTurns } from '../../ingest/node-turns.js';
import { LargeLedger } from '../../platform/store/ledger-reads.js';
import { fault } from '../core/support.js';

const events = (count: number, message = '') => Array.from({ length: count }, () => fault({ message }));

test('a node whose turn is stuck holds up no other, and has one turn at a time', async () => {
  let unstick!: () => void;
  const stuck = new Promise<void>((resolve) => (unstick = resolve));
  const begun: string[] = [];
  const turns = new NodeTurns(async (node) => {
    begun.push(node);
    if (node === 'noisy') await stuck;
  });
  const noise = [1, 2, 3].map(() => turns.add('noisy', events(400)));
  await turns.add('quiet', events(1));
  expect(begun).toEqual(['noisy', 'quiet']);
  unstick();
  await Promise.all(noise);
  expect(begun).toEqual(['noisy', 'quiet', 'noisy', 'noisy']);
});

test('with more noisy nodes than can be worked on at once, a quiet one waits for one turn of each at most', async () => {
  const begun: string[] = [];
  const turns = new NodeTurns((node) => Promise.resolve(void begun.push(node)));
  const noisy = Array.from({ length: 200 }, (_, index) => `noisy-${index}`);
  const full = events(400);
  const noise = noisy.flatMap((node) => [1, 2, 3].map(() => turns.add(node, full)));
  await Promise.all([...noise, turns.add('quiet', events(1))]);
  expect(begun.slice(0, begun.indexOf('quiet'))).toEqual(noisy);
  expect(begun).toHaveLength(601);
});

test('events that wait share turns of bounded size, in their order', async () => {
  const worked: string[][] = [];
  const turns = new NodeTurns((_node, batch) => Promise.resolve(void worked.push(batch.map(({ message }) => message))));
  const messages = Array.from({ length: 1000 }, (_, index) => String(index));
  await Promise.all(messages.map((message) => turns.add('n1', events(1, message))));
  expect(worked.flat()).toEqual(messages);
  expect(Math.max(...worked.map((batch) => batch.length))).toBe(400);
});

test('a failed turn rejects only its own events', async () => {
  const turns = new NodeTurns((_node, batch) =>
    batch.some(({ message }) => message === 'bad') ? Promise.reject(new Error('no')) : Promise.resolve(),
  );
  const results = await Promise.allSettled([
    turns.add('n1', events(400)),
    turns.add('n1', events(399, 'bad')),
    turns.add('n1', events(1)),
    turns.add('n1', events(1)),
    turns.add('n2', events(1)),
  ]);
  expect(results.map(({ status }) => status)).toEqual(['fulfilled', 'rejected', 'rejected', 'fulfilled', 'fulfilled']);
});

test("a sender's flood of names holds up another's node by no more than its share", async () => {
  const begun: string[] = [];
  const turns = new NodeTurns((node) => Promise.resolve(void begun.push(node)));
  const flood = Array.from({ length: 2000 }, (_, index) => turns.add(`ghost-${index}`, events(1), 'noisy'));
  await Promise.all([...flood, turns.add('quiet', events(1), 'quiet')]);
  expect(begun.indexOf('quiet')).toBeLessThan(128);
});

test("work on large ledgers holds up none of the same sender's other nodes", async () => {
  let unstick!: () => void;
  const stuck = new Promise<void>((resolve) => (unstick = resolve));
  let inMemory = 0;
  const turns = new NodeTurns(async (node, _events, { ifSmall }) => {
    if (node === 'quiet') return;
    if (ifSmall) throw new LargeLedger(2_000_000);
    inMemory++;
    await stuck;
  });
  const large = Array.from({ length: 300 }, (_, index) => turns.add(`large-${index}`, events(1)));
  await turns.add('quiet', events(1));
  expect(inMemory).toBe(1);
  unstick();
  await Promise.all(large);
  expect(inMemory).toBe(300);
});
