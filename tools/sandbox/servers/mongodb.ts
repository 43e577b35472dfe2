import { MongoClient } from 'mongodb';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { freePort, LOOPBACK } from './ports.js';
import type { ServerSpec } from './server.js';

export const REPLICA_SET = 'rs0';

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
  const spec = await mongodSpec(dir, port, replicaSet);
  if (!replicaSet) return { uri: `mongodb://${host}`, spec };
  return {
    uri: `mongodb://${host}/?replicaSet=${REPLICA_SET}`,
    spec: { ...spec, isReady: async (child) => (await spec.isReady(child)) && becomePrimary(host) },
  };
}

export async function mongodSpec(dir: string, port: number, replicaSet = false, cacheGb = 0.25): Promise<ServerSpec> {
  const data = join(dir, 'mongodb');
  await mkdir(data, { recursive: true });
  return {
    name: 'mongod',
    flags: [
      `dbpath=${data}`,
      `bind_ip=${LOOPBACK}`,
      `port=${port}`,
      'nounixsocket',
      `wiredTigerCacheSizeGB=${cacheGb}`,
      'setParameter=diagnosticDataCollectionEnabled=false',
      ...(replicaSet ? [`replSet=${REPLICA_SET}`] : []),
    ],
    isReady: (child) => Promise.resolve(/waiting for connections/i.test(child.logs())),
  };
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
