import type { Config } from '../../config/schema.js';
import type { TheirStoreSettings } from '../../config/sections/neighbours.js';
import type { Controls } from '../../core/controls.js';
import type { Pod } from '../../core/kubernetes.js';
import type { Ledger } from '../../core/ledger.js';
import { messageOf } from '../../core/text.js';
import type { Kube } from '../../platform/kube/api.js';
import { podsOn } from '../../platform/kube/pods.js';
import { Store } from '../../platform/store/store.js';
import { openTheirStore } from '../store/their-store.js';
import { Cluster } from './cluster.js';
import { OptOutLog } from './opt-out-log.js';
import { TheirRecords } from './their-records.js';

/** All that a comparison reads. */
export interface Sources {
  records: Pick<TheirRecords, 'isEmpty' | 'lastTaken' | 'troubledNodes' | 'reportsOf'>;
  cluster: Pick<Cluster, 'nodes' | 'requests' | 'isTheirBreakerTripped' | 'forbidden'>;
  optOuts: Pick<OptOutLog, 'changesOf'>;
  podsOn(node: string): Promise<Pod[]>;
  controls(): Promise<Controls>;
  /** The nodes that have a fault in the running shadow, and the ledger of one. */
  faultyNodes(): Promise<string[]>;
  ledgerOf(node: string): Promise<Ledger>;
  handedBackAt(nodes: string[]): Promise<Map<string, number | undefined>>;
}

export async function withSources<T>(
  { mongodb }: Config,
  theirStore: TheirStoreSettings,
  kube: Kube,
  work: (sources: Sources) => Promise<T>,
): Promise<T> {
  const theirs = openTheirStore(theirStore);
  let store: Store | undefined;
  try {
    await theirs.events.findOne({}, { projection: { _id: 1 } }).catch((error: unknown) => {
      throw new Error(`cannot read NVSentinel's store (nvsentinel.store.uri): ${messageOf(error)}`, { cause: error });
    });
    const { db, fleet, ledgers } = (store = await Store.open(mongodb));
    return await work({
      records: new TheirRecords(theirs.events),
      cluster: new Cluster(kube),
      optOuts: new OptOutLog(db),
      podsOn: (node) => podsOn(kube, node),
      controls: () => fleet.controls(),
      faultyNodes: () => ledgers.faultyNames(),
      async handedBackAt(nodes) {
        const found = ledgers.documents.find({ _id: { $in: nodes } }, { projection: { 'ledger.handedBackAt': 1 } });
        return new Map(await found.map(({ _id, ledger }) => [_id, ledger.handedBackAt] as const).toArray());
      },
      ledgerOf: async (node) => (await ledgers.read(node)).ledger,
    });
  } finally {
    await Promise.all([theirs.close(), store?.close()]);
  }
}
