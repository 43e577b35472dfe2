import { LRUCache } from 'lru-cache';
import type { HostedLifeline } from '../../core/drain/lifelines.js';
import { hasFinished } from '../../core/drain/pods.js';
import type { Node, Pod } from '../../core/kubernetes.js';
import type { Lifeline } from '../../core/policy.js';
import type { Kube } from './api.js';
import { nodePath, podPath } from './paths.js';

/** Every step of every quarantined node asks, so a burst shares its lists. */
const LIST_KEPT_MS = 2000;

/** Finds the lifelines that a node runs. */
export class Lifelines {
  private readonly pods = new LRUCache<Lifeline, Pod[]>({
    max: 100,
    ttl: LIST_KEPT_MS,
    fetchMethod: (lifeline) => podsOfLifeline(this.kube, lifeline),
  });

  constructor(private readonly kube: Kube) {}

  async hostedBy(node: string, lifelines: Lifeline[], signal?: AbortSignal): Promise<HostedLifeline[]> {
    const found = await Promise.all(lifelines.map((lifeline) => this.ifHostedBy(node, lifeline, signal)));
    return found.flatMap((hosted) => hosted ?? []);
  }

  private async ifHostedBy(
    node: string,
    lifeline: Lifeline,
    signal?: AbortSignal,
  ): Promise<HostedLifeline | undefined> {
    const pods = await this.pods.forceFetch(lifeline);
    if (!pods.some(({ spec }) => spec.nodeName === node)) return undefined;
    const elsewhere = pods.flatMap((pod) => {
      const { nodeName } = pod.spec;
      if (!nodeName || nodeName === node) return [];
      // Never from a cache, which could miss a cordon.
      return this.kube.find<Node>(nodePath(nodeName), { signal }).then((host) => ({ pod, node: host }));
    });
    return { ...lifeline, elsewhere: await Promise.all(elsewhere) };
  }
}

export async function podsOfLifeline(kube: Kube, { namespace, podSelector }: Lifeline): Promise<Pod[]> {
  const pods = await kube.list<Pod>(podPath(namespace), { query: { labelSelector: podSelector } });
  return pods.filter((pod) => !hasFinished(pod) && !pod.metadata.deletionTimestamp);
}
