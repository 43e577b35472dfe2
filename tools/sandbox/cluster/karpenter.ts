import type { Resource } from '../../../core/kubernetes.js';
import { KINDS } from './kinds.js';
import { repair, terminate } from './machine.js';
import { KARPENTER_FINALIZER } from './nodes.js';
import type { Simulation } from './simulation.js';

/** Karpenter's termination of a deleted NodeClaim. A claim cannot report failure, so one that fails just stays. */
export function startKarpenter(simulation: Simulation): void {
  simulation.control<Resource>({
    kind: KINDS.NodeClaim,
    wants: ({ metadata }) => Boolean(metadata.deletionTimestamp && metadata.finalizers?.includes(KARPENTER_FINALIZER)),
    async run(task, claim) {
      const nodeName = claim.status?.nodeName;
      const stuck =
        typeof nodeName === 'string' && !(await repair(task, nodeName, terminate)) && (await task.readNode(nodeName));
      if (!stuck) await task.setFinalizer(KINDS.NodeClaim, claim, KARPENTER_FINALIZER, false);
    },
  });
}
