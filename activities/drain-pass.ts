import {
  drainContext,
  isLatecomer,
  planDrain,
  podsInTheWay,
  podsOwedNotice,
  reportOn,
  type PodPlan,
} from '../core/drain/plan.js';
import { withNotices, type DrainProgress, type DrainReport } from '../core/drain/progress.js';
import type { Pod } from '../core/kubernetes.js';
import { withEpisode, type Episode } from '../core/ledger.js';
import { openSituation } from '../core/steps/next-step.js';
import { podsOn, removePod } from '../platform/kube/pods.js';
import { happenings } from '../platform/telemetry/happenings.js';
import type { NodeContext } from './context.js';
import { giveNotice } from './notice.js';
import { planStepAfterFolding } from './plan-step.js';

export interface Pass {
  /** The report that was stored before this pass. */
  earlier?: DrainReport;
  report: DrainReport;
  plans: PodPlan[];
  /** Whether the drain was on record as failing. */
  wasFailing: boolean;
}

/** Plans, removes the pods that are due, and reports what is left. Undefined if the drain is no longer wanted. */
export async function drainOnce(ctx: NodeContext): Promise<Pass | undefined> {
  // The pods come first, so that nothing lies between the last check and the evictions.
  const pods = await podsOn(ctx.kube, ctx.node, ctx.signal);
  const { situation, step, save } = await planStepAfterFolding(ctx);
  const current = openSituation(situation);
  if (step.kind !== 'drain' || !current) return undefined;

  const terms = drainContext(current, step.scope, pods, ctx.namespace);
  const { progress } = terms;
  const plans = planDrain(pods, terms);
  const inTheWay = podsInTheWay(plans);
  const unwarned = podsOwedNotice(plans, terms);
  const begun = inTheWay.length > 0 ? progress : { ...progress, report: reportOn(plans, new Map()) };
  await save(withEpisode(current.ledger, { drain: begun, ...(unwarned.length > 0 && { noticeGiven: true }) }));

  if (unwarned.length > 0) {
    await giveNotice(ctx, unwarned, terms);
    await amendProgress(ctx, current.episode, progress, (stored) => withNotices(stored, pods, unwarned, terms.now));
    // Notice takes time, in which the drain may have been called off.
    return drainOnce(ctx);
  }

  const { refusals, removed, failure } = await removeDuePods(ctx, plans);
  for (const { pod, action } of plans) {
    if (action === 'delete' && terms.forcedAt === undefined && removed.includes(pod))
      happenings.emit('podDeletedByPolicy', pod);
  }
  const report = reportOn(plans, refusals);
  const latecomers = removed.filter((pod) => isLatecomer(pod, progress)).length;
  if (inTheWay.length > 0) {
    await amendProgress(ctx, current.episode, progress, (stored) => ({
      ...stored,
      report,
      latecomersRemoved: stored.latecomersRemoved + latecomers,
    }));
  }
  if (failure) throw failure.reason;
  return { earlier: progress.report, report, plans, wasFailing: current.ledger.problem !== undefined };
}

interface Removals {
  refusals: Map<string, string>;
  removed: Pod[];
  failure?: PromiseRejectedResult;
}

/** One pod's failure does not keep the others from being tried. */
async function removeDuePods(ctx: NodeContext, plans: PodPlan[]): Promise<Removals> {
  const refusals = new Map<string, string>();
  const removed: Pod[] = [];
  const results = await Promise.allSettled(
    plans.map(async ({ pod, action }) => {
      if (action === 'leave' || action === 'wait') return;
      const refusal = await removePod(ctx.kube, pod, action, ctx.signal);
      if (refusal) refusals.set(pod.metadata.uid, refusal);
      else removed.push(pod);
    }),
  );
  return { refusals, removed, failure: results.find((result) => result.status === 'rejected') };
}

async function amendProgress(
  ctx: NodeContext,
  episode: Episode,
  progress: DrainProgress,
  amend: (stored: DrainProgress) => DrainProgress,
): Promise<void> {
  await ctx.store.ledgers.update(
    ctx.node,
    (ledger) => {
      const stored = ledger.episode?.number === episode.number ? ledger.episode.drain : undefined;
      return stored?.startedAt === progress.startedAt ? withEpisode(ledger, { drain: amend(stored) }) : ledger;
    },
    { repeatable: true },
  );
}
