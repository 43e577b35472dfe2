import type { Setback } from '../../core/drain/pace.js';
import type { Removal } from '../../core/drain/plan.js';
import { conditionOf, type Pod } from '../../core/kubernetes.js';
import type { Refusal } from '../../core/reasons/pods.js';
import { timeText } from '../../core/duration.js';
import { clip, printable } from '../../core/text.js';
import { NOTICE_ANNOTATION, type NoticeAnnotations } from '../../core/workloads/notices.js';
import type { Kube } from './api.js';
import { KubeError } from './errors.js';
import { recordEvent } from './events.js';
import { podPath } from './paths.js';

export function onNode(node: string): Record<string, string> {
  return { fieldSelector: `spec.nodeName=${node}` };
}

export function podsOn(kube: Kube, node: string, signal?: AbortSignal): Promise<Pod[]> {
  return kube.list<Pod>(podPath(), { query: onNode(node), signal });
}

/** Sets or removes a drain's notice. One that is set is also an Event, once for each occasion. */
export async function showNotice(
  kube: Kube,
  pod: Pod,
  annotations: NoticeAnnotations,
  { resourceVersion, occasion, signal }: { resourceVersion?: string; occasion?: string; signal: AbortSignal },
): Promise<void> {
  const { namespace, name, uid } = pod.metadata;
  const message = annotations[NOTICE_ANNOTATION];
  try {
    await kube.patch(podPath(namespace, name), { metadata: { uid, resourceVersion, annotations } }, { signal });
    if (!message) return;
    const event = { type: 'Warning', reason: 'DrainNotice', message, occasion: occasion ?? message } as const;
    await recordEvent(kube, 'Pod', pod, event, signal);
  } catch (error) {
    if (!(error instanceof KubeError && (error.objectGone || error.causeOf('NamespaceTerminating')))) throw error;
  }
}

/** Removes this very pod, never a successor of the same name. Returns the refusal, if there was one. */
export async function removePod(
  kube: Kube,
  pod: Pod,
  action: Removal,
  signal: AbortSignal,
  graceSeconds?: number,
): Promise<Setback | undefined> {
  const { name, namespace, uid } = pod.metadata;
  const path = podPath(namespace, name);
  const gracePeriodSeconds = action === 'force-delete' ? 0 : graceSeconds;
  const deleteOptions = { preconditions: { uid }, ...(gracePeriodSeconds !== undefined && { gracePeriodSeconds }) };
  try {
    if (action === 'evict') {
      const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name, namespace }, deleteOptions };
      await kube.create(`${path}/eviction`, eviction, { signal });
    } else {
      await markDisrupted(kube, pod, signal);
      await kube.remove(path, deleteOptions, { signal });
    }
    return undefined;
  } catch (error) {
    if (!(error instanceof KubeError)) throw error;
    // A 409 is a successor of the same name, or a lost race. The next look at the pods tells which.
    if (error.objectGone || error.code === 409) return undefined;
    const refusal = refusalIn(error);
    if (!refusal) throw error;
    return { uid, refusal, retryAfterMs: error.retryAfterMs };
  }
}

/** An eviction sets this condition by itself. A Job's `podFailurePolicy` tells by it that the pod was not at fault. */
async function markDisrupted(kube: Kube, pod: Pod, signal: AbortSignal): Promise<void> {
  const { name, namespace, uid, deletionTimestamp } = pod.metadata;
  // On a pod that is not terminating, Kubernetes resets an old one at any moment.
  if (deletionTimestamp && conditionOf(pod, 'DisruptionTarget')?.status === 'True') return;
  const condition = {
    type: 'DisruptionTarget',
    status: 'True',
    reason: 'DeletionByLazaret',
    message: `Lazaret: deleting, to drain node ${pod.spec.nodeName} for repair`,
    lastTransitionTime: timeText(Date.now()),
  };
  const patch = { metadata: { uid }, status: { conditions: [condition] } };
  try {
    await kube.patchByKey(`${podPath(namespace, name)}/status`, patch, { signal });
  } catch (error) {
    if (!(error instanceof KubeError && error.code === 403) || refusalIn(error)) throw error;
    const remedy = 'grant patch on pods/status, as the Helm chart does, to mark pods as disrupted before deletion';
    throw new KubeError(`${remedy}: ${error.message}`, error.code);
  }
}

/** Answers about this one pod are reasons to show. Anything else, a missing permission above all, is an error. */
function refusalIn(error: KubeError): Refusal | undefined {
  const budget = error.causeOf('DisruptionBudget');
  if (budget) return { code: 'budget', detail: clip(budget, 200) };
  if (error.causeOf('NamespaceTerminating')) return { code: 'namespace-terminating' };
  if (/more than one PodDisruptionBudget/i.test(error.detail)) return { code: 'several-budgets' };
  const refused = error.code === 429 || /admission webhook|AdmissionPolicy/.test(error.detail);
  return refused ? { code: 'refused', detail: clip(printable(error.detail), 200) } : undefined;
}
