import type { Pod } from '../../../core/kubernetes.js';
import { condition, timestamp } from './status.js';

export function runningStatus(pod: Pod, ready: boolean): object {
  const startedAt = timestamp();
  return { phase: 'Running', startTime: startedAt, ...containersIn(pod, { running: { startedAt } }, ready) };
}

/** How a pod's containers ended. */
export interface Exit {
  exitCode: number;
  reason: string;
  message?: string;
}

export function exitOf(succeeded: boolean): Exit {
  return succeeded ? { exitCode: 0, reason: 'Completed' } : { exitCode: 1, reason: 'Error' };
}

export function endedStatus(pod: Pod, exit: Exit): object {
  const terminated = { ...exit, finishedAt: timestamp() };
  return { phase: exit.exitCode === 0 ? 'Succeeded' : 'Failed', ...containersIn(pod, { terminated }, false) };
}

export function waitingStatus(pod: Pod, reason: string, message: string): object {
  return { phase: 'Pending', ...containersIn(pod, { waiting: { reason, message } }, false) };
}

/** A pod that is restarted in place never ends. Its Job gives up when it has counted enough restarts. */
export function crashLoopStatus(pod: Pod, exit: Exit): object {
  const history = { restartCount: 6, lastState: { terminated: { ...exit, finishedAt: timestamp() } } };
  return { phase: 'Running', ...containersIn(pod, { waiting: { reason: 'CrashLoopBackOff' } }, false, history) };
}

function containersIn(pod: Pod, state: object, ready: boolean, history: object = {}): object {
  const containers = pod.spec.containers as { name?: string; image?: string }[];
  return {
    conditions: ['ContainersReady', 'Ready'].map((type) => condition(type, ready, ready ? '' : 'ContainersNotReady')),
    containerStatuses: containers.map(({ name, image }) => ({
      name,
      image,
      ready,
      state,
      restartCount: 0,
      ...history,
    })),
  };
}
