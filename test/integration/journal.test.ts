import { MongoClient } from 'mongodb';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { loadConfig } from '../../config/load.js';
import { Dispatcher } from '../../ingest/dispatcher.js';
import { parseEvents } from '../../ingest/parse/events.js';
import { Conflict } from '../../platform/store/documents.js';
import { foldArrivals, foldPending } from '../../platform/store/fold-pending.js';
import type { Stored } from '../../platform/store/ledgers.js';
import { Store } from '../../platform/store/store.js';
import { log } from '../../platform/telemetry/log.js';
import { gpuFault, seenAgain, healthyFor } from '../../tools/sandbox/cluster/index.js';
import { storedEvents } from '../support/journal.js';
import { laneServers } from '../support/lanes.js';
import { uniqueName } from '../support/workloads.js';

const policy = loadConfig(undefined, {});
const database = uniqueName('journal');
const parsed = (...events) => parseEvents(Buffer.from(JSON.stringify(events)));
const faultsOf = async (node) => (await store.ledgers.read(node)).ledger.faults;
let store: Store;
let mongo: MongoClient;
let dispatcher: Dispatcher;

beforeAll(async () => {
  log.level = 'silent';
  const uri = laneServers().mongoUri;
  [store, mongo] = await Promise.all([Store.open({ uri, database, retention: 60_000 }), MongoClient.connect(uri)]);
  await store.createIndexes();
  dispatcher = new Dispatcher(store, { signal: () => undefined, askForPass: () => undefined }, () => policy);
});
afterAll(() => dispatcher.close().then(() => Promise.all([store.close(), mongo.close()])));

test('a batch that overlaps an earlier one, or itself, stores each event once', async () => {
  const events = Array.from({ length: 500 }, () => gpuFault('overlap'));
  expect(await dispatcher.accept(parsed(...events.slice(100, 300)))).toBe(200);
  expect(await dispatcher.accept(parsed(...events, events[0]))).toBe(300);
  expect(await dispatcher.accept(parsed(...events))).toBe(0);
  expect(await storedEvents(mongo.db(database), 'overlap')).toHaveLength(500);
});

test('senders who race with the same events store them once between them', async () => {
  const events = Array.from({ length: 20 }, () => gpuFault('race'));
  const counts = await Promise.all(events.map((_, index) => dispatcher.accept(parsed(...events.slice(index)))));
  expect(counts.reduce((a, b) => a + b)).toBe(20);
});

test('the order of fields and of metadata does not make a new event', async () => {
  const fault = gpuFault('reordered', { metadata: { a: '1', b: '2' } });
  const reordered = { ...Object.fromEntries(Object.entries(fault).reverse()), metadata: { b: '2', a: '1' } };
  expect(await dispatcher.accept(parsed(fault, reordered))).toBe(1);
});

test('a batch of the largest events fits in MongoDB', async () => {
  const message = 'x'.repeat(60_000);
  const large = () => healthyFor(gpuFault('large'), { message, processingStrategy: 'STORE_ONLY' });
  expect(await dispatcher.accept(parsed(...Array.from({ length: 275 }, large)))).toBe(275);
});

test('what a crash left unfolded counts before a repair, and is folded for every node by the next process', async () => {
  await store.journal.append(parsed(gpuFault('left-1'), gpuFault('left-2')));
  await foldPending(store, 'left-1', policy);
  expect([await faultsOf('left-1'), await faultsOf('left-2')].map(({ length }) => length)).toEqual([1, 0]);

  await expect.poll(() => dispatcher.foldAbandoned().then(() => store.journal.countPending())).toBe(0);
  expect(await faultsOf('left-2')).toHaveLength(1);
  expect(
    await mongo
      .db(database)
      .collection('events')
      .countDocuments({ expiresAt: { $exists: false } }),
  ).toBe(0);
});

test('of two writes to one ledger that share a round trip, one wins, and other ledgers are not affected', async () => {
  const reads = await Promise.all(['shared', 'shared', 'alone'].map((node) => store.ledgers.read(node)));
  const saves = reads.map((before, index) => store.ledgers.save(before, { ...before.ledger, ordersPlaced: index + 1 }));
  expect(await Promise.allSettled(saves)).toMatchObject([
    { status: 'fulfilled' },
    { reason: expect.any(Conflict) },
    { status: 'fulfilled' },
  ]);
  expect((await store.ledgers.read('shared')).ledger.ordersPlaced).toBe(1);
});

