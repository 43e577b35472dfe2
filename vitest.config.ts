import { defineConfig } from 'vitest/config';
import { LONG_WAIT_MS, WAIT_MS } from './test/support/until.js';

const onRealServers = {
  globalSetup: 'test/support/servers.ts',
  setupFiles: 'test/support/claim-lane.ts',
  maxWorkers: 2,
  maxConcurrency: 12,
  testTimeout: 300_000,
  hookTimeout: 300_000,
  expect: { poll: { timeout: WAIT_MS, interval: 150 } },
};

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          name: 'unit',
          include: ['test/**/*.test.ts'],
          exclude: ['test/{integration,long,node,peers}/**'],
          maxWorkers: 2,
          testTimeout: 180_000,
          expect: { poll: { timeout: WAIT_MS } },
        },
      },
      {
        test: {
          ...onRealServers,
          name: 'integration',
          include: ['test/integration/*.test.ts'],
          sequence: { groupOrder: 1 },
        },
      },
      { test: { ...onRealServers, name: 'long', include: ['test/long/*.test.ts'], sequence: { groupOrder: 2 } } },
      {
        test: {
          name: 'node',
          include: ['test/node/*.test.ts'],
          maxWorkers: 1,
          // On a busy host, an emulated boot takes minutes.
          testTimeout: 1_800_000,
          hookTimeout: 1_800_000,
          expect: { poll: { timeout: 600_000, interval: 500 } },
          sequence: { groupOrder: 4 },
        },
      },
      {
        test: {
          name: 'peers',
          include: ['test/peers/*.test.ts'],
          maxWorkers: 1,
          maxConcurrency: 20,
          testTimeout: 600_000,
          hookTimeout: 300_000,
          // The real janitor looks at a reboot once a minute.
          env: { TEST_WAIT_MS: String(LONG_WAIT_MS) },
          expect: { poll: { timeout: LONG_WAIT_MS, interval: 150 } },
          sequence: { groupOrder: 5 },
        },
      },
    ],
  },
});
