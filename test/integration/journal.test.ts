import { MongoClient } from 'mongodb';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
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

/** Stores them as a replica does that then dies, and whose claim runs out. */
async function leftBehind(...events: object[]) {
  const { value: entry } = await store.journal.append(parsed(...events)).next();
  await store.db.collection('events').updateOne({ _id: entry._id }, { $set: { claimedUntil: new Date(0) } });
  return entry;
}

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
  await leftBehind(gpuFault('left-1'), gpuFault('left-2'));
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

  await leftBehind(gpuFault('lost'));
  await foldPending(store, 'lost', policy);
  expect((await store.ledgers.read('lost')).revision).toBe(lost.revision);
  await expect(store.ledgers.save(lost, { ...lost.ledger, urgent: false })).rejects.toThrow(Conflict);
  expect(await faultsOf('lost')).toHaveLength(1);
});

test('a save over repeats keeps them, and loses to any other change', async () => {
  const fault = gpuFault('repeater');
  const foldNow = async (event: object) => foldArrivals(store, 'repeater', (await leftBehind(event)).events, policy);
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

test('urgent ledgers come oldest first, with their sizes', async () => {
  await store.ledgers.endUrgency((await store.ledgers.urgent()).map(({ node }) => node));
  for (const [awaitsMarksSince, node] of ['urgent-b', 'urgent-a', 'urgent-c'].entries())
    await store.ledgers.update(node, (ledger) => ({ ...ledger, urgent: true, awaitsMarksSince }));
  const bytes = expect.toSatisfy((size) => size > 100);
  expect(await store.ledgers.urgent()).toMatchObject(['b', 'a', 'c'].map((end) => ({ node: `urgent-${end}`, bytes })));
});

test.each<object>([
  { _bsontype: 'x' },
  { $ref: 'a.b', $id: '1' },
  { $set: '', 'a.b': '', '': '', '\u0001$': '', toBSON: '' },
])('metadata such as %j is stored and folded as it is', async (metadata) => {
  const node = uniqueName('keys');
  const events = [gpuFault(node, { metadata }), gpuFault(node, { metadata, isFatal: false })];
  await leftBehind(...events);
  await foldPending(store, node, policy);
  await dispatcher.accept(parsed(gpuFault(node, { metadata, checkName: 'Another' })));
  const variants = async () => (await faultsOf(node)).flatMap((fault) => [fault, ...(fault.milder ?? [])]);
  await expect.poll(async () => (await variants()).map(({ event }) => event.metadata)).toEqual(Array(3).fill(metadata));
});

test('an idempotency key that comes with other content is refused, and nothing of that batch is stored', async () => {
  const first = Array.from({ length: 450 }, () => gpuFault('rekeyed'));
  expect(await dispatcher.accept(parsed(...first), 'key')).toBe(450);
  expect(await dispatcher.accept(parsed(...first), 'key')).toBe(0);
  await expect(dispatcher.accept(parsed(healthyFor(first[0])), 'key')).rejects.toThrow('events[0] differs');
  const other = [gpuFault('elsewhere'), ...first.slice(1, -1), healthyFor(first[0])];
  await expect(dispatcher.accept(parsed(...other), 'key')).rejects.toThrow('events[449] differs');
  expect(await storedEvents(store.db, 'elsewhere')).toEqual([]);
});

test('an ID that comes with other content is another event, but not if only its stamp is new', async () => {
  const fault = gpuFault('ticket', { id: 'ticket-42' });
  const [clear, graver] = [
    { ...healthyFor(fault), id: fault.id },
    { ...fault, message: 'worse' },
  ];
  const counts: number[] = [];
  for (const batch of [[fault, graver], [clear], [clear, graver, fault], [{ ...seenAgain(fault), id: fault.id }]])
    counts.push(await dispatcher.accept(parsed(...batch)));
  expect(counts).toEqual([2, 1, 0, 0]);
});

test('an entry is left to the replica that stored it for as long as that renews its claim', async () => {
  const isUpForGrabs = async ({ _id }) => {
    const others = await store.db.collection('events').distinct('_id', { _id: { $ne: _id } });
    return (await store.journal.claimAbandoned(others)) !== null;
  };
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => void vi.useRealTimers());
  const { value: entry } = await store.journal.append(parsed(gpuFault('claimed'))).next();
  const seen = [await isUpForGrabs(entry)];
  for (const renewed of [[entry._id], []]) {
    vi.setSystemTime(Date.now() + 4000);
    await store.journal.renewClaims(renewed);
    vi.setSystemTime(Date.now() + 2000);
    seen.push(await isUpForGrabs(entry));
  }
  expect(seen).toEqual([false, false, true]);
});

test('a ledger that is too large to share a read is read and written whole', async () => {
  const errorCode = Array.from({ length: 256 }, (_, index) => String(index));
  await dispatcher.accept(parsed(gpuFault('wide', { errorCode })));
  await expect.poll(() => faultsOf('wide')).toHaveLength(256);
  await dispatcher.accept(parsed(gpuFault('wide', { errorCode: ['more'] })));
  await expect.poll(() => faultsOf('wide')).toHaveLength(257);
});

test('the ledger of a name that no Node has expires: after an hour, after a month if it had an episode, never if held', async () => {
  const HOUR = 3_600_000;
  const ledgers = {
    there: {},
    back: {},
    ghost: {},
    past: { lastEpisode: { number: 1 } },
    held: { hold: { ticket: 't' } },
  };
  for (const [name, fields] of Object.entries(ledgers))
    await store.ledgers.update(`absent-${name}`, (ledger) => ({ ...ledger, ordersPlaced: 1, ...fields }) as never);
  async function leftAfter(hours: number, ...existing: string[]) {
    const exists = (node: string) => !node.startsWith('absent-') || ['there', ...existing].includes(node.slice(7));
    await store.absent.expire(exists, Date.now() + hours * HOUR);
    return (await store.ledgers.documents.distinct('_id', { _id: /^absent-/ })).map((node) => node.slice(7)).join(' ');
  }
  expect(await leftAfter(0)).toBe('back ghost held past there');
  expect(await leftAfter(0.9, 'back')).toBe('back ghost held past there');
  expect(await leftAfter(1.1)).toBe('back held past there');
  expect(await leftAfter(31 * 24)).toBe('held there');
});

test('of four replicas, one gets each wake and each abandoned entry', async () => {
  const nodes = Array.from({ length: 30 }, (_, index) => `woken-${index}`);
  await store.wakes.add(nodes, 'a test');
  const entry = await leftBehind(gpuFault('abandoned'));
  const byEach = <T>(claim: () => Promise<T>) => Promise.all([1, 2, 3, 4].map(claim));

  const wakes = (await byEach(() => store.wakes.claim(1000, 60_000))).flat().filter(({ node }) => nodes.includes(node));
  expect(wakes.map(({ node }) => node).sort()).toEqual(nodes.toSorted());
  await store.wakes.giveBack(wakes[0]);
  expect((await store.wakes.claim(1000, 60_000)).map(({ node }) => node)).toContain(wakes[0].node);

  const claimAll = async (): Promise<unknown[]> => {
    const claimed = await store.journal.claimAbandoned([]);
    return claimed ? [claimed._id, ...(await claimAll())] : [];
  };
  expect((await byEach(claimAll)).flat().filter((id) => entry._id.equals(id as never))).toHaveLength(1);
});
