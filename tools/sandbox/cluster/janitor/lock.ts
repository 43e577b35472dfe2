import type { KubeObject, Resource } from '../../../../core/kubernetes.js';
import { pathOf } from '../../../../platform/kube/paths.js';
import type { Kind } from '../kinds.js';
import { nodeSetting } from '../knobs.js';
import type { Task } from '../task.js';
import { gpusIn, NAMESPACE, nodeOf, ownedBy, whenAtWork } from './requests.js';

/** One Lease for each node under maintenance, named after it. Its owner is the holder, and it never expires. */
export const LOCKS = { apiVersion: 'coordination.k8s.io/v1', plural: 'leases', namespace: NAMESPACE };

const RETRY_MS = 250;

/** Waits for the lock, and writes no status meanwhile. Returns the holder instead, if the request ends as its duplicate. */
export async function takeLock(task: Task, kind: Kind, request: Resource): Promise<string | undefined> {
  const metadata = { name: nodeOf(request), ownerReferences: [ownedBy(kind, request)] };
  for (; ; await task.sleep(RETRY_MS)) {
    const node = await whenAtWork(task, request);
    if (await task.call((kube) => kube.createOnce(pathOf(LOCKS), { metadata }))) return undefined;
    const holder = (await lockOf(task, request))?.metadata.ownerReferences?.[0];
    if (holder?.uid === request.metadata.uid) return undefined;
    const endsDuplicates = nodeSetting(node, 'janitor-duplicates') === 'ended' && !request.metadata.deletionTimestamp;
    if (!endsDuplicates || holder?.kind !== kind.kind) continue;
    const other = await task.call((kube) => kube.find<Resource>(pathOf(kind, holder.name)));
    if (other && !other.status?.completionTime && overlap(request, other)) return `${holder.kind}/${holder.name}`;
  }
}

export async function releaseLock(task: Task, request: Resource): Promise<void> {
  const lock = await lockOf(task, request);
  if (lock?.metadata.ownerReferences?.[0]?.uid !== request.metadata.uid) return;
  await task.call((kube) => kube.remove(pathOf(LOCKS, lock.metadata.name)));
}

function lockOf(task: Task, request: Resource): Promise<KubeObject | undefined> {
  return task.call((kube) => kube.find<KubeObject>(pathOf(LOCKS, nodeOf(request))));
}

/** A request that lists no GPUs is for the whole node. */
function overlap(one: Resource, other: Resource): boolean {
  const [ours, theirs] = [gpusIn(one), gpusIn(other)];
  return ours.length === 0 || theirs.length === 0 || ours.some((uuid) => theirs.includes(uuid));
}
