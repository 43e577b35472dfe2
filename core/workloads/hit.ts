/** The workloads that an episode has hit. */
import type { Pod } from '../kubernetes.js';
import { withEpisode, type Ledger } from '../ledger.js';
import type { WorkloadRule } from '../policy.js';
import { membershipsOf } from './membership.js';
import { workloadName, type Workload } from './workload.js';

export const MAX_WORKLOADS = 20;

export function withWorkloadsOf(ledger: Ledger, pods: Pod[], rules: WorkloadRule[]): Ledger {
  const known = ledger.episode?.workloads ?? [];
  const found = membershipsOf(pods, rules).map(({ workload }) => workload);
  const workloads = [...known, ...notAmong(known, found)].slice(0, MAX_WORKLOADS);
  return workloads.length > known.length ? withEpisode(ledger, { workloads }) : ledger;
}

export function newlyHit(before: Ledger, after: Ledger): Workload[] {
  return notAmong(before.episode?.workloads ?? [], after.episode?.workloads ?? []);
}

function notAmong(known: Workload[], workloads: Workload[]): Workload[] {
  const names = new Set(known.map(workloadName));
  return workloads.filter((workload) => !names.has(workloadName(workload)));
}
