import { randomUUID } from 'node:crypto';
import { GPU_RESOURCE, type Pod, type Resource, type StringMap } from '../../core/kubernetes.js';
import type { Kube } from '../../platform/kube/api.js';
import { pathOf, podPath } from '../../platform/kube/paths.js';
import { knobAnnotations, type Knobs, type PodKnob } from '../../tools/sandbox/cluster/index.js';
import { until } from './until.js';

export interface PodOptions {
  name?: string;
  /** Created if it does not exist. */
  namespace?: string;
  labels?: StringMap;
  annotations?: StringMap;
  knobs?: Knobs<PodKnob>;
  ownerKind?: string;
  gpus?: number;
  emptyDir?: boolean;
  claim?: string;
  /** By default a bare pod and a Job's run to their end. */
  restartPolicy?: string;
  tolerations?: object[];
  terminationGracePeriodSeconds?: number;
}

export interface PdbOptions {
  name?: string;
  namespace?: string;
  /** The labels of the pods that it protects. */
  labels: StringMap;
  /** A count: percentages and `maxUnavailable` need pods with a real owner. By default no pod may go. */
  minAvailable?: number;
}

/** Adds a pod that is bound to `nodeName`, and waits until it has started. The node must be Ready. */
export async function addPod(kube: Kube, nodeName: string, options: PodOptions = {}) {
  const { name = uniqueName('pod'), namespace = 'default', labels, ownerKind, gpus } = options;
  const resources = gpus ? { limits: { [GPU_RESOURCE]: String(gpus) } } : {};
  await ensureNamespace(kube, namespace);
  await kube.create(podPath(namespace), {
    metadata: {
      name,
      labels,
      annotations: { ...options.annotations, ...knobAnnotations(options.knobs) },
      ownerReferences: ownerKind && [imaginaryOwner(ownerKind)],
    },
    spec: {
      nodeName,
      containers: [{ name: 'main', image: 'simulated', resources }],
      volumes: [
        ...(options.emptyDir ? [{ name: 'scratch', emptyDir: {} }] : []),
        ...(options.claim ? [{ name: 'data', persistentVolumeClaim: { claimName: options.claim } }] : []),
      ],
      restartPolicy: options.restartPolicy ?? (ownerKind && ownerKind !== 'Job' ? 'Always' : 'Never'),
      tolerations: options.tolerations,
      terminationGracePeriodSeconds: options.terminationGracePeriodSeconds,
    },
  });
  return until(`pod ${name} to start on ${nodeName}`, async () => {
    const pod = await kube.get<Pod>(podPath(namespace, name));
    return pod.status?.phase !== 'Pending' && pod;
  });
}

/** Adds a PodDisruptionBudget, and waits until it is in force. `path` is for changing or deleting it. */
export async function addPdb(kube: Kube, options: PdbOptions) {
  const { name = uniqueName('pdb'), namespace = 'default', labels, minAvailable = 1000 } = options;
  const budgets = { apiVersion: 'policy/v1', plural: 'poddisruptionbudgets', namespace };
  const path = pathOf(budgets, name);
  await ensureNamespace(kube, namespace);
  await kube.create(pathOf(budgets), { metadata: { name }, spec: { minAvailable, selector: { matchLabels: labels } } });
  await until(`budget ${name} to be in force`, async () => (await kube.get<Resource>(path)).status?.observedGeneration);
  return { name, namespace, path };
}

/** The garbage collector cannot look up an owner in an API version that is not served, so it leaves the pod alone. */
function imaginaryOwner(kind: string) {
  const group = kind === 'Job' ? 'batch' : 'apps';
  return { apiVersion: `${group}/v0`, kind, name: uniqueName('owner'), uid: randomUUID(), controller: true };
}

async function ensureNamespace(kube: Kube, name: string) {
  if (name !== 'default') await kube.createOnce('/api/v1/namespaces', { metadata: { name } });
}

export function uniqueName(prefix: string) {
  return `${prefix}-${randomUUID().slice(0, 8)}`;
}
