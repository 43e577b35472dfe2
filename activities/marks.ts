import type { Node } from '../core/kubernetes.js';
import { firstSeen, withEpisode } from '../core/ledger.js';
import type { NodePatch } from '../core/marks/patch.js';
import { LEASE_MS } from '../core/repair/lifecycle.js';
import { earliest, millisecondsOf } from '../core/stamp.js';
import { KubeError } from '../kube/errors.js';
import { nodePath } from '../kube/paths.js';
import { Conflict, retryOnConflict } from '../store/documents.js';
import { metrics } from '../telemetry/metrics.js';
import { assess, assessAfterFolding } from './assess.js';
import type { Job } from './context.js';

export function quarantine(job: Job): Promise<void> {
  return retryOnConflict(async () => {
    const { situation, step, save, handOver } = await assess(job);
    if (step.kind !== 'quarantine') return;
    await save(situation.ledger);
    handOver({ now: Date.now(), node: await patchNode(job, step.patch) });
    const starts = situation.findings.cordoning.map(({ fault }) => firstSeen(fault));
    if (step.patch.spec.unschedulable && starts.length > 0) {
      metrics.timeToCordon.observe((Date.now() - millisecondsOf(earliest(starts))) / 1000);
    }
  });
}

export function release(job: Job): Promise<void> {
  return retryOnConflict(async () => {
    const { situation, step, save } = await assessAfterFolding(job);
    if (step.kind !== 'release') return;
    await save(withEpisode(situation.ledger, { releaseLeaseUntil: Date.now() + LEASE_MS }));
    await patchNode(job, step.patch);
    if (situation.findings.counting.length > 0) {
      // The taints stay, so the episode goes on, and a later repair need not wait for the lease.
      await job.store.ledgers.update(job.node, (ledger) => withEpisode(ledger, { releaseLeaseUntil: undefined }));
    }
  });
}

/** If the Node has changed or gone since it was read, everything is worked out again. */
async function patchNode({ kube, node, signal }: Job, patch: NodePatch): Promise<Node> {
  try {
    return await kube.patch<Node>(nodePath(node), patch, { signal });
  } catch (error) {
    const stale = error instanceof KubeError && (error.code === 409 || error.objectMissing);
    throw stale ? new Conflict(error.message) : error;
  }
}
