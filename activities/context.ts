import type { Client } from '@temporalio/client';
import type { Policy } from '../core/policy.js';
import type { Kube } from '../platform/kube/api.js';
import type { Lifelines } from '../platform/kube/lifelines.js';
import type { NodeCache } from '../platform/kube/node-cache.js';
import type { Store } from '../platform/store/store.js';
import type { BreakerClient } from './breaker-client.js';
import type { RestoreGuard } from './restore-guard.js';

/** What activities work with. */
export interface Context {
  kube: Kube;
  store: Store;
  temporal: Client;
  breaker: BreakerClient;
  nodes: NodeCache;
  /** A simulated fleet does not run Lazaret. */
  lifelines?: Lifelines;
  guard: Pick<RestoreGuard, 'check' | 'checkIfPossible' | 'checkpoint'>;
  /** Where our Jobs and namespaced requests go. */
  namespace: string;
  /** The config as last loaded. */
  policy: () => Policy;
  /** Setting a search attribute that Temporal lacks would stall the workflow. */
  hasFaultAttribute?: () => boolean;
}

/** One run of an activity for one node. */
export interface NodeContext extends Context {
  node: string;
  signal: AbortSignal;
}
