import { conditionOf, type Resource } from '../../core/kubernetes.js';
import { KINDS } from './kinds.js';
import { reboot, repair } from './machine.js';
import type { Simulation } from './simulation.js';
import { condition } from './status.js';

const TIMED_OUT_ANNOTATION = 'remediation.medik8s.io/nhc-timed-out';

/** medik8s' self-node remediation, which reboots the node that its resource is named after. */
export function startMedik8s(simulation: Simulation): void {
  const kind = KINDS.SelfNodeRemediation;
  simulation.control<Resource>({
    kind,
    wants: (request) => isOpen(request) && (hasTimedOut(request) ? 'give up' : 'reboot'),
    async run(task, request) {
      const report = (succeeded: boolean | 'Unknown', reason: string): Promise<void> => {
        const processing = condition('Processing', succeeded === 'Unknown', reason);
        return task.setStatus(kind, request, { conditions: [processing, condition('Succeeded', succeeded, reason)] });
      };
      if (hasTimedOut(request)) return report(false, 'RemediationTimedOut');
      await report('Unknown', 'RemediationStarted');
      const succeeded = await repair(task, request.metadata.name, reboot);
      return report(succeeded, succeeded ? 'RemediationFinished' : 'RemediationFailed');
    },
  });
}

function isOpen(request: Resource): boolean {
  return !request.metadata.deletionTimestamp && conditionOf(request, 'Processing')?.status !== 'False';
}

function hasTimedOut(request: Resource): boolean {
  return request.metadata.annotations?.[TIMED_OUT_ANNOTATION] !== undefined;
}
