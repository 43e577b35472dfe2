import type { Resource } from '../../../core/kubernetes.js';
import { KINDS, type Kind } from './kinds.js';
import { reboot, repair, terminate, type Effect } from './machine.js';
import { FAULTS_ANNOTATION, type Monitor } from './monitor.js';
import type { Simulation } from './simulation.js';
import { condition, isOpen, timestamp } from './status.js';
import type { Task } from './task.js';

/** How one kind of request shows its progress. */
interface Reporting {
  running(): object;
  finished(succeeded: boolean, reason: string): object;
}

/** NVSentinel's janitor, which serves RebootNode, TerminateNode and GPUReset. */
export function startJanitor(simulation: Simulation, monitor: Monitor): void {
  const resetGpus: Effect = (_task, node) => {
    monitor.recheck(node);
    return Promise.resolve(true);
  };
  serve(simulation, KINDS.RebootNode, reboot, reportingBy('NodeReady'));
  serve(simulation, KINDS.TerminateNode, terminate, reportingBy('NodeTerminated'));
  serve(simulation, KINDS.GPUReset, resetGpus, GPU_RESET_REPORTING);
}

function serve(simulation: Simulation, kind: Kind, effect: Effect, reporting: Reporting): void {
  simulation.control<Resource>({
    kind,
    wants: isOpen,
    async run(task, request) {
      const nodeName = String(request.spec?.nodeName);
      const finish = (succeeded: boolean, reason: string): Promise<void> =>
        task.setStatus(kind, request, { ...reporting.finished(succeeded, reason), completionTime: timestamp() });

      const refusal = await reasonToRefuse(task, nodeName);
      if (refusal) return finish(false, refusal);
      await task.setStatus(kind, request, { ...reporting.running(), startTime: timestamp() });
      const succeeded = await repair(task, nodeName, effect);
      return finish(succeeded, succeeded ? 'Succeeded' : 'Failed');
    },
  });
}

async function reasonToRefuse(task: Task, nodeName: string): Promise<string | undefined> {
  const node = await task.readNode(nodeName);
  if (!node) return 'NodeNotFound';
  const outOfService = node.spec.unschedulable || node.metadata.annotations?.[FAULTS_ANNOTATION] !== undefined;
  return outOfService ? undefined : 'NodeInService';
}

function reportingBy(outcome: string): Reporting {
  return {
    running: () => ({
      conditions: [condition('SignalSent', true, 'Succeeded'), condition(outcome, 'Unknown', 'Waiting')],
    }),
    finished: (succeeded, reason) => ({
      conditions: [condition('SignalSent', succeeded, reason), condition(outcome, succeeded, reason)],
    }),
  };
}

const GPU_RESET_REPORTING: Reporting = {
  running: () => ({ phase: 'InProgress', conditions: [condition('Ready', true, 'ReadyForReset')] }),
  finished: (succeeded, reason) => ({
    phase: succeeded ? 'Succeeded' : 'Failed',
    conditions: [condition('Complete', true, reason), condition('Succeeded', succeeded, reason)],
  }),
};
