import { bootIdOf, type Node } from '../core/kubernetes.js';
import { firstSeen, withEpisode, type Ledger } from '../core/ledger.js';
import { afterRehearsal, strippedFrom } from '../core/marks/admission.js';
import type { NodePatch } from '../core/marks/patch.js';
import { isMarked } from '../core/marks/record.js';
import { cordonedAgain } from '../core/reasons/node-waits.js';
import { LEASE_MS, REQUEST_DEADLINE_MS } from '../core/repair/intent.js';
import { unreconciled } from '../core/restore/doubt.js';
import type { Situation } from '../core/situation.js';
import { earliest, millisecondsOf } from '../core/stamp.js';
import { withDeadline } from '../platform/deadline.js';
import { recordEvent } from '../platform/kube/events.js';
import { patchNode } from '../platform/patch-node.js';
import { retryOnConflict } from '../platform/store/documents.js';
import { failureLog } from '../platform/telemetry/failure-log.js';
import { happenings } from '../platform/telemetry/happenings.js';
import { metrics } from '../platform/telemetry/metrics.js';
import type { NodeContext } from './context.js';
import { retractNotice } from './notice.js';
import { planStep, planStepAfterFolding } from './plan-step.js';

const reportEvent = failureLog('node events');

/** Returns whether any marks were due. */
export function quarantine(ctx: NodeContext): Promise<boolean> {
  return retryOnConflict(async () => {
    const { situation, step, save } = await planStep(ctx);
    const { node, ledger } = situation;
    if (step.kind !== 'quarantine' || !node) return false;
    if (!unreconciled(situation.controls)) await ctx.guard.checkIfPossible();
    const signal = withDeadline(ctx.signal, REQUEST_DEADLINE_MS);
    if (step.rehearsal) {
      const answer = await patchNode(ctx.kube, ctx.node, step.patch, signal, { dryRun: 'All' });
      await save(afterRehearsal(ledger, strippedFrom(step.patch, node, answer), Date.now()));
      return true;
    }
    await save(withMarkingLease(ledger, node));
    await putOnMarks({ ...ctx, signal }, situation, node, step.patch);
    return true;
  });
}

/** To be stored before the patch is sent. The deadline of that must have started already, so that it ends first. */
export function withMarkingLease(ledger: Ledger, node: Node): Ledger {
  const now = Date.now();
  return withEpisode(ledger, {
    marking: { resourceVersion: node.metadata.resourceVersion, leaseUntil: now + LEASE_MS, unverified: true },
    ...(!isMarked(node) && { markedAfreshAt: now }),
  });
}

/** Returns the Node with its marks, unless admission control has stripped any. */
export async function putOnMarks(
  ctx: NodeContext,
  { ledger, findings }: Situation,
  node: Node,
  patch: NodePatch,
): Promise<Node | undefined> {
  const { answer, isWhole } = await applyPatch(ctx, ledger, node, patch, false);
  if (!isWhole) return undefined;
  if (ledger.episode?.uncordon?.putBack) await announceCordon(ctx, answer);
  else if (patch.spec.unschedulable && findings.cordoning.length > 0) {
    const began = earliest(findings.cordoning.map(({ fault }) => firstSeen(fault)));
    metrics.timeToCordon.observe((Date.now() - millisecondsOf(began)) / 1000);
  }
  return answer;
}

export function release(ctx: NodeContext): Promise<void> {
  return retryOnConflict(async () => {
    const { situation, step, save } = await planStepAfterFolding(ctx);
    if (step.kind !== 'release' || !situation.node) return;
    // The deadline starts before the lease does, so the patch cannot outlast it.
    const signal = withDeadline(ctx.signal, REQUEST_DEADLINE_MS);
    await save(withEpisode(situation.ledger, { releaseLeaseUntil: Date.now() + LEASE_MS }));
    await ctx.guard.checkpoint();
    await applyPatch({ ...ctx, signal }, situation.ledger, situation.node, step.patch, true);
    if (situation.findings.counting.length > 0) {
      // The taints stay, so the episode goes on, and a later repair need not wait for the lease.
      await ctx.store.ledgers.update(ctx.node, (ledger) => withEpisode(ledger, { releaseLeaseUntil: undefined }));
      await retractNotice(ctx, situation.ledger.episode);
    }
  });
}

/** Reads the answer, since admission control may have changed the patch. */
async function applyPatch(
  { kube, store, signal }: NodeContext,
  ledger: Ledger,
  node: Node,
  patch: NodePatch,
  lifting: boolean,
): Promise<{ answer: Node; isWhole: boolean }> {
  const answer = await patchNode(kube, ledger.node, patch, signal);
  const what = strippedFrom(patch, node, answer);
  const isWhole = what.length === 0;
  if (isWhole) happenings.emit('nodePatched', node, patch);
  if (!isWhole || ledger.episode?.stripped) {
    const stripped = isWhole ? undefined : { what, at: Date.now(), lifting };
    await store.ledgers.update(ledger.node, (stored) => withEpisode(stored, { stripped }));
  }
  return { answer, isWhole };
}

/** The cordon is back whether or not the Event can be recorded. */
async function announceCordon({ kube, node: name }: NodeContext, node: Node): Promise<void> {
  const event = {
    type: 'Warning',
    reason: 'LazaretCordonedAgain',
    message: cordonedAgain(name),
    occasion: bootIdOf(node),
  } as const;
  await recordEvent(kube, 'Node', node, event).catch(reportEvent);
}
