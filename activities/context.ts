import type { Client } from '@temporalio/client';
import type { Policy } from '../core/policy.js';
import type { Kube } from '../platform/kube/api.js';
import type { NodeCache } from '../platform/kube/node-cache.js';
import type { Store } from '../platform/store/store.js';
import type { Reading } from './plan-step.js';
import type { BreakerLine } from './breaker-client.js';

/** What activities work with. */
export interface Context {
  kube: Kube;
  store: Store;
  temporal: Client;
  breaker: BreakerLine;
  nodes: NodeCache;
  /** Where our Jobs and namespaced requests go. */
  namespace: string;
  /** The config as last loaded. */
  policy: () => Policy;
}

/** One run of an activity for one node. */
export interface Job extends Context {
  node: string;
  signal: AbortSignal;
  /** What the step before has just read or written. The next `assess` uses it up. */
  handedOver?: Reading;
}
