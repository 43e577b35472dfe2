import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { TestProject } from 'vitest/node';
import { freePort, startServers, type Servers } from '../../tools/sandbox/servers/index.js';
import type { Lane } from './lanes.js';

/** The global set-up: one set of servers for each of the test runner's workers. See `laneServers`. */
export default async function setup(project: TestProject) {
  const root = await mkdtemp(join(tmpdir(), 'lazaret-test-'));
  const lanes: Servers[] = [];
  async function tearDown() {
    await Promise.all(lanes.map((servers) => servers.close()));
    await rm(root, { recursive: true, force: true, maxRetries: 3 });
  }
  try {
    while (lanes.length < project.config.maxWorkers) {
      lanes.push(await startServers({ dir: join(root, `lane-${lanes.length}`), log: console.error }));
    }
  } catch (error) {
    await tearDown();
    throw error;
  }
  const described: Lane[] = [];
  for (const { kill, restart, close, ...servers } of lanes) described.push({ servers, lockPort: await freePort() });
  project.provide('lanes', described);
  return tearDown;
}
