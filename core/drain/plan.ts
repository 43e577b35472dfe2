import { timeText } from '../duration.js';
import { isReady, type Node, type Pod } from '../kubernetes.js';
import type { DrainMode, DrainSettings } from '../policy.js';
import { matchesGlob, selects } from '../selector.js';
import type { OpenSituation } from '../situation.js';
import { deletionDeadline, gpusHeldBy, holdsAnyOf, ownerKindOf, podName, reasonToLeave } from './pods.js';
import { progressFor, type DrainProgress, type DrainReport, type DrainScope } from './progress.js';

export interface DrainContext {
  node: Node;
  scope: DrainScope;
  progress: DrainProgress;
  settings: DrainSettings;
  ownNamespace: string;
  /** When a person asked for the pods to be deleted. */
  forcedAt?: number;
  now: number;
}

interface Treatment {
  action: 'leave' | 'wait' | 'evict' | 'delete' | 'force-delete';
  why: string;
  /** When time alone changes the treatment. */
  changesAt?: number;
  overdueAt?: number;
}

export type PodPlan = Treatment & { pod: Pod };

export const MAX_LATECOMERS = 10;
const HOUR = 3_600_000;
const NEVER_FINISH = ['ReplicaSet', 'StatefulSet'];

/** The context of the drain under way, or of one that starts now. */
export function drainContext(
  current: OpenSituation,
  scope: DrainScope,
  pods: Pod[],
  ownNamespace: string,
): DrainContext {
  const { node, episode, policy, now } = current;
  const firstPods = pods.flatMap((pod) => (reasonToLeave(pod, policy.drain, ownNamespace) ? [] : pod.metadata.uid));
  const progress = progressFor(episode, scope) ?? { gpus: scope.gpus, startedAt: now, firstPods, latecomersRemoved: 0 };
  return { node, scope, progress, settings: policy.drain, ownNamespace, forcedAt: episode.drainForcedAt, now };
}

/** What to do about each pod, and why. */
export function planDrain(pods: Pod[], context: DrainContext): PodPlan[] {
  const { scope, settings, ownNamespace } = context;
  const workloads = pods.filter((pod) => !reasonToLeave(pod, settings, ownNamespace));
  const partial = scope.gpus.length > 0 && workloads.every((pod) => gpusHeldBy(pod));
  return pods.map((pod): PodPlan => {
    const bystander = partial && !holdsAnyOf(pod, scope.gpus);
    const why = reasonToLeave(pod, settings, ownNamespace) ?? (bystander ? 'does not hold the GPU' : undefined);
    return { pod, ...(why ? { action: 'leave', why } : treat(pod, context)) };
  });
}

/** `refusals` holds, by pod UID, why the API server would not remove a pod. */
export function reportOn(plans: PodPlan[], refusals: Map<string, string>): DrainReport {
  const inTheWay = plans.filter((plan) => plan.action !== 'leave');
  const overdueAt = Math.min(...inTheWay.map((plan) => plan.overdueAt ?? Infinity));
  return {
    blockers: inTheWay.map(({ pod, why }) => `${podName(pod)} ${refusals.get(pod.metadata.uid) ?? why}`).sort(),
    ...(overdueAt < Infinity && { overdueAt }),
  };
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
  const { mode, from, timeout } = termsFor(pod, context);
  if (mode === 'AllowCompletion') return undefined;
  const { settings, progress, now } = context;
  const noticeEnds = settings.notice ? (progress.notices?.[pod.metadata.uid] ?? now) + settings.notice.period : 0;
  return Math.max(noticeEnds, mode === 'Immediate' ? from : from + timeout);
}

function treat(pod: Pod, context: DrainContext): Treatment {
  const { progress, settings, forcedAt, now } = context;
  const { mode, from, timeout, why } = termsFor(pod, context);
  const removeAt = removalTime(pod, context);
  const overdueAt = from + timeout + (mode === 'DeleteAfterTimeout' ? (settings.timeout ?? HOUR) : 0);

  if (pod.metadata.deletionTimestamp) {
    const policyDeletes = mode === 'DeleteAfterTimeout' && now >= from + timeout;
    const treatment = treatTerminating(pod, policyDeletes, context);
    const changesAt = mode === 'DeleteAfterTimeout' && !policyDeletes ? from + timeout : undefined;
    return { changesAt, ...treatment, overdueAt };
  }
  const toBeRemoved = removeAt !== undefined || forcedAt !== undefined;
  if (isLatecomer(pod, progress) && progress.latecomersRemoved >= MAX_LATECOMERS && toBeRemoved) {
    return {
      action: 'wait',
      why: 'tolerates the cordon, and such pods keep coming back',
      overdueAt: progress.startedAt,
    };
  }
  if (forcedAt !== undefined) return { action: 'delete', why: 'is being deleted on request', overdueAt };
  if (removeAt === undefined) return { action: 'wait', why, overdueAt };
  const [action, verb] = mode === 'Immediate' ? (['evict', 'evicted'] as const) : (['delete', 'deleted'] as const);
  if (now < removeAt)
    return { action: 'wait', why: `will be ${verb} at ${timeText(removeAt)}`, changesAt: removeAt, overdueAt };
  return { action, why: `is being ${verb}`, overdueAt };
}

function treatTerminating(pod: Pod, policyDeletes: boolean, { node, scope, forcedAt, now }: DrainContext): Treatment {
  const { deletionGracePeriodSeconds = 0, finalizers } = pod.metadata;
  const deadline = deletionDeadline(pod);
  const begunBeforeForce = forcedAt !== undefined && deadline - deletionGracePeriodSeconds * 1000 <= forcedAt;
  if (now < deadline && !begunBeforeForce) return { action: 'wait', why: 'is terminating', changesAt: deadline };
  if (!scope.strict && !isReady(node)) return { action: 'leave', why: 'is past its deadline on an unreachable node' };

  const why = `is stuck terminating${finalizers?.length ? ` (finalizers: ${finalizers.join(', ')})` : ''}`;
  const mayForce = forcedAt !== undefined || (policyDeletes && !scope.strict);
  return { action: mayForce && deletionGracePeriodSeconds > 0 ? 'force-delete' : 'wait', why };
}

function termsFor(
  pod: Pod,
  { scope, settings, progress }: DrainContext,
): { mode: DrainMode; from: number; timeout: number; why: string } {
  const owner = ownerKindOf(pod) ?? '';
  const policy = settings.policies.find(
    ({ namespace, podSelector, ownerKinds }) =>
      matchesGlob(namespace, pod.metadata.namespace ?? '') &&
      selects(podSelector, pod.metadata.labels) &&
      (ownerKinds.length === 0 || ownerKinds.some((kind) => kind.toLowerCase() === owner.toLowerCase())),
  );
  const keepsData = settings.emptyDir === 'wait' && pod.spec.volumes?.some((volume) => volume.emptyDir);
  const asked = scope.evictAll
    ? 'Immediate'
    : (policy?.mode ?? (NEVER_FINISH.includes(owner) ? 'Immediate' : 'AllowCompletion'));
  const mode = keepsData ? 'AllowCompletion' : asked;
  return {
    mode,
    from: progress.startedAt + (settings.notice?.period ?? 0),
    timeout: policy?.timeout ?? settings.timeout ?? (mode === 'AllowCompletion' ? 24 * HOUR : HOUR),
    why: keepsData ? 'has data in an emptyDir, and may run to its end' : 'may run to its end',
  };
}
