import { healthEvent, type HealthEvent } from '../../core/event.js';
import { stampAt } from '../../core/stamp.js';

/** What each check's faults say, and what the rule sets of `setup.ts` make of them. */
export const CHECKS = {
  Xid: { wants: 'cordon', event: { isFatal: true, recommendedAction: 'RESTART_VM' } },
  Ecc: { wants: 'cordon', event: { isFatal: true, recommendedAction: 'COMPONENT_RESET' } },
  Dead: { wants: 'cordon', event: { isFatal: true, recommendedAction: 'REPLACE_VM' } },
  Cable: { wants: 'cordon', event: { isFatal: true, recommendedAction: 'CONTACT_SUPPORT' } },
  Syslog: { wants: 'cordon', event: { recommendedAction: 'RESTART_VM' } },
  Forced: {
    wants: 'cordon',
    event: { recommendedAction: 'RESTART_VM', quarantineOverrides: { force: true, skip: false } },
  },
  Flaky: { wants: 'cordon later', event: { recommendedAction: 'RESTART_VM' } },
  Hot: { wants: 'taint', event: {} },
  Note: { wants: 'nothing', event: {} },
} satisfies Record<string, { wants: string; event: Partial<HealthEvent> }>;

export type Check = keyof typeof CHECKS;

/** A healthy report with no GPU is for the whole check. */
export interface Report {
  node: string;
  check: Check;
  gpu?: number;
  healthy: boolean;
  at: number;
}

export function eventOf({ node, check, gpu, healthy, at }: Report): HealthEvent {
  const entitiesImpacted = [
    { entityType: 'GPU', entityValue: String(gpu) },
    { entityType: 'GPU_UUID', entityValue: `GPU-${gpu}` },
  ];
  return healthEvent({
    nodeName: node,
    agent: 'monitor',
    checkName: check,
    generatedTimestamp: stampAt(at),
    ...(gpu !== undefined && { entitiesImpacted }),
    ...(healthy ? { isHealthy: true } : CHECKS[check].event),
  });
}

export function isAbout(event: HealthEvent, { check, gpu }: Report): boolean {
  return event.checkName === check && event.entitiesImpacted[0]?.entityValue === String(gpu);
}

/** The faults that stand after these reports of one node, each by its newest report. It shares no code with the fold. */
export function standing(reports: Report[]): Report[] {
  const overtakes = (later: Report, fault: Report) =>
    later.at > fault.at && later.check === fault.check && (later.gpu ?? fault.gpu) === fault.gpu;
  return reports.filter((report) => !report.healthy && !reports.some((other) => overtakes(other, report)));
}
