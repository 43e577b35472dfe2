import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { freePort, LOOPBACK } from './ports.js';
import type { ServerSpec } from './server.js';

export async function planMongo(dir: string): Promise<{ uri: string; spec: ServerSpec }> {
  const port = await freePort();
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
    ],
    isReady: (child) => Promise.resolve(/waiting for connections/i.test(child.logs())),
  };
  return { uri: `mongodb://${LOOPBACK}:${port}`, spec };
}
