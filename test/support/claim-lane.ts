import { createServer } from 'node:net';
import { inject } from 'vitest';
import { until } from './until.js';

// Runs before each integration test file. VITEST_POOL_ID will not do: two workers can have the same one.
process.env.TEST_LANE = await until('a free lane', async () => {
  for (const [index, { lockPort }] of inject('lanes').entries()) if (await lock(lockPort)) return String(index);
});

function lock(port: number) {
  return new Promise<boolean>((resolve) => {
    createServer()
      .on('error', () => resolve(false))
      .listen(port, '127.0.0.1', () => resolve(true))
      .unref();
  });
}
