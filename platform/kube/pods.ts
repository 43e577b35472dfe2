import type { Pod } from '../../core/kubernetes.js';
import { clip, printable } from '../../core/text.js';
import type { Kube } from './api.js';
import { KubeError } from './errors.js';
import { podPath } from './paths.js';

export function onNode(node: string): Record<string, string> {
  return { fieldSelector: `spec.nodeName=${node}` };
}

export function podsOn(kube: Kube, node: string, signal?: AbortSignal): Promise<Pod[]> {
  return kube.list<Pod>(podPath(), { query: onNode(node), signal });
}

/** Removes this very pod, never a successor of the same name. Returns why that was refused, if it was. */
export async function removePod(
  kube: Kube,
  pod: Pod,
  how: 'evict' | 'delete' | 'force-delete',
  signal: AbortSignal,
): Promise<string | undefined> {
  const { name, namespace, uid } = pod.metadata;
  const path = podPath(namespace, name);
  const deleteOptions = { preconditions: { uid }, ...(how === 'force-delete' && { gracePeriodSeconds: 0 }) };
  try {
    if (how === 'evict') {
      const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name, namespace }, deleteOptions };
      await kube.create(`${path}/eviction`, eviction, { signal });
    } else {
      await kube.remove(path, deleteOptions, { signal });
    }
    return undefined;
  } catch (error) {
    if (error instanceof KubeError) return explainRefusal(error);
    throw error;
  }
}

/** Answers about this one pod are reasons to show. Anything else, a missing permission above all, is an error. */
function explainRefusal(error: KubeError): string | undefined {
  // A 409 is a successor of the same name, or a lost race. The next look at the pods tells which.
  if (error.objectMissing || error.code === 409) return undefined;
  const budget = error.causeOf('DisruptionBudget');
  if (budget) return `is protected by a PodDisruptionBudget: ${clip(budget, 200)}`;
  if (error.causeOf('NamespaceTerminating')) return 'is in a namespace that is being deleted';
  if (/more than one PodDisruptionBudget/i.test(error.detail))
    return 'cannot be evicted: more than one PodDisruptionBudget selects it';
  if (error.code === 429 || /admission webhook|AdmissionPolicy/.test(error.detail))
    return `was refused: ${clip(printable(error.detail), 200)}`;
  throw error;
}
