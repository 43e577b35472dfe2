import type { Pod } from '../../../core/kubernetes.js';
import { milliseconds, nodeKnob } from './knobs.js';
import { repair } from './machine.js';
import type { Monitor } from './monitor.js';
import { crashLoopStatus, endedStatus, exitOf } from './pod-status.js';
import type { Task } from './task.js';
import { latestTurn } from './verdict.js';

/** Lists the GPUs to reset. The pod of a GPUReset has no label to know it by. */
export const RESET_VARIABLE = 'NVIDIA_GPU_RESETS';

export function isResetPod(pod: Pod): boolean {
  const containers = pod.spec.containers as { env?: { name: string }[] }[];
  return containers.some(({ env }) => env?.some(({ name }) => name === RESET_VARIABLE));
}

/** Resets as the node's `repair` knob says, and returns the pod's status. */
export async function resetGpus(task: Task, pod: Pod, monitor: Monitor): Promise<object> {
  const succeeded = await repair(task, pod.spec.nodeName ?? '', (_task, node) => {
    monitor.recheck(node);
    return Promise.resolve(true);
  });
  return succeeded ? endedStatus(pod, exitOf(true)) : crashLoopStatus(pod, exitOf(false));
}

/** A reset that is under way does not stop at once. */
export async function stopReset(task: Task, pod: Pod): Promise<void> {
  const node = await task.readNode(pod.spec.nodeName ?? '');
  if (!node || pod.status?.phase !== 'Running') return;
  await task.waitOut(node, (current) => milliseconds(nodeKnob(current, 'reset-stop-ms', latestTurn(node, 'repair'))));
}
