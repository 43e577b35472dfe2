import { afterTurn, dueNow, FRESH_PACE, nextTryAt, type Setback } from '../core/drain/pace.js';
import {
  drainContext,
  isLatecomer,
  planDrain,
  podsInTheWay,
  podsOwedNotice,
  removes,
  type PodPlan,
} from '../core/drain/plan.js';
import { podName } from '../core/drain/pods.js';
import { withNotices, type DrainProgress, type DrainReport } from '../core/drain/progress.js';
import { reportOn, reportOnVolumes } from '../core/drain/report.js';
import type { DrainContext } from '../core/drain/terms.js';
import type { Pod } from '../core/kubernetes.js';
import { withEpisode } from '../core/ledger.js';
import { REQUEST_DEADLINE_MS } from '../core/repair/intent.js';
import { notePodsRemoved } from '../core/report/notes.js';
import { openSituation } from '../core/steps/next-step.js';
import { withWorkloadsOf } from '../core/workloads/hit.js';
import { gangsOf } from '../core/workloads/membership.js';
import { withDeadline } from '../platform/deadline.js';
import { KubeError } from '../platform/kube/errors.js';
import { podsOn, removePod } from '../platform/kube/pods.js';
import { happenings } from '../platform/telemetry/happenings.js';
import type { NodeContext } from './context.js';
import { callUnderLease, type Warrant } from './drain-calls.js';
import { volumesInTheWay } from './drain-check.js';
import { announceNotice, giveNotice } from './notice.js';
import { planStepAfterFolding } from './plan-step.js';
import { spreadNotices, withdrawNotices } from './workload-notices.js';

interface Result {
  report: DrainReport;
  /** When time alone changes the plan. */
  changesAt: number;
  /** When the next pod that was refused or held back has its turn. */
  retryAt?: number;
  /** Whether it asked for any pod to be removed. */
  asked?: boolean;
  /** Whether something is under way that a watch on the pods may not show. */
  settling?: boolean;
}

export interface Pass extends Result {
  /** The report that was stored before this pass. */
  earlier?: DrainReport;
  /** Whether the drain was on record as failing. */
  wasFailing: boolean;
}

interface Look extends Warrant {
  pods: Pod[];
  plans: PodPlan[];
  context: DrainContext;
}

/** As many as fit well within one deadline. */
const NOTICES_PER_PASS = 150;

/** Plans, removes the pods that are due, and reports what is left. Undefined if the drain is no longer wanted. */
export async function drainOnce(ctx: NodeContext): Promise<Pass | undefined> {
  const look = await lookAt(ctx);
  if (!look) return undefined;
  const { plans, context, ledger } = look;
  const unwarned = podsOwedNotice(plans, context).slice(0, NOTICES_PER_PASS);
  if (unwarned.length > 0) {
    await warn(ctx, look, unwarned);
    // Notice takes time, in which the drain may have been called off.
    return drainOnce(ctx);
  }
  const result = podsInTheWay(plans).length > 0 ? await removeDuePods(ctx, look) : await awaitVolumes(ctx, look);
  return { ...result, earlier: context.progress.report, wasFailing: ledger.problem !== undefined };
}

async function lookAt(ctx: NodeContext): Promise<Look | undefined> {
  const deadline = withDeadline(new AbortController().signal, REQUEST_DEADLINE_MS);
  // The pods come first, so that nothing lies between the last check and the evictions.
  const pods = await podsOn(ctx.kube, ctx.node, ctx.signal);
  const { situation, step, save } = await planStepAfterFolding(ctx);
  const current = openSituation(situation);
  if (step.kind !== 'drain' || !current) return undefined;
  const context = drainContext(current, step.scope, pods, ctx.namespace);
  const plans = planDrain(pods, context);
  const ledger = withWorkloadsOf(current.ledger, podsInTheWay(plans), context.settings.workloads);
  return { pods, plans, context, deadline, save, ledger: withEpisode(ledger, { drain: context.progress }) };
}

async function warn(ctx: NodeContext, look: Look, unwarned: Pod[]): Promise<void> {
  const { pods, context } = look;
  let warrant: Look | undefined = look;
  if (context.settings.notice?.webhook) {
    // The webhook goes first. While it fails the deadlines keep moving, and the pods should not be shown those.
    await look.save(look.ledger);
    await ctx.guard.check();
    ctx.signal.throwIfAborted();
    await announceNotice({ ...ctx, signal: look.deadline }, unwarned, context);
    // It may have used up the deadline.
    warrant = await lookAt(ctx);
    if (warrant?.context.progress.startedAt !== context.progress.startedAt) return;
  }
  const { ledger, deadline: signal } = warrant;
  const { workloads } = context.settings;
  const gangsNoticed = gangsOf(unwarned, workloads, ledger.episode?.gangsNoticed);
  const results = await callUnderLease(
    ctx,
    { ...warrant, ledger: withEpisode(ledger, { noticeGiven: true, gangsNoticed }) },
    unwarned.map((pod) => () => giveNotice({ ...ctx, signal }, pod, context)),
  );
  throwFirstFailure(results);
  await spreadNotices(ctx, gangsOf(unwarned, workloads));
  await amendProgress(ctx, look, (stored) => withNotices(stored, pods, unwarned, context.now));
}

