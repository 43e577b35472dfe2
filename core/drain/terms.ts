import type { Node, Pod } from '../kubernetes.js';
import type { DrainMode, DrainPolicy, DrainSettings } from '../policy.js';
import { matchesGlob, selects } from '../selector.js';
import { workloadKindsOf } from '../workloads/membership.js';
import { lossOf, type LostGpus } from './lost.js';
import { hasController, hasEmptyDir, neverFinishes, ownerKindOf } from './pods.js';
import type { DrainProgress, DrainScope } from './progress.js';

export interface DrainContext {
  node: Node;
  scope: DrainScope;
  progress: DrainProgress;
  settings: DrainSettings;
  ownNamespace: string;
  /** When a person asked for the pods to be deleted. */
  forcedAt?: number;
  lostGpus?: LostGpus;
  now: number;
}

/** What the config, the events and a person allow one pod. */
export interface Terms {
  mode: DrainMode;
  /** When the drain's notice period ends. */
  from: number;
  timeoutAt: number;
  overdueAt: number;
  /** Whether it is waited for because of its `emptyDir`. */
  keepsData: boolean;
  /** What it has lost, if that is why it is not waited for. */
  lost?: 'node' | 'GPU';
  /** The longest grace period that a deletion leaves it. */
  maxGraceSeconds: number;
}

const HOUR = 3_600_000;
/** Kubernetes' default, which is never cut. */
const USUAL_GRACE_SECONDS = 30;
const REPLICATED = ['ReplicaSet', 'StatefulSet'];

export function policyFor(pod: Pod, settings: DrainSettings): DrainPolicy | undefined {
  const owner = ownerKindOf(pod) ?? '';
  return settings.policies.find(
    ({ namespace, podSelector, ownerKinds, workloadKinds }) =>
      matchesGlob(namespace, pod.metadata.namespace ?? '') &&
      selects(podSelector, pod.metadata.labels) &&
      allowsKind(ownerKinds, [owner]) &&
      allowsKind(workloadKinds, workloadKindsOf(pod, settings.workloads)),
  );
}

/** An empty list allows any. */
export function allowsKind(listed: string[], kinds: string[]): boolean {
  return listed.length === 0 || listed.some((one) => kinds.some((kind) => kind.toLowerCase() === one.toLowerCase()));
}

export function termsFor(pod: Pod, context: DrainContext): Terms {
  const { node, scope, settings, progress, forcedAt, lostGpus, now } = context;
  const owner = ownerKindOf(pod) ?? '';
  const policy = policyFor(pod, settings);
  const replaceable = hasController(pod) && neverFinishes(pod);
  const evictable = REPLICATED.includes(owner) || (replaceable && !hasEmptyDir(pod));
  const asked = scope.evictAll ? 'Immediate' : (policy?.mode ?? (evictable ? 'Immediate' : 'AllowCompletion'));
  const sparedByDefault = !policy && replaceable && asked === 'AllowCompletion';
  const keepsData = hasEmptyDir(pod) && (settings.emptyDir === 'wait' || sparedByDefault);
  const mode = keepsData ? 'AllowCompletion' : asked;

  const from = progress.startedAt + (settings.notice?.period ?? 0);
  const { timeout, afterDeletion } = timeoutsOf(mode, policy, settings);
  // Half, so that a pod that uses all its grace has gone before it is overdue.
  const grace = forcedAt === undefined ? Math.min(timeout, afterDeletion / 2) : 0;
  // An eviction may be refused, so a deletion that is due still goes ahead.
  const waits = mode === 'AllowCompletion' || (mode === 'DeleteAfterTimeout' && now < from + timeout);
  const lost = waits && !keepsData && policy?.waitIfLost === false ? lossOf(pod, node, lostGpus, now) : undefined;
  return {
    mode: lost ? 'Immediate' : mode,
    lost,
    from,
    timeoutAt: from + timeout,
    overdueAt: from + timeout + afterDeletion,
    keepsData,
    maxGraceSeconds: Math.max(USUAL_GRACE_SECONDS, Math.floor(grace / 1000)),
  };
}

/** How long after its notice period a drain can go on before it is overdue. A pod with no policy may run to its end. */
export function longestDrain(settings: DrainSettings): number {
  if (!settings.enabled) return 0;
  const times = [...settings.policies, undefined].map((policy) => {
    const { timeout, afterDeletion } = timeoutsOf(policy?.mode ?? 'AllowCompletion', policy, settings);
    return timeout + afterDeletion;
  });
  return Math.max(...times) + settings.volumeTimeout;
}

function timeoutsOf(
  mode: DrainMode,
  policy: DrainPolicy | undefined,
  settings: DrainSettings,
): { timeout: number; afterDeletion: number } {
  return {
    timeout: policy?.timeout ?? settings.timeout ?? (mode === 'AllowCompletion' ? 24 * HOUR : HOUR),
    afterDeletion: mode === 'DeleteAfterTimeout' ? (settings.timeout ?? HOUR) : 0,
  };
}
