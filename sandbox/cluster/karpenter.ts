import type { Resource } from '../../core/kubernetes.js';
import { pathOf } from '../../kube/paths.js';
import { KINDS } from './kinds.js';
import { repair, terminate } from './machine.js';
import { KARPENTER_FINALIZER } from './nodes.js';
import type { Simulation } from './simulation.js';
import type { Task } from './task.js';

/** Karpenter's termination of a deleted NodeClaim. A claim cannot report failure, so one that fails just stays. */
export function startKarpenter(simulation: Simulation): void {
  simulation.control<Resource>({
    kind: KINDS.NodeClaim,
    wants: ({ metadata }) => Boolean(metadata.deletionTimestamp && metadata.finalizers?.includes(KARPENTER_FINALIZER)),
    async run(task, claim) {
      const nodeName = claim.status?.nodeName;
      const stuck =
        typeof nodeName === 'string' && !(await repair(task, nodeName, terminate)) && (await task.readNode(nodeName));
      if (!stuck) await dropFinalizer(task, pathOf(KINDS.NodeClaim, claim.metadata.name));
    },
  });
}

function dropFinalizer(task: Task, path: string): Promise<void> {
  return task.call(async (kube) => {
    const { resourceVersion, finalizers = [] } = (await kube.get<Resource>(path)).metadata;
    const others = finalizers.filter((finalizer) => finalizer !== KARPENTER_FINALIZER);
    await kube.patch(path, { metadata: { resourceVersion, finalizers: others } });
  });
}
