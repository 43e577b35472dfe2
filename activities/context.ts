import type { Client } from '@temporalio/client';
import type { Policy } from '../core/policy.js';
import type { Snapshot } from '../core/situation.js';
import type { Kube } from '../platform/kube/api.js';
import type { NodeCache } from '../platform/kube/node-cache.js';
import type { Stored } from '../platform/store/ledgers.js';
import type { Store } from '../platform/store/store.js';
import type { BreakerClient } from './breaker-client.js';

/** What activities work with. */
export interface Context {
  kube: Kube;
  store: Store;
  temporal: Client;
  breaker: BreakerClient;
  nodes: NodeCache;
  /** Where our Jobs and namespaced requests go. */
  namespace: string;
  /** The config as last loaded. */
  policy: () => Policy;
}

/** One run of an activity for one node. */
export interface NodeContext extends Context {
  node: string;
  signal: AbortSignal;
  /** What the step before has just read or written. The next `planStep` uses it up. */
  handedOver?: StoredSnapshot;
}

/** The state that one decision rests on. */
export interface StoredSnapshot extends Omit<Snapshot, 'ledger' | 'policy'> {
  stored: Stored;
}
