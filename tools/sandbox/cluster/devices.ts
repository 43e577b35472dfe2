import { createHash } from 'node:crypto';
import { GPU_RESOURCE, type Pod } from '../../../core/kubernetes.js';

export const DEVICES_ANNOTATION = 'dgxc.nvidia.com/devices';

/** Always the same for one slot of one node, and in the form that the janitor's GPUReset demands. */
export function gpuUuid(nodeName: string, index: number): string {
  const hex = createHash('sha256').update(`${nodeName}/${index}`).digest('hex');
  return hex.replace(/^(.{8})(.{4})(.{4})(.{4})(.{12}).*/, 'GPU-$1-$2-$3-$4-$5');
}

export function devicesAnnotation(uuids: string[]): Record<string, string> {
  return { [DEVICES_ANNOTATION]: JSON.stringify({ devices: { [GPU_RESOURCE]: uuids } }) };
}

export function gpusWantedBy(pod: Pod): number {
  return pod.spec.containers.reduce((sum, { resources }) => sum + Number(resources?.limits?.[GPU_RESOURCE] ?? 0), 0);
}

/** Which pod holds which GPU. */
export class Devices {
  private readonly taken = new Set<string>();
  private readonly byPod = new Map<string, string[]>();

  /** Gives a pod the lowest free GPUs of its node, or those it already has. */
  assign(pod: Pod, nodeName: string): string[] {
    const uuids = [...(this.byPod.get(pod.metadata.uid) ?? [])];
    for (let index = 0; uuids.length < gpusWantedBy(pod); index++) {
      if (!this.taken.has(gpuUuid(nodeName, index))) uuids.push(gpuUuid(nodeName, index));
    }
    this.hold(pod, uuids);
    return uuids;
  }

  /** Takes note of the GPUs that a pod's annotation lists, whoever wrote it. */
  observe(pod: Pod): void {
    const listed = pod.metadata.annotations?.[DEVICES_ANNOTATION]?.match(/GPU-[^"]+/g);
    if (listed) this.hold(pod, listed);
  }

  release({ metadata: { uid } }: Pod): void {
    for (const uuid of this.byPod.get(uid) ?? []) this.taken.delete(uuid);
    this.byPod.delete(uid);
  }

  private hold(pod: Pod, uuids: string[]): void {
    this.release(pod);
    this.byPod.set(pod.metadata.uid, uuids);
    for (const uuid of uuids) this.taken.add(uuid);
  }
}
