import type { Context } from '../../activities/context.js';
import { sameValue } from '../../core/equality.js';
import { isKarpenterNode, nearestDeadline } from '../../core/karpenter.js';
import type { Node } from '../../core/kubernetes.js';
import { withEpisode, type Ledger } from '../../core/ledger.js';
import { readExpiries } from '../../platform/kube/node-claims.js';
import { PAST_THE_PASS } from '../../platform/store/ledger-document.js';
import { failureLog } from '../../platform/telemetry/failure-log.js';

const RELIST_AFTER_MS = 60_000;

/** Notes in each open episode when Karpenter may delete its node, since `status` reads nothing but ledgers. */
export function karpenterDeadlines({ kube, store, nodes, policy }: Context): () => Promise<void> {
  const report = failureLog('Karpenter deadlines');
  let expiries: Map<string, number> | undefined;
  let listedAt = 0;

  return async () => {
    if (!nodes.fresh || ![...nodes.objects.values()].some(isKarpenterNode)) return;
    const filter = { 'ledger.episode.number': { $gt: 0 }, ...PAST_THE_PASS };
    const projection = { 'ledger.episode.karpenterDeadline': 1, 'ledger.episode.machineUid': 1 };
    for (const { _id: name, ledger } of await store.ledgers.documents.find(filter, { projection }).toArray()) {
      const node = nodes.objects.get(name);
      if (!node || !isKarpenterNode(node) || !isAbout(ledger, node)) continue;
      if (Date.now() - listedAt >= RELIST_AFTER_MS) {
        listedAt = Date.now();
        await readExpiries(kube).then((listed) => (expiries = listed), report);
      }
      const karpenterDeadline = nearestDeadline(node, policy().karpenter.repairTolerations, expiries?.get(name));
      if (sameValue(karpenterDeadline, ledger.episode?.karpenterDeadline)) continue;
      const note = (fresh: Ledger): Ledger =>
        isAbout(fresh, node) ? withEpisode(fresh, { karpenterDeadline }) : fresh;
      await store.ledgers.update(name, note, { repeatable: true });
    }
  };
}

function isAbout({ episode }: Ledger, node: Node): boolean {
  return episode?.machineUid === node.metadata.uid;
}
