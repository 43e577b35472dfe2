import { inject } from 'vitest';
import type { Endpoints } from '../../sandbox/servers/index.js';

declare module 'vitest' {
  export interface ProvidedContext {
    lanes: Endpoints[];
  }
}

/** The servers of this lane. Its test files run one after another, since the breaker counts every node it can see. */
export function laneServers() {
  return inject('lanes')[Number(process.env.VITEST_POOL_ID) - 1]!;
}
