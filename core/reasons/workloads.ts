import type { Cost } from '../workloads/eviction-cost.js';

const COSTS: Record<Cost, string> = {
  'job-counts': 'counts an eviction as a failure, since its podFailurePolicy does not ignore DisruptionTarget',
  'jobset-counts':
    'counts an eviction as a failure, since it has no rule that restarts it for free on DisruptionTarget',
  'volcano-counts': 'spends one of its maxRetry on an eviction, or ends, by its policy for PodEvicted or PodFailed',
  'kubeflow-fails': 'may fail for good on an eviction, since its restartPolicy is not OnFailure',
  'ray-head': 'has its head there, whose loss ends the jobs that it runs',
  'not-recreated': 'has pods that no controller would create again',
};

/** What follows the name of the workload. */
export function costText(cost: Cost): string {
  return COSTS[cost];
}
