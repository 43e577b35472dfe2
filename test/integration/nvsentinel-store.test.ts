import { afterAll, beforeAll, expect, test } from 'vitest';
import type { IncomingEvent } from '../../core/event.js';
import { Bookmarks } from '../../nvsentinel/store/bookkeeping.js';
import { Follower } from '../../nvsentinel/store/follower.js';
import { gpuFault } from '../../tools/sandbox/cluster/index.js';
import { laneServers } from '../support/lanes.js';
import { startTheirDatabase, theirDocument, type TheirDatabase } from '../support/nvsentinel.js';
import { until } from '../support/until.js';

let theirs: TheirDatabase;

beforeAll(async () => void (theirs = await startTheirDatabase(laneServers())));
afterAll(() => theirs.close());

/** A follower of a collection of its own, which is run again whenever it ends, as `serve` does. */
function followerOf(name: string) {
  const source = theirs.client.db('HealthEventsDatabase').collection<ReturnType<typeof theirDocument>>(name);
  const ours = theirs.client.db(`lazaret-${name}`);
  const taken: IncomingEvent[] = [];
  const sink = {
    full: false,
    refusals: 0,
    async accept(events: IncomingEvent[]) {
      if (sink.full && ++sink.refusals) throw new Error('the journal is full');
      taken.push(...events);
    },
  };
  const follower = new Follower(source as never, new Bookmarks(ours), sink.accept);
  const bookmark = () => ours.collection('bookmarks').findOne();

  async function runUntil(what: string, done: () => unknown) {
    const stop = new AbortController();
    const running = (async () => {
      while (!stop.signal.aborted) await follower.follow(stop.signal).catch(() => undefined);
    })();
    await until(what, done).finally(() => stop.abort());
    await running;
  }

  return {
    source,
    ours,
    sink,
    taken,
    runUntil,
    bookmark,
    readToEnd: () => follower.readToEnd(),
    insert: (node: string, fields = {}) => source.insertOne({ ...theirDocument(gpuFault(node)), ...fields }),
    start: () => runUntil('a resume token', async () => (await bookmark())?.resumeToken),
    nodes: () => [...new Set(taken.map(({ nodeName }) => nodeName))],
    runUntilTaken: (node: string) =>
      runUntil(`the event of ${node}`, () => taken.some(({ nodeName }) => nodeName === node)),
  };
}

test.concurrent(
  'it starts at the present, skips what it cannot read, and keeps its place while it cannot store',
  async () => {
    const follower = followerOf('plain');
    await follower.insert('history', { createdAt: new Date(Date.now() - 1000) });
    await follower.start();
    await follower.insert('unreadable', { healthevent: { nodename: 7 } });
    const fault = gpuFault('new', { generatedTimestamp: undefined });
    const document = theirDocument(fault);
    await follower.source.insertOne(document);

    follower.sink.full = true;
    await follower.runUntil('a refusal', () => follower.sink.refusals);
    follower.sink.full = false;
    await follower.runUntilTaken('new');
    const generatedTimestamp = document.createdAt.toISOString().replace('Z', '000000Z');
    expect(follower.taken).toMatchObject([{ ...fault, id: String(document._id), generatedTimestamp }]);
  },
);

test.concurrent('it can read to the present, though their collection is never idle', async () => {
  const follower = followerOf('busy');
  await follower.start();
  await follower.insert('last');
  let isRead = false;
  const reading = follower.readToEnd().finally(() => (isRead = true));
  await until('the end', async () => (await follower.insert('chatty')) && isRead);
  await reading;
  expect(follower.nodes()).toContain('last');
});

test.concurrent('it goes on after the collection is dropped', async () => {
  const follower = followerOf('dropped');
  await follower.start();
  await follower.insert('before');
  await follower.source.drop();
  await follower.insert('after');
  await follower.runUntilTaken('after');
  expect(follower.nodes()).toEqual(['before', 'after']);
});

test.concurrent('a long backlog is read newest first, so that no cleared fault counts', async () => {
  const follower = followerOf('backlog');
  await follower.start();
  const minutesAgo = (minutes: number) => new Date(Date.now() - minutes * 60_000);
  await follower.ours
    .collection('bookmarks')
    .updateOne({}, { $set: { startedAt: minutesAgo(20), reachedAt: minutesAgo(10) } });
  await follower.insert('older', { createdAt: minutesAgo(9) });
  await follower.insert('newer', { createdAt: minutesAgo(8) });
  await follower.runUntilTaken('older');
  expect(follower.nodes()).toEqual(['newer', 'older']);
});

test('when its token has fallen off the oplog, it catches up by query and loses nothing', async () => {
  const follower = followerOf('overtaken');
  await follower.start();
  const { resumeToken, startedAt } = (await follower.bookmark()) ?? {};
  await follower.ours.collection('bookmarks').updateOne({}, { $set: { startedAt: new Date(startedAt - 3_600_000) } });
  const missed = Array.from({ length: 1500 }, (_, index) => `missed-${index}`);
  await follower.source.insertMany(missed.map((node) => theirDocument(gpuFault(node))));
  await follower.insert('slow-clock', { createdAt: new Date(startedAt - 600_000) });

  await until('the oplog to overtake the token', async () => {
    await follower.ours.collection('filler').insertOne({ text: 'x'.repeat(500_000) });
    await theirs.client.db('admin').command({ fsync: 1 });
    const stream = follower.source.watch([], { startAfter: resumeToken });
    return stream.tryNext().then(
      () => stream.close(),
      ({ codeName }) => codeName === 'ChangeStreamHistoryLost',
    );
  });
  await follower.runUntil('a new token', async () => {
    const token = (await follower.bookmark())?.resumeToken;
    return token && token._data !== resumeToken._data;
  });
  await follower.insert('afterwards');
  await follower.runUntilTaken('afterwards');
  expect(follower.nodes().sort()).toEqual([...missed, 'slow-clock', 'afterwards'].sort());
});
