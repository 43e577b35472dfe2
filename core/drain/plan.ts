import { isReady, type Pod } from '../kubernetes.js';
import type { PodReason } from '../reasons/pods.js';
import type { OpenSituation } from '../situation.js';
import { membershipOf } from '../workloads/membership.js';
import type { Membership } from '../workloads/workload.js';
import { lostGpusIn } from './lost.js';
import { deletionDeadline, gpusHeldBy, holdsAnyOf, neverFinishes, reasonToLeave } from './pods.js';
import { progressFor, type DrainProgress, type DrainScope } from './progress.js';
import { termsFor, type DrainContext, type Terms } from './terms.js';

export type Removal = 'evict' | 'delete' | 'force-delete';

interface Treatment {
  action: 'leave' | 'wait' | Removal;
  reason: PodReason;
  /** For a deletion, in place of the pod's own grace period. */
  graceSeconds?: number;
  /** When time alone changes the treatment. */
  changesAt?: number;
  overdueAt?: number;
}

export type PodPlan = Treatment & { pod: Pod; membership?: Membership };

export const MAX_LATECOMERS = 10;

/** The context of the drain under way, or of one that starts now. */
export function drainContext(
  current: OpenSituation,
  scope: DrainScope,
  pods: Pod[],
  ownNamespace: string,
): DrainContext {
  const { node, episode, policy, findings, now } = current;
  const firstPods = pods.flatMap((pod) => (reasonToLeave(pod, policy.drain, ownNamespace) ? [] : pod.metadata.uid));
  const progress = progressFor(episode, scope) ?? { gpus: scope.gpus, startedAt: now, firstPods, latecomersRemoved: 0 };
  const events = findings.cordoning.map(({ fault }) => fault.event);
  const lostGpus = lostGpusIn(events, episode.gpusBefore);
  return {
    node,
    scope,
    progress,
    settings: policy.drain,
    ownNamespace,
    forcedAt: episode.drainForcedAt,
    lostGpus,
    now,
  };
}

/** What to do about each pod, and why. */
export function planDrain(pods: Pod[], context: DrainContext): PodPlan[] {
  const { scope, settings, ownNamespace } = context;
  const workloads = pods.filter((pod) => !reasonToLeave(pod, settings, ownNamespace));
  const partial = scope.gpus.length > 0 && workloads.every((pod) => gpusHeldBy(pod));
  return pods.map((pod): PodPlan => {
    const bystander = partial && !holdsAnyOf(pod, scope.gpus);
    const code = reasonToLeave(pod, settings, ownNamespace) ?? (bystander ? 'other-gpu' : undefined);
    if (code) return { pod, action: 'leave', reason: { code } };
    return { pod, membership: membershipOf(pod, settings.workloads), ...treat(pod, context) };
  });
}

export function removes(plan: PodPlan): plan is PodPlan & { action: Removal } {
  return plan.action !== 'leave' && plan.action !== 'wait';
}

export function podsInTheWay(plans: PodPlan[]): Pod[] {
  return plans.filter((plan) => plan.action !== 'leave').map((plan) => plan.pod);
}

/** Also a pod that joins a drain late, as when that can no longer spare the other GPUs, gets its own notice. */
export function podsOwedNotice(plans: PodPlan[], { settings, progress, forcedAt }: DrainContext): Pod[] {
  if (!settings.notice || forcedAt !== undefined) return [];
  return podsInTheWay(plans).filter(
    ({ metadata }) => !metadata.deletionTimestamp && progress.notices?.[metadata.uid] === undefined,
  );
}

export function isLatecomer(pod: Pod, progress: DrainProgress): boolean {
  return !progress.firstPods.includes(pod.metadata.uid);
}

