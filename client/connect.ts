import type { Client } from '@temporalio/client';
import { Store } from '../platform/store/store.js';
import { withAudit } from './audited-methods.js';
import { Breaker } from './breaker.js';
import { Fleet } from './fleet.js';
import { Nodes } from './nodes.js';
import type { Operations } from './operations/index.js';
import { directOperations } from './perform.js';

export interface ConnectOptions {
  /** As in the config of `serve`. `retention` is in milliseconds. */
  mongodb: { uri: string; database?: string; retention?: number };
  /** Who is acting, for the history. */
  by: string;
  /** Only tripping and resetting the breaker need Temporal. */
  temporal?: { client: Client; taskQueue?: string };
}

export interface Lazaret {
  nodes: Nodes;
  fleet: Fleet;
  breaker: Breaker;
  /** All that the API offers. */
  operations: Operations;
  close(): Promise<void>;
}

const NODE_ORDERS: (keyof Nodes)[] = [
  'retry',
  'release',
  'hold',
  'unhold',
  'forceDrain',
  'repair',
  'cancelRepair',
  'abandon',
  'letGo',
];
const THIRTY_DAYS_MS = 30 * 86_400_000;

/** Commands are stored in MongoDB, so they can be given while Temporal and the workers are down. */
export async function connect({ mongodb, by, temporal }: ConnectOptions): Promise<Lazaret> {
  const { uri, database = 'lazaret', retention = THIRTY_DAYS_MS } = mongodb;
  const store = await Store.open({ uri, database, retention });
  return {
    nodes: withAudit(new Nodes(store, by), NODE_ORDERS, { store, by, ofNode: true }),
    fleet: withAudit(new Fleet(store, by), ['pause', 'resume', 'silence', 'unsilence'], { store, by }),
    breaker: withAudit(new Breaker(store, by, temporal), ['trip', 'reset'], { store, by }),
    operations: directOperations({ store, temporal: temporal && (() => temporal) }, by, () => undefined),
    close: () => store.close(),
  };
}
