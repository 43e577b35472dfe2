import type { Node } from '../core/kubernetes.js';
import type { Policy } from '../core/policy.js';
import type { Snapshot } from '../core/situation.js';
import type { Kube } from './kube/api.js';
import { nodePath } from './kube/paths.js';
import type { Stored } from './store/ledgers.js';
import type { Store } from './store/store.js';

interface Source {
  store: Store;
  kube: Kube;
  node: string;
  signal?: AbortSignal;
}

/** The Node, and what the breaker and the operators say of it. */
export type NodeSnapshot = Pick<Snapshot, 'node' | 'controls' | 'breaker' | 'now'>;

export async function readNodeSnapshot({ store, kube, node: name, signal }: Source): Promise<NodeSnapshot> {
  const now = Date.now();
  const [node, fleet] = await Promise.all([kube.find<Node>(nodePath(name), { signal }), store.fleet.seenBy(name)]);
  return { node, ...fleet, now };
}

/** For readers outside a workflow, which give way to no urgent node. */
export async function readSnapshot(source: Source, policy: Policy): Promise<{ stored: Stored; snapshot: Snapshot }> {
  const stored = await source.store.ledgers.read(source.node);
  return { stored, snapshot: { ...(await readNodeSnapshot(source)), ledger: stored.ledger, policy, urgentNodes: 0 } };
}
