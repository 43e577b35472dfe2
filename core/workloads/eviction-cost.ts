/** What the removal of a pod costs its workload, by the workload's own failure policy. */
import { ownerOf } from '../drain/pods.js';
import type { Pod } from '../kubernetes.js';
import { JOBSET_LABEL, VOLCANO_JOB_LABEL } from './membership.js';
import type { Workload } from './workload.js';

/** Why a removal is not free. */
export type Cost = 'job-counts' | 'jobset-counts' | 'volcano-counts' | 'kubeflow-fails' | 'ray-head' | 'not-recreated';

/** A workload that a drain of some nodes would hit. */
export interface WorkloadOnNodes extends Workload {
  /** How many of the nodes it has pods on. */
  nodes: number;
  /** Whether its own policy makes an eviction `free`. */
  eviction: 'free' | 'costly' | 'unknown';
  /** Unless it is free. It follows the workload's name. */
  why?: string;
}

/** The object that holds a pod's failure policy. */
export interface PolicySource {
  apiVersion: string;
  plural: string;
  name: string;
  costOf(spec: object): Cost | undefined;
}

interface JobSpec {
  backoffLimit?: number;
  podFailurePolicy?: { rules?: PodRule[] };
}

interface PodRule {
  action: string;
  onExitCodes?: { operator: string; values: number[] };
  onPodConditions?: { type: string; status?: string }[];
}

interface JobSetSpec {
  replicatedJobs?: { name: string; template: { spec?: JobSpec } }[];
  failurePolicy?: { rules?: JobSetRule[] };
}

interface JobSetRule {
  action: string;
  onJobFailureReasons?: string[];
  onJobFailureMessagePatterns?: string[];
  targetReplicatedJobs?: string[];
}

interface VolcanoPolicies {
  policies?: { action: string; event?: string; events?: string[] }[];
}

type VolcanoSpec = VolcanoPolicies & { tasks?: (VolcanoPolicies & { name: string })[] };

const DISRUPTED = 'DisruptionTarget';
/** After SIGKILL and SIGTERM. */
const EXIT_CODES = [137, 143];
/** They replace a pod, and count nothing. */
const REPLACING = ['ReplicaSet', 'ReplicationController', 'StatefulSet', 'LeaderWorkerSet', 'Ray', 'Kubeflow'];

export function policySourceOf(pod: Pod): PolicySource | undefined {
  const { labels = {} } = pod.metadata;
  const [jobSet, volcanoJob, owner] = [labels[JOBSET_LABEL], labels[VOLCANO_JOB_LABEL], ownerOf(pod)];
  if (jobSet) {
    const costOf = (spec: object): Cost | undefined =>
      jobSetCost(spec, labels['jobset.sigs.k8s.io/replicatedjob-name'] ?? '');
    return { apiVersion: 'jobset.x-k8s.io/v1alpha2', plural: 'jobsets', name: jobSet, costOf };
  }
  if (volcanoJob) {
    const costOf = (spec: object): Cost | undefined => volcanoCost(spec, labels['volcano.sh/task-spec']);
    return { apiVersion: 'batch.volcano.sh/v1alpha1', plural: 'jobs', name: volcanoJob, costOf };
  }
  if (owner?.kind !== 'Job') return undefined;
  const costOf = (spec: object): Cost | undefined => (actionOnEviction(spec) === 'Ignore' ? undefined : 'job-counts');
  return { apiVersion: 'batch/v1', plural: 'jobs', name: owner.name, costOf };
}

/** For a pod that has no such object. */
export function costByPod(pod: Pod, { kind }: Workload): Cost | 'unknown' | undefined {
  const owner = ownerOf(pod)?.kind;
  if (!owner) return 'not-recreated';
  if (kind === 'Kubeflow' && pod.spec.restartPolicy === 'Never') return 'kubeflow-fails';
  if (kind === 'Ray' && pod.metadata.labels?.['ray.io/node-type'] === 'head') return 'ray-head';
  return REPLACING.includes(kind) || REPLACING.includes(owner) ? undefined : 'unknown';
}

/** The first rule that fits decides, so one for exit codes can get in before the one for disruptions. */
function actionOnEviction({ podFailurePolicy }: JobSpec): string {
  const rules = podFailurePolicy?.rules ?? [];
  const actions = EXIT_CODES.map((code) => rules.find((rule) => fitsEviction(rule, code))?.action ?? 'Count');
  return actions.find((action) => action !== 'Ignore') ?? 'Ignore';
}

function fitsEviction({ onExitCodes, onPodConditions = [] }: PodRule, code: number): boolean {
  if (onExitCodes) return onExitCodes.values.includes(code) === (onExitCodes.operator === 'In');
  // In a JobSet's template, a status that was left out is stored as ''.
  return onPodConditions.some(({ type, status }) => type === DISRUPTED && (status || 'True') === 'True');
}

function jobSetCost({ replicatedJobs = [], failurePolicy }: JobSetSpec, job: string): Cost | undefined {
  const spec = replicatedJobs.find(({ name }) => name === job)?.template.spec ?? {};
  const action = actionOnEviction(spec);
  if (action === 'Ignore') return undefined;
  if (action !== 'FailJob' && spec.backoffLimit !== 0) return 'jobset-counts';
  const reason = action === 'FailJob' ? 'PodFailurePolicy' : 'BackoffLimitExceeded';
  const allows = (list: string[] | undefined, value: string): boolean => !list?.length || list.includes(value);
  // A pattern is its author's text, and is not run here.
  const mentions = (patterns: string[] = []): boolean =>
    patterns.length === 0 || (action === 'FailJob' && patterns.some((pattern) => pattern.includes(DISRUPTED)));
  const rule = failurePolicy?.rules?.find(
    (one) =>
      allows(one.onJobFailureReasons, reason) &&
      allows(one.targetReplicatedJobs, job) &&
      mentions(one.onJobFailureMessagePatterns),
  );
  return rule?.action.endsWith('AndIgnoreMaxRestarts') ? undefined : 'jobset-counts';
}

/** An evicted pod may be seen to fail before it is seen to go. Every action on either counts or ends the job. */
function volcanoCost({ policies = [], tasks = [] }: VolcanoSpec, task: string | undefined): Cost | undefined {
  const all = [...(tasks.find(({ name }) => name === task)?.policies ?? []), ...policies];
  const events = all.flatMap(({ event = '', events: more = [] }) => [event, ...more]);
  return events.some((event) => ['PodEvicted', 'PodFailed', '*'].includes(event)) ? 'volcano-counts' : undefined;
}
