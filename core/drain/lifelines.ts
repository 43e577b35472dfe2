/** The pods that Lazaret itself needs in order to release a node. */
import { conditionOf, isReady, type Node, type Pod } from '../kubernetes.js';
import type { Lifeline } from '../policy.js';
import { selects } from '../selector.js';

const CORDON_TAINT = 'node.kubernetes.io/unschedulable';

/** A lifeline with a pod on the node at hand. */
export interface HostedLifeline extends Lifeline {
  /** Its pods on other nodes. */
  elsewhere: { pod: Pod; node: Node | undefined }[];
}

/**
 * The names of those that would be too few without the node. A pod on a cordoned node does not count. Each node is
 * cordoned before it is disrupted, so two nodes never both go on the strength of the other.
 */
export function lifelinesAtStake(hosted: HostedLifeline[]): string[] {
  const isDependable = ({ pod, node }: HostedLifeline['elsewhere'][number]): boolean =>
    conditionOf(pod, 'Ready')?.status === 'True' && !!node && isReady(node) && !node.spec.unschedulable;
  return hosted
    .filter(({ elsewhere, minAvailable }) => elsewhere.filter(isDependable).length < minAvailable)
    .map(({ name }) => name);
}

/** Such a pod is meant to outlast its node's repair, and would come back if it were evicted. */
export function staysThroughRepair({ metadata, spec }: Pod, lifelines: Lifeline[]): boolean {
  return (
    lifelines.some((one) => one.namespace === metadata.namespace && selects(one.podSelector, metadata.labels)) &&
    (spec.tolerations ?? []).some(({ key, effect }) => (!key || key === CORDON_TAINT) && effect !== 'NoExecute')
  );
}
