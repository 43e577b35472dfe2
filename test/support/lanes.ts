import { inject } from 'vitest';
import type { Endpoints } from '../../tools/sandbox/servers/index.js';

export interface Lane {
  servers: Endpoints;
  /** Whoever listens on it has the lane. Such a lock ends with its process. */
  lockPort: number;
}

declare module 'vitest' {
  export interface ProvidedContext {
    lanes: Lane[];
  }
}

/** The servers that this test file has to itself, since the breaker counts every node it can see. */
export function laneServers() {
  return inject('lanes')[Number(process.env.TEST_LANE)]!.servers;
}
