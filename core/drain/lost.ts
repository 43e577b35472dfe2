/** Pods that have nothing left to finish on. In doubt a pod is not lost. */
import { entityValues, type HealthEvent } from '../event.js';
import { conditionOf, countOf, GPU_RESOURCE, type Node, type Pod } from '../kubernetes.js';
import { holdsAnyOf } from './pods.js';

export interface LostGpus {
  /** Empty if the faults name none. */
  uuids: string[];
  /** The node's GPUs, the lost ones included. */
  installed: number;
}

/** A GPU that is only hot or worn still computes. These say that it is gone. */
const GONE_CODES = ['79', 'GPU_FALLEN_OFF_BUS', 'DCGM_FR_FALLEN_OFF_BUS', 'gpu_missing'];
/** Longer than a kubelet takes to restart. */
const NODE_LOST_AFTER_MS = 60_000;

export function lostGpusIn(events: HealthEvent[], installed: number): LostGpus | undefined {
  const gone = events.filter(
    ({ componentClass, errorCode }) =>
      componentClass.toUpperCase() === 'GPU' && errorCode.some((code) => GONE_CODES.includes(code)),
  );
  return gone.length > 0 ? { uuids: gone.flatMap((event) => entityValues(event, 'GPU_UUID')), installed } : undefined;
}

export function lossOf(pod: Pod, node: Node, gpus: LostGpus | undefined, now: number): 'node' | 'GPU' | undefined {
  const ready = conditionOf(node, 'Ready');
  if (ready?.status !== 'True' && now - Date.parse(ready?.lastTransitionTime ?? '') >= NODE_LOST_AFTER_MS)
    return 'node';
  if (!gpus) return undefined;
  const asked = pod.spec.containers.reduce((sum, { resources }) => sum + countOf(resources?.limits?.[GPU_RESOURCE]), 0);
  return holdsAnyOf(pod, gpus.uuids) || (gpus.installed > 0 && asked >= gpus.installed) ? 'GPU' : undefined;
}
