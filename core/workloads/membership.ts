/** Which workload a pod belongs to. */
import { ownerOf } from '../drain/pods.js';
import type { Pod } from '../kubernetes.js';
import type { WorkloadRule } from '../policy.js';
import { clip, printable } from '../text.js';
import { workloadName, type Membership } from './workload.js';

export const JOBSET_LABEL = 'jobset.sigs.k8s.io/jobset-name';
export const VOLCANO_JOB_LABEL = 'volcano.sh/job-name';
const JOB_LABEL = 'batch.kubernetes.io/job-name';

/** The schedulers come last, since they also group the pods of the controllers before them. */
export const BUILT_IN_WORKLOADS: WorkloadRule[] = [
  { kind: 'JobSet', keys: [JOBSET_LABEL] },
  { kind: 'LeaderWorkerSet', keys: ['leaderworkerset.sigs.k8s.io/name', 'leaderworkerset.sigs.k8s.io/group-index'] },
  { kind: 'Kubeflow', keys: ['training.kubeflow.org/job-name'] },
  { kind: 'Ray', keys: ['ray.io/cluster'] },
  { kind: 'Volcano', keys: [VOLCANO_JOB_LABEL] },
  { kind: 'Kueue', keys: ['kueue.x-k8s.io/pod-group-name'] },
  { kind: 'Volcano', keys: ['scheduling.k8s.io/group-name'] },
];

/** Volcano makes up such a group for each owner of the pods that come without one. */
const MADE_UP_GROUP = /^podgroup-[0-9a-f-]{36}$/;
const INDEPENDENT_REPLICAS = ['ReplicaSet', 'ReplicationController'];
/** Other controllers create pods through these, so they do not say what a workload is. */
const GO_BETWEENS = ['Job', 'StatefulSet', 'ReplicaSet'];
const MAX_NAME = 253;

export function membershipOf(pod: Pod, ownRules: WorkloadRule[]): Membership | undefined {
  const { namespace = '', labels = {}, annotations = {} } = pod.metadata;
  const values = new Map([...Object.entries(annotations), ...Object.entries(labels)]);
  for (const { kind, keys } of [...ownRules, ...BUILT_IN_WORKLOADS]) {
    const parts = keys.map((key) => values.get(key));
    const name = clip(printable(parts.join('/')), MAX_NAME);
    if (!parts.every(Boolean) || MADE_UP_GROUP.test(name)) continue;
    return { workload: { kind, namespace, name }, isNamed: true, selector: selectorOf(pod, keys) };
  }
  const owner = ownerOf(pod);
  if (!owner) return undefined;
  const workload = {
    kind: clip(printable(owner.kind), MAX_NAME),
    namespace,
    name: clip(printable(owner.name), MAX_NAME),
  };
  return { workload, isNamed: false, selector: selectorOf(pod, [JOB_LABEL]) };
}

/** One for each workload of these pods. Those that labels name come first. */
export function membershipsOf(pods: Pod[], ownRules: WorkloadRule[]): Membership[] {
  const all = pods.flatMap((pod) => membershipOf(pod, ownRules) ?? []);
  return distinctByWorkload(all).sort((a, b) => Number(b.isNamed) - Number(a.isNamed));
}

function distinctByWorkload(memberships: Membership[]): Membership[] {
  return [...new Map(memberships.map((one) => [workloadName(one.workload), one])).values()];
}

/** The `known`, and those of the pods' workloads in which the loss of one pod concerns the others. */
export function gangsOf(pods: Pod[], ownRules: WorkloadRule[], known: Membership[] = []): Membership[] {
  const gangs = membershipsOf(pods, ownRules).filter(({ workload }) => !INDEPENDENT_REPLICAS.includes(workload.kind));
  return distinctByWorkload([...known, ...gangs]);
}

/** What `workloadKinds` can call the pod's workload: `Kubeflow` also goes by `PyTorchJob`, and `Ray` by `RayCluster`. */
export function workloadKindsOf(pod: Pod, ownRules: WorkloadRule[]): string[] {
  const kinds = [membershipOf(pod, ownRules)?.workload.kind];
  const owner = ownerOf(pod)?.kind ?? '';
  return [...kinds, GO_BETWEENS.includes(owner) ? '' : owner].filter((kind): kind is string => !!kind);
}

function selectorOf({ metadata: { labels = {} } }: Pod, keys: string[]): string {
  return keys.flatMap((key) => (Object.hasOwn(labels, key) ? `${key}=${labels[key]}` : [])).join(',');
}
