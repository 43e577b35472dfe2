import { conditionOf, type Resource } from '../../../core/kubernetes.js';
import { nodePath } from '../../../platform/kube/paths.js';
import { KINDS } from './kinds.js';
import { reboot, repair } from './machine.js';
import type { Simulation } from './simulation.js';
import { condition } from './status.js';
import type { Task } from './task.js';

const TIMED_OUT_ANNOTATION = 'remediation.medik8s.io/nhc-timed-out';
const FINALIZER = 'self-node-remediation.medik8s.io/snr-finalizer';
const CLEAN_UP_MS = 300;

/** medik8s' self-node remediation, which reboots the node that its resource is named after. */
export function startMedik8s(simulation: Simulation): void {
  const kind = KINDS.SelfNodeRemediation;
  simulation.control<Resource>({
    kind,
    wants: workFor,
    async run(task, request) {
      if (request.metadata.deletionTimestamp) return cleanUp(task, request);
      const report = (succeeded: boolean | 'Unknown', reason: string): Promise<void> => {
        const processing = condition('Processing', succeeded === 'Unknown', reason);
        return task.setStatus(kind, request, { conditions: [processing, condition('Succeeded', succeeded, reason)] });
      };
      if (hasTimedOut(request)) return report(false, 'RemediationTimedOut');
      await task.setFinalizer(kind, request, FINALIZER, true);
      await report('Unknown', 'RemediationStarted');
      const succeeded = await repair(task, request.metadata.name, reboot);
      return report(succeeded, succeeded ? 'RemediationFinished' : 'RemediationFailed');
    },
  });
}

function workFor(request: Resource): string | false {
  if (request.metadata.deletionTimestamp) return 'clean up';
  return conditionOf(request, 'Processing')?.status !== 'False' && (hasTimedOut(request) ? 'give up' : 'reboot');
}

/** Like the real one, it lifts the cordon, whoever set it, and lets its resource go only once that has held. */
async function cleanUp(task: Task, request: Resource): Promise<void> {
  const { name } = request.metadata;
  const fenced = conditionOf(request, 'Succeeded')?.status === 'True';
  while (fenced && (await task.readNode(name))?.spec.unschedulable) {
    await task.call((kube) => kube.patch(nodePath(name), { spec: { unschedulable: null } }));
    await task.sleep(CLEAN_UP_MS);
  }
  await task.setFinalizer(KINDS.SelfNodeRemediation, request, FINALIZER, false);
}

function hasTimedOut(request: Resource): boolean {
  return request.metadata.annotations?.[TIMED_OUT_ANNOTATION] !== undefined;
}