/** When the pod is to be removed, or undefined if it may run to its end. */
export function removalTime(pod: Pod, context: DrainContext): number | undefined {
  const { mode, from, timeoutAt } = termsFor(pod, context);
  if (mode === 'AllowCompletion') return undefined;
  const { settings, progress, now } = context;
  const noticeEnds = settings.notice ? (progress.notices?.[pod.metadata.uid] ?? now) + settings.notice.period : 0;
  return Math.max(noticeEnds, mode === 'Immediate' ? from : timeoutAt);
}

function treat(pod: Pod, context: DrainContext): Treatment {
  const { progress, forcedAt, now } = context;
  const terms = termsFor(pod, context);
  const { overdueAt, maxGraceSeconds } = terms;
  if (pod.metadata.deletionTimestamp) return { ...treatTerminating(pod, terms, context), overdueAt };

  const removeAt = removalTime(pod, context);
  const toBeRemoved = removeAt !== undefined || forcedAt !== undefined;
  if (isLatecomer(pod, progress) && progress.latecomersRemoved >= MAX_LATECOMERS && toBeRemoved)
    return { action: 'wait', reason: { code: 'keeps-coming-back' }, overdueAt: progress.startedAt };

  const graceSeconds = (pod.spec.terminationGracePeriodSeconds ?? 0) > maxGraceSeconds ? maxGraceSeconds : undefined;
  if (forcedAt !== undefined) return { action: 'delete', reason: { code: 'forced' }, graceSeconds, overdueAt };
  if (removeAt === undefined) return { action: 'wait', reason: reasonToWait(pod, terms), overdueAt };
  const evicts = terms.mode === 'Immediate';
  if (now < removeAt) {
    const reason = { code: evicts ? 'eviction-due' : 'deletion-due', at: removeAt } as const;
    return { action: 'wait', reason, changesAt: removeAt, overdueAt };
  }
  if (terms.lost) return { action: 'evict', reason: { code: 'lost', what: terms.lost }, overdueAt };
  if (evicts) return { action: 'evict', reason: { code: 'evicting' }, overdueAt };
  return { action: 'delete', reason: { code: 'deleting' }, graceSeconds, overdueAt };
}

function reasonToWait(pod: Pod, { keepsData }: Terms): PodReason {
  if (neverFinishes(pod)) return { code: keepsData ? 'endless-with-data' : 'endless' };
  return { code: keepsData ? 'keeps-data' : 'may-finish' };
}

/** The operator's deadline outranks the pod's. On a Ready node, only an order to delete cuts the pod short. */
function treatTerminating(pod: Pod, terms: Terms, { node, scope, forcedAt, now }: DrainContext): Treatment {
  const { mode, timeoutAt, maxGraceSeconds } = terms;
  const { deletionGracePeriodSeconds: grace = 0, finalizers = [] } = pod.metadata;
  const deadline = deletionDeadline(pod);
  const forced = forcedAt !== undefined;
  const graceOver = now >= deadline || (forced && deadline - grace * 1000 <= forcedAt);
  const timedOut = mode !== 'AllowCompletion' && now >= timeoutAt;
  if (!scope.strict && !isReady(node) && (graceOver || timedOut || forced))
    return { action: 'leave', reason: { code: 'unreachable' } };

  const policyDeletes = timedOut && mode === 'DeleteAfterTimeout';
  const timeoutAhead = mode !== 'AllowCompletion' && !timedOut ? timeoutAt : undefined;
  if (graceOver) {
    const mayForce = forced || (policyDeletes && !scope.strict);
    const reason = { code: 'stuck-terminating', finalizers } as const;
    return { action: mayForce && grace > 0 ? 'force-delete' : 'wait', reason, changesAt: timeoutAhead };
  }
  const reason = { code: 'terminating' } as const;
  const changesAt = Math.min(deadline, timeoutAhead ?? Infinity);
  const shorten = (forced || policyDeletes) && grace > maxGraceSeconds;
  return shorten
    ? { action: 'delete', reason, graceSeconds: maxGraceSeconds, changesAt }
    : { action: 'wait', reason, changesAt };
}