test('a write that rests on a save which MongoDB has lost does not overwrite what was folded since', async () => {
  const ledgers = store.ledgers.documents;
  await store.ledgers.update('lost', (ledger) => ({ ...ledger, ordersPlaced: 1 }));
  const onDisk = await ledgers.findOne({ _id: 'lost' });
  const lost = await store.ledgers.update('lost', (ledger) => ({ ...ledger, urgent: true }), { repeatable: true });
  await ledgers.replaceOne({ _id: 'lost' }, onDisk);

  await store.journal.append(parsed(gpuFault('lost')));
  await foldPending(store, 'lost', policy);
  expect((await store.ledgers.read('lost')).revision).toBe(lost.revision);
  await expect(store.ledgers.save(lost, { ...lost.ledger, urgent: false })).rejects.toThrow(Conflict);
  expect(await faultsOf('lost')).toHaveLength(1);
});

test('a save over repeats keeps them, and loses to any other change', async () => {
  const fault = gpuFault('repeater');
  const foldNow = async (event: object) =>
    foldArrivals(store, 'repeater', (await store.journal.append(parsed(event)))[0].events, policy);
  const openOver = (read: Stored) =>
    store.ledgers.save(read, { ...read.ledger, urgent: false, awaitsMarksSince: undefined }, { overRepeats: true });
  await foldNow(fault);
  const first = await store.ledgers.read('repeater');
  await foldNow(gpuFault('repeater', { checkName: 'Another' }));
  await expect(openOver(first)).rejects.toThrow(Conflict);

  const second = await store.ledgers.read('repeater');
  await foldNow(seenAgain(fault));
  const repeated = await store.ledgers.read('repeater');
  await expect(store.ledgers.save(second, { ...second.ledger, urgent: false })).rejects.toThrow(Conflict);
  await openOver(second);
  const { awaitsMarksSince, ...rest } = repeated.ledger;
  expect([awaitsMarksSince, repeated.ledger.faults]).toEqual([
    expect.any(Number),
    expect.not.arrayContaining(second.ledger.faults),
  ]);
  expect((await store.ledgers.read('repeater')).ledger).toEqual({ ...rest, urgent: false });
  await expect(store.ledgers.save(repeated, { ...repeated.ledger, faulty: false })).rejects.toThrow(Conflict);
});

test('urgent ledgers come oldest first, and those of known Nodes before any others', async () => {
  await store.ledgers.endUrgency((await store.ledgers.urgent(1000, new Map())).map(({ ledger }) => ledger.node));
  for (const [awaitsMarksSince, node] of ['ghost-b', 'ghost-a', 'ghost-c', 'real-b', 'real-a'].entries())
    await store.ledgers.update(node, (ledger) => ({ ...ledger, urgent: true, awaitsMarksSince }));
  const known = new Map([
    ['real-a', {}],
    ['real-b', {}],
  ]);
  expect((await store.ledgers.urgent(3, known)).map(({ ledger }) => ledger.node)).toEqual([
    'real-b',
    'real-a',
    'ghost-b',
  ]);
});

test('of four replicas, one gets each wake and each abandoned entry', async () => {
  const nodes = Array.from({ length: 30 }, (_, index) => `woken-${index}`);
  await store.wakes.add(nodes, 'a test');
  const [entry] = await store.journal.append(parsed(gpuFault('abandoned')));
  const byEach = <T>(claim: () => Promise<T>) => Promise.all([1, 2, 3, 4].map(claim));

  const wakes = (await byEach(() => store.wakes.claim(1000, 60_000))).flat().filter(({ node }) => nodes.includes(node));
  expect(wakes.map(({ node }) => node).sort()).toEqual(nodes.toSorted());
  await store.wakes.giveBack(wakes[0]);
  expect((await store.wakes.claim(1000, 60_000)).map(({ node }) => node)).toContain(wakes[0].node);

  const claimAll = async (): Promise<unknown[]> => {
    const claimed = await store.journal.claimAbandoned(new Date(Date.now() + 1), []);
    return claimed ? [claimed._id, ...(await claimAll())] : [];
  };
  expect((await byEach(claimAll)).flat().filter((id) => entry._id.equals(id as never))).toHaveLength(1);
});
