import type { Cluster } from './cluster.js';
import type { Evidence, FaultRecord, Violation } from './evidence.js';

// No monitor clears a pattern's fault. It stands until its node has been rebooted, for whatever reason.

export function hasMended({ node, sentAt }: FaultRecord, cluster: Cluster) {
  return cluster.repairsOf(node).some(({ state, seenAt }) => state === 'succeeded' && seenAt >= sentAt);
}

export function* ignoredPatterns(cluster: Cluster, { faults }: Evidence): Generator<Violation> {
  for (const fault of faults) {
    if (fault.isPattern && fault.acknowledgedAt !== undefined && !hasMended(fault, cluster)) {
      yield {
        rule: 'lost event',
        node: fault.node,
        text: `the warnings ${fault.id} match, and never got their reboot`,
      };
    }
  }
}
