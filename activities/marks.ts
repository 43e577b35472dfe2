import type { Node } from '../core/kubernetes.js';
import { firstSeen, withEpisode } from '../core/ledger.js';
import type { NodePatch } from '../core/marks/patch.js';
import { LEASE_MS, REQUEST_DEADLINE_MS } from '../core/repair/lifecycle.js';
import { earliest, millisecondsOf } from '../core/stamp.js';
import { withDeadline } from '../platform/deadline.js';
import { patchNode } from '../platform/patch-node.js';
import { retryOnConflict } from '../platform/store/documents.js';
import { happenings } from '../platform/telemetry/happenings.js';
import { metrics } from '../platform/telemetry/metrics.js';
import type { NodeContext } from './context.js';
import { retractNotice } from './notice.js';
import { planStep, planStepAfterFolding } from './plan-step.js';

/** Returns whether any marks were due. */
export function quarantine(ctx: NodeContext): Promise<boolean> {
  return retryOnConflict(async () => {
    const { situation, step, save, handOver } = await planStep(ctx);
    if (step.kind !== 'quarantine' || !situation.node) return false;
    const signal = withDeadline(ctx.signal, REQUEST_DEADLINE_MS);
    const marking = { resourceVersion: step.patch.metadata.resourceVersion, leaseUntil: Date.now() + LEASE_MS };
    await save(withEpisode(situation.ledger, { marking }));
    handOver({ now: Date.now(), node: await applyPatch({ ...ctx, signal }, situation.node, step.patch) });
    const starts = situation.findings.cordoning.map(({ fault }) => firstSeen(fault));
    if (step.patch.spec.unschedulable && starts.length > 0) {
      metrics.timeToCordon.observe((Date.now() - millisecondsOf(earliest(starts))) / 1000);
    }
    return true;
  });
}

export function release(ctx: NodeContext): Promise<void> {
  return retryOnConflict(async () => {
    const { situation, step, save } = await planStepAfterFolding(ctx);
    if (step.kind !== 'release' || !situation.node) return;
    // The deadline starts before the lease does, so the patch cannot outlast it.
    const signal = withDeadline(ctx.signal, REQUEST_DEADLINE_MS);
    await save(withEpisode(situation.ledger, { releaseLeaseUntil: Date.now() + LEASE_MS }));
    await applyPatch({ ...ctx, signal }, situation.node, step.patch);
    if (situation.findings.counting.length > 0) {
      // The taints stay, so the episode goes on, and a later repair need not wait for the lease.
      await ctx.store.ledgers.update(ctx.node, (ledger) => withEpisode(ledger, { releaseLeaseUntil: undefined }));
      if (situation.ledger.episode?.noticeGiven) await retractNotice(ctx);
    }
  });
}

async function applyPatch({ kube, signal }: NodeContext, node: Node, patch: NodePatch): Promise<Node> {
  const patched = await patchNode(kube, node.metadata.name, patch, signal);
  happenings.emit('nodePatched', node, patch);
  return patched;
}
