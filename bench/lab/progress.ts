import { MongoClient } from 'mongodb';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Lab } from './lab.js';

export async function openDatabase({ servers, atEnd }: Lab) {
  const client = await MongoClient.connect(servers.mongoUri);
  atEnd(() => client.close());
  const db = client.db('lazaret');
  const ledgers = db.collection('ledgers');
  return {
    db,
    untilFolded: () =>
      poll(async () => !(await db.collection('events').findOne({ pending: true }, { sort: { receivedAt: 1 } }))),
    untilEnded: (nodes: string[]) =>
      poll(async () => {
        const ended = { _id: { $in: nodes as never[] }, 'ledger.lastEpisode.outcome': 'released' };
        return (await ledgers.countDocuments(ended)) === nodes.length;
      }),
  };
}

async function poll(done: () => Promise<boolean>) {
  const signal = AbortSignal.timeout(600_000);
  while (!(await done())) await sleep(100, undefined, { signal });
}
