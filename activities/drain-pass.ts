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
import { caseOf } from '../core/steps/next-step.js';
import { podsOn, removePod } from '../platform/kube/pods.js';
import { happenings } from '../platform/telemetry/happenings.js';
import { assessAfterFolding } from './plan-step.js';
import type { Job } from './context.js';
import { giveNotice } from './notice.js';

export interface Pass {
  /** The report that was stored before this pass. */
  earlier?: DrainReport;
  report: DrainReport;
  plans: PodPlan[];
  /** Whether the drain was on record as failing. */
  wasFailing: boolean;
}

/** Plans, removes the pods that are due, and reports what is left. Undefined if the drain is no longer wanted. */
export async function drainOnce(job: Job): Promise<Pass | undefined> {
  // The pods come first, so that nothing lies between the last check and the evictions.
  const pods = await podsOn(job.kube, job.node, job.signal);
  const { situation, step, save } = await assessAfterFolding(job);
  const current = caseOf(situation);
  if (step.kind !== 'drain' || !current) return undefined;

  const context = drainContext(current, step.scope, pods, job.namespace);
  const { progress } = context;
  const plans = planDrain(pods, context);
  const inTheWay = podsInTheWay(plans);
  const unwarned = podsOwedNotice(plans, context);
  const begun = inTheWay.length > 0 ? progress : { ...progress, report: reportOn(plans, new Map()) };
  await save(withEpisode(current.ledger, { drain: begun, ...(unwarned.length > 0 && { noticeGiven: true }) }));

  if (unwarned.length > 0) {
    await giveNotice(job, unwarned, context);
    await amendProgress(job, current.episode, progress, (stored) => withNotices(stored, pods, unwarned, context.now));
    // Notice takes time, in which the drain may have been called off.
    return drainOnce(job);
  }

  const { refusals, removed, failure } = await removeDuePods(job, plans);
  for (const { pod, action } of plans) {
    if (action === 'delete' && context.forcedAt === undefined && removed.includes(pod))
      happenings.emit('podDeletedByPolicy', pod);
  }
  const report = reportOn(plans, refusals);
  const latecomers = removed.filter((pod) => isLatecomer(pod, progress)).length;
  if (inTheWay.length > 0) {
    await amendProgress(job, current.episode, progress, (stored) => ({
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
async function removeDuePods(job: Job, plans: PodPlan[]): Promise<Removals> {
  const refusals = new Map<string, string>();
  const removed: Pod[] = [];
  const results = await Promise.allSettled(
    plans.map(async ({ pod, action }) => {
      if (action === 'leave' || action === 'wait') return;
      const refusal = await removePod(job.kube, pod, action, job.signal);
      if (refusal) refusals.set(pod.metadata.uid, refusal);
      else removed.push(pod);
    }),
  );
  return { refusals, removed, failure: results.find((result) => result.status === 'rejected') };
}

async function amendProgress(
  job: Job,
  episode: Episode,
  progress: DrainProgress,
  amend: (stored: DrainProgress) => DrainProgress,
): Promise<void> {
  await job.store.ledgers.update(
    job.node,
    (ledger) => {
      const stored = ledger.episode?.number === episode.number ? ledger.episode.drain : undefined;
      return stored?.startedAt === progress.startedAt ? withEpisode(ledger, { drain: amend(stored) }) : ledger;
    },
    { repeatable: true },
  );
}
