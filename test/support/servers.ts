import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { TestProject } from 'vitest/node';
import { startServers, type Endpoints } from '../../sandbox/servers/index.js';

declare module 'vitest' {
  export interface ProvidedContext {
    servers: Endpoints;
  }
}

/** The global set-up: one set of servers for all integration tests, which get it from `inject('servers')`. */
export default async function setup(project: TestProject) {
  const dir = await mkdtemp(join(tmpdir(), 'lazaret-test-'));
  const removeDir = () => rm(dir, { recursive: true, force: true, maxRetries: 3 });
  try {
    const { kill, restart, close, ...endpoints } = await startServers({ dir, log: (line) => console.error(line) });
    project.provide('servers', endpoints);
    return () => close().finally(removeDir);
  } catch (error) {
    await removeDir();
    throw error;
  }
}
