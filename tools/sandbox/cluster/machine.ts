import { randomUUID } from 'node:crypto';
import { isReady, type Node, type Pod } from '../../../core/kubernetes.js';
import { nodePath, podPath } from '../../../platform/kube/paths.js';
import { milliseconds, nodeKnob } from './knobs.js';
import { readyCondition } from './nodes.js';
import { condition } from './status.js';
import type { Task } from './task.js';
import { awaitVerdict } from './verdict.js';

/** What a repair does to the machine. Returns false if the machine went away meanwhile. */
export type Effect = (task: Task, node: Node, turn: number) => Promise<boolean>;

/** Carries out one repair request as the node's `repair` knob says. Returns whether to report success. */
export async function repair(task: Task, nodeName: string, effect: Effect): Promise<boolean> {
  const verdict = await awaitVerdict(task, nodeName, 'repair');
  if (verdict?.entry !== 'succeed') return verdict?.entry === 'pretend';
  // Withdrawing the request does not stop a machine that is already on its way down.
  return task.simulation.run((hardware) => effect(hardware, verdict.node, verdict.turn));
}

/** The control plane misses a shorter absence, as a real one misses any within its grace period. */
const NOTICED_MS = 1000;

export const reboot: Effect = async (task, node, turn) => {
  const duration = (current: Node): number => milliseconds(nodeKnob(current, 'reboot-ms', turn));
  await task.waitOut(node, (current) => milliseconds(nodeKnob(current, 'reboot-delay-ms', turn)));
  const noticed = duration(node) >= NOTICED_MS;
  if (noticed && !(await setMachineStatus(task, node, { conditions: [readyCondition(false)] }))) return false;
  await task.waitOut(node, duration);
  const conditions = noticed || !isReady(task.latest(node)) ? [readyCondition(true)] : undefined;
  return setMachineStatus(task, node, { conditions, nodeInfo: { bootID: randomUUID() } });
};

export function powerOff(task: Task, node: Node): Promise<boolean> {
  return setMachineStatus(task, node, { conditions: [condition('Ready', 'Unknown', 'NodeStatusUnknown')] });
}

/** Deletes the Node, and then its pods, as pod garbage collection would. */
export async function removeNode(task: Task, { metadata: { name, uid } }: Node): Promise<void> {
  if ((await task.readNode(name))?.metadata.uid !== uid) return;
  const pods = await podsOn(task, name);
  await task.call((kube) => kube.remove(nodePath(name)));
  await killPods(task, pods);
}

export function podsOn(task: Task, nodeName: string): Promise<Pod[]> {
  return task.call((kube) => kube.list<Pod>(podPath(), { query: { fieldSelector: `spec.nodeName=${nodeName}` } }));
}

export async function killPods(task: Task, pods: Pod[]): Promise<void> {
  for (const { metadata } of pods) {
    await task.call((kube) => kube.remove(podPath(metadata.namespace, metadata.name), { gracePeriodSeconds: 0 }));
  }
}

function setMachineStatus(task: Task, { metadata: { name, uid } }: Node, status: object): Promise<boolean> {
  return task.call(async (kube) => {
    try {
      await kube.patchByKey(`${nodePath(name)}/status`, { metadata: { uid }, status });
      return true;
    } catch (error) {
      if ((await kube.find<Node>(nodePath(name)))?.metadata.uid !== uid) return false;
      throw error;
    }
  });
}