async function removeDuePods(ctx: NodeContext, look: Look): Promise<Result> {
  const { plans } = look;
  const { progress, forcedAt, now } = look.context;
  const { pace: before = FRESH_PACE } = progress;
  const wanted = plans.filter(removes);
  const due = dueNow(wanted, before, now);
  const calls = due.map(
    ({ pod, action, graceSeconds }) =>
      () =>
        removePod(ctx.kube, pod, action, look.deadline, graceSeconds),
  );
  if (calls.length === 0) await look.save(look.ledger);
  const results = calls.length > 0 ? await callUnderLease(ctx, look, calls) : [];

  const setbacks = due.map(({ pod }, index) => setbackIn(pod, results[index]));
  const accepted = due.filter((_plan, index) => !setbacks[index]);
  const removed = accepted.filter(({ pod }) => !pod.metadata.deletionTimestamp);
  for (const { pod, action } of removed) {
    if (action === 'delete' && forcedAt === undefined) happenings.emit('podDeletedByPolicy', pod);
  }
  const left = wanted.filter((plan) => !accepted.includes(plan)).map(({ pod }) => pod);
  const pace = afterTurn(
    before,
    left,
    setbacks.filter((setback) => setback !== undefined),
    Date.now(),
  );
  const report = reportOn(plans, pace);
  const latecomers = removed.filter(({ pod }) => isLatecomer(pod, progress)).length;
  await amendProgress(
    ctx,
    look,
    (stored) => ({
      ...stored,
      report,
      pace,
      volumesSince: undefined,
      latecomersRemoved: stored.latecomersRemoved + latecomers,
    }),
    removed.map(({ pod }) => podName(pod)),
  );
  throwFirstFailure(results);
  return {
    report,
    changesAt: Math.min(...plans.map((plan) => plan.changesAt ?? Infinity)),
    retryAt: nextTryAt(left, pace, Date.now()),
    asked: due.length > 0,
    settling: accepted.length > 0,
  };
}

async function awaitVolumes(ctx: NodeContext, { pods, context, ledger, save }: Look): Promise<Result> {
  const { progress, scope, now } = context;
  // The node may stay out for weeks, and a deadline that has passed should not.
  await withdrawNotices(ctx, ledger.episode?.gangsNoticed ?? []);
  const waits = await volumesInTheWay(ctx, pods, context);
  const report = reportOnVolumes(waits);
  const volumesSince = progress.volumesSince ?? (waits.length > 0 ? now : undefined);
  // Each call names its pod's UID, so on an empty node a late one can hit nothing.
  const lease = scope.gpus.length === 0 && { drainLeaseUntil: undefined };
  const drain = { ...progress, report, volumesSince, pace: undefined };
  await save(withEpisode(ledger, { drain, gangsNoticed: undefined, ...lease }));
  return { report, changesAt: waits[0]?.reason.until ?? Infinity, settling: waits.length > 0 };
}

function setbackIn(
  { metadata: { uid } }: Pod,
  result?: PromiseSettledResult<Setback | undefined>,
): Setback | undefined {
  if (result?.status !== 'rejected') return result?.value;
  return { uid, retryAfterMs: result.reason instanceof KubeError ? result.reason.retryAfterMs : 0 };
}

function throwFirstFailure(results: PromiseSettledResult<unknown>[]): void {
  const failure = results.find((result) => result.status === 'rejected');
  if (failure) throw failure.reason;
}

async function amendProgress(
  ctx: NodeContext,
  { ledger: { episode }, context: { progress } }: Look,
  amend: (stored: DrainProgress) => DrainProgress,
  removed: string[] = [],
): Promise<void> {
  await ctx.store.ledgers.update(
    ctx.node,
    (ledger) => {
      if (ledger.episode?.number !== episode?.number) return ledger;
      const [noted, stored] = [notePodsRemoved(ledger, removed), ledger.episode?.drain];
      return stored?.startedAt === progress.startedAt ? withEpisode(noted, { drain: amend(stored) }) : noted;
    },
    { repeatable: true },
  );
}
