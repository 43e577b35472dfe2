/** Carries a drain's notice to the pods of its workloads on other nodes. */
import PQueue from 'p-queue';
import type { Pod } from '../core/kubernetes.js';
import { membershipOf } from '../core/workloads/membership.js';
import { noticeChanges } from '../core/workloads/notices.js';
import { workloadName, type Membership } from '../core/workloads/workload.js';
import { KubeError } from '../platform/kube/errors.js';
import { podPath } from '../platform/kube/paths.js';
import { showNotice } from '../platform/kube/pods.js';
import type { NodeContext } from './context.js';

const PODS_AT_ONCE = 10;
/** A pod may change under us, by its kubelet or by the drain of another node. */
const ROUNDS = 5;

export async function spreadNotices(ctx: NodeContext, gangs: Membership[]): Promise<void> {
  for (const gang of gangs) await bringUpToDate(ctx, gang);
}

/** This node's drain is over. A pod is left with the notice of another node's, if there is one. */
export async function withdrawNotices(ctx: NodeContext, gangs: Membership[]): Promise<void> {
  for (const gang of gangs) await bringUpToDate(ctx, gang, ctx.node);
}

async function bringUpToDate(ctx: NodeContext, gang: Membership, over?: string, round = 1): Promise<void> {
  const changes = noticeChanges(gang.workload, await podsOf(ctx, gang), over);
  const queue = new PQueue({ concurrency: PODS_AT_ONCE });
  const results = await Promise.allSettled(
    changes.map(({ pod, annotations }) => {
      const { resourceVersion } = pod.metadata;
      return queue.add(() => showNotice(ctx.kube, pod, annotations, { resourceVersion, signal: ctx.signal }));
    }),
  );
  const failures = results.flatMap((result) => (result.status === 'rejected' ? [result.reason as unknown] : []));
  if (failures.length === 0) return;
  const other = failures.find((error) => !(error instanceof KubeError && error.code === 409));
  if (other || round === ROUNDS) throw other ?? failures[0];
  return bringUpToDate(ctx, gang, over, round + 1);
}

async function podsOf({ kube, policy, signal }: NodeContext, { workload, selector }: Membership): Promise<Pod[]> {
  const belongs = (pod: Pod): boolean => {
    const own = membershipOf(pod, policy().drain.workloads);
    return own !== undefined && workloadName(own.workload) === workloadName(workload);
  };
  const pods: Pod[] = [];
  const pages = kube.pages<Pod>(podPath(workload.namespace), { query: { labelSelector: selector }, signal });
  for await (const page of pages) pods.push(...page.items.filter(belongs));
  return pods;
}
