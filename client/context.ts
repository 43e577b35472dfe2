import type { Client } from '@temporalio/client';
import type { Config } from '../config/schema.js';
import type { Restore, Signature } from '../core/controls.js';
import type { Disagreement } from '../core/restore/disagreement.js';
import type { Caller } from '../core/roles.js';
import type { Store } from '../platform/store/store.js';
import { Breaker } from './breaker.js';
import { Cluster, type ClusterAccess } from './cluster.js';
import { Fleet } from './fleet.js';
import { Maintenances } from './maintenances.js';
import { Nodes } from './nodes.js';

export interface TemporalAccess {
  client: Client;
  taskQueue?: string;
  /** Puts an error of the client into words that name the settings. */
  explain?(error: unknown): string;
}

/** It takes up repair requests, so it comes from the worker's side. */
export interface RestoreAccess {
  pending(): Promise<Restore | undefined>;
  preview(restore: Restore): Promise<Disagreement>;
  apply(signature: Signature): Promise<Disagreement>;
}

/** The servers that operations work on. `serve` and the command line have them all; the library may have MongoDB alone. */
export interface Installation {
  store: Store;
  config?(): Config;
  cluster?: ClusterAccess;
  temporal?(): TemporalAccess | Promise<TemporalAccess>;
  reconciler?(): RestoreAccess | Promise<RestoreAccess>;
}

/** What one call of an operation works with. */
export interface Context {
  store: Store;
  caller: Caller;
  /** The caller's name, for the history. */
  by: string;
  config: Config | undefined;
  cluster: Cluster;
  nodes: Nodes;
  fleet: Fleet;
  maintenances: Maintenances;
  /** It only reads. */
  breaker: Breaker;
  temporal: () => Promise<TemporalAccess | undefined>;
  reconciler: () => Promise<RestoreAccess | undefined>;
  /** Tells the caller something beside the answer. */
  warn: (text: string) => void;
}

export function contextFor(installation: Installation, caller: Caller, warn: Context['warn']): Context {
  const { store } = installation;
  const by = caller.name;
  return {
    ...{ store, caller, by, warn },
    config: installation.config?.(),
    cluster: new Cluster(installation.cluster, warn),
    nodes: new Nodes(store, by),
    fleet: new Fleet(store, by),
    maintenances: new Maintenances(store, by),
    breaker: new Breaker(store, by),
    temporal: async () => installation.temporal?.(),
    reconciler: async () => installation.reconciler?.(),
  };
}
