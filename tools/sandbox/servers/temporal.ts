import { join } from 'node:path';
import { freePort, LOOPBACK } from './ports.js';
import { answersOk } from './readiness.js';
import type { ServerSpec } from './server.js';

const DYNAMIC_CONFIG = {
  // Throughput in a burst.
  'history.transferProcessorMaxPollRPS': 1000,
  'matching.numTaskqueueReadPartitions': 1,
  'matching.numTaskqueueWritePartitions': 1,
  // A new namespace or search attribute is usable at once.
  'system.namespaceCacheRefreshInterval': '500ms',
  'system.forceSearchAttributesCacheRefreshOnRead': true,
};

export async function planTemporal(dir: string): Promise<{ address: string; uiUrl: string; spec: ServerSpec }> {
  const port = await freePort();
  const uiPort = await freePort();
  const uiUrl = `http://${LOOPBACK}:${uiPort}`;
  const spec: ServerSpec = {
    name: 'temporal',
    subcommand: ['server', 'start-dev'],
    flags: [
      `ip=${LOOPBACK}`,
      `port=${port}`,
      `ui-port=${uiPort}`,
      `db-filename=${join(dir, 'temporal.db')}`,
      'sqlite-pragma=journal_mode=WAL',
      'sqlite-pragma=synchronous=NORMAL',
      ...Object.entries(DYNAMIC_CONFIG).map(([key, value]) => `dynamic-config-value=${key}=${JSON.stringify(value)}`),
    ],
    // The UI passes this on to the server, so one call checks both.
    isReady: () => answersOk(`${uiUrl}/api/v1/namespaces/default`),
  };
  return { address: `${LOOPBACK}:${port}`, uiUrl, spec };
}
