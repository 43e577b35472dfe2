import type { Pod } from '../../../core/kubernetes.js';
import { condition, timestamp } from './status.js';

export function runningStatus(pod: Pod, ready: boolean): object {
  const startedAt = timestamp();
  return { phase: 'Running', startTime: startedAt, ...containersIn(pod, { running: { startedAt } }, ready) };
}

export function endedStatus(pod: Pod, succeeded: boolean): object {
  const outcome = succeeded ? { exitCode: 0, reason: 'Completed' } : { exitCode: 1, reason: 'Error' };
  const terminated = { ...outcome, finishedAt: timestamp() };
  return { phase: succeeded ? 'Succeeded' : 'Failed', ...containersIn(pod, { terminated }, false) };
}

function containersIn(pod: Pod, state: object, ready: boolean): object {
  const containers = pod.spec.containers as { name?: string; image?: string }[];
  return {
    conditions: ['ContainersReady', 'Ready'].map((type) => condition(type, ready, ready ? '' : 'ContainersNotReady')),
    containerStatuses: containers.map(({ name, image }) => ({ name, image, ready, state, restartCount: 0 })),
  };
}
