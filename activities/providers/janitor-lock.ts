/** Who else has the janitor at work on a node. */
import { LRUCache } from 'lru-cache';
import type { KubeObject, ObjectMeta, Resource } from '../../core/kubernetes.js';
import type { Kube } from '../../platform/kube/api.js';
import { pathOf } from '../../platform/kube/paths.js';
import { REQUEST_LABEL, unlessOutOfReach } from './objects.js';
import type { RequestFor, Tools } from './provider.js';

type Holder = NonNullable<ObjectMeta['ownerReferences']>[number] | 'unknown' | undefined;

const API_GROUP = 'janitor.dgxc.nvidia.com';
const LEASES = { apiVersion: 'coordination.k8s.io/v1', plural: 'leases' };
const PLURALS = { RebootNode: 'rebootnodes', TerminateNode: 'terminatenodes', GPUReset: 'gpuresets' };

/** From the API server's cache, which spares etcd a scan of all our own. */
const OTHERS = { labelSelector: `!${REQUEST_LABEL}`, resourceVersion: '0' };

/** Requests cannot be selected by node, so the nodes of a burst share one list of each kind. */
const recentLists = new LRUCache<string, Promise<Resource[] | undefined>>({ max: 10, ttl: 1000 });

/** The lock is a Lease that is named after the node, and owned by the request that holds it. */
export async function lockHolder(node: string, { kube, signal }: Tools): Promise<Holder> {
  const query = { fieldSelector: `metadata.name=${node}` };
  const leases = await kube.list<KubeObject>(pathOf(LEASES), { query, signal }).catch(unlessOutOfReach);
  if (!leases) return 'unknown';
  return leases
    .flatMap(({ metadata }) => metadata.ownerReferences ?? [])
    .find(({ apiVersion }) => apiVersion.includes('dgxc.nvidia.com/'));
}

/** Names a request for the node that is not ours and has not ended, if there is one. */
export async function otherMaintenance(
  { name, values, task }: RequestFor<'resource'>,
  holder: Holder,
  tools: Tools,
): Promise<string | undefined> {
  if (holder && holder !== 'unknown' && !isOfSeries(holder.name, name))
    return `${holder.kind} ${holder.name} holds the janitor's lock on the node`;
  const version = task.template.apiVersion.split('/')[1];
  for (const [kind, plural] of Object.entries(PLURALS)) {
    const all = await listRecently(tools.kube, pathOf({ apiVersion: `${API_GROUP}/${version}`, plural }));
    const other = all?.find(
      ({ metadata, spec, status }) =>
        spec?.nodeName === values.node && metadata.name !== name && !status?.completionTime,
    );
    if (other) return `${kind} ${other.metadata.name} is active for the node`;
  }
  return undefined;
}

/** Our requests for a machine differ only in their number. A deleted one keeps the lock until the garbage collector comes. */
function isOfSeries(name: string, ours: string): boolean {
  return name.replace(/\d+$/, '') === ours.replace(/\d+$/, '');
}

function listRecently(kube: Kube, path: string): Promise<Resource[] | undefined> {
  const key = kube.server + path;
  const list = recentLists.get(key) ?? kube.list<Resource>(path, { query: OTHERS }).catch(unlessOutOfReach);
  if (!recentLists.has(key)) recentLists.set(key, list);
  return list;
}
