import { MongoClient } from 'mongodb';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { freePort, LOOPBACK } from './ports.js';
import type { ServerSpec } from './server.js';

const REPLICA_SET = 'rs0';

export interface MongoOptions {
  /** Makes MongoDB a replica set of one member, which keeps an oplog as a production one does. */
  replicaSet?: boolean;
}

export async function planMongo(
  dir: string,
  { replicaSet }: MongoOptions = {},
): Promise<{ uri: string; spec: ServerSpec }> {
  const port = await freePort();
  const host = `${LOOPBACK}:${port}`;
  const data = join(dir, 'mongodb');
  await mkdir(data, { recursive: true });
  const spec: ServerSpec = {
    name: 'mongod',
    flags: [
      `dbpath=${data}`,
      `bind_ip=${LOOPBACK}`,
      `port=${port}`,
      'nounixsocket',
      'wiredTigerCacheSizeGB=0.25',
      'setParameter=diagnosticDataCollectionEnabled=false',
      ...(replicaSet ? [`replSet=${REPLICA_SET}`] : []),
    ],
    isReady: async (child) =>
      /waiting for connections/i.test(child.logs()) && (!replicaSet || (await becomePrimary(host))),
  };
  return { uri: replicaSet ? `mongodb://${host}/?replicaSet=${REPLICA_SET}` : `mongodb://${host}`, spec };
}

/** Founds the set unless it exists, and says whether its member takes writes yet. */
async function becomePrimary(host: string): Promise<boolean> {
  const client = await MongoClient.connect(`mongodb://${host}`, { directConnection: true });
  try {
    const admin = client.db('admin');
    const { setName, isWritablePrimary } = await admin.command({ hello: 1 });
    if (!setName) await admin.command({ replSetInitiate: { _id: REPLICA_SET, members: [{ _id: 0, host }] } });
    return isWritablePrimary === true;
  } finally {
    await client.close();
  }
}
