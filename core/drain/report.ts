import { drainReasonText, type DrainReason } from '../reasons/pods.js';
import type { Workload } from '../workloads/workload.js';
import { FRESH_PACE, type Pace } from './pace.js';
import { removes, type PodPlan } from './plan.js';
import { podName } from './pods.js';
import type { DrainReport } from './progress.js';
import type { VolumeWait } from './volumes.js';

/** A pod that was refused shows its last refusal until it is tried again. */
export function reportOn(plans: PodPlan[], { setbacks }: Pace = FRESH_PACE): DrainReport {
  const inTheWay = plans.filter((plan) => plan.action !== 'leave');
  const overdueAt = Math.min(...inTheWay.map((plan) => plan.overdueAt ?? Infinity));
  const blockers = inTheWay.map((plan) => {
    const refusal = removes(plan) ? setbacks[plan.pod.metadata.uid]?.refusal : undefined;
    // An owner's name is part of its pods' names already.
    const workload = plan.membership?.isNamed ? plan.membership.workload : undefined;
    return { name: podName(plan.pod), reason: refusal ?? plan.reason, workload };
  });
  return { ...listOf(blockers), ...(overdueAt < Infinity && { overdueAt }) };
}

/** The wait for volumes ends by itself, so it is never overdue. */
export function reportOnVolumes(waits: VolumeWait[]): DrainReport {
  return listOf(waits);
}

function listOf(blockers: { name: string; reason: DrainReason; workload?: Workload }[]): DrainReport {
  const sorted = blockers.toSorted((a, b) => (a.name < b.name ? -1 : 1));
  return {
    blockers: sorted.map(({ name, reason, workload }) => {
      const partOf = workload ? ` (${workload.kind} ${workload.name})` : '';
      return `${name} ${drainReasonText(reason)}${partOf}`;
    }),
    codes: sorted.map(({ reason }) => reason.code),
  };
}
