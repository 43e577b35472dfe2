import { randomUUID } from 'node:crypto';
import type { Node, Pod } from '../../../core/kubernetes.js';
import { nodePath, podPath } from '../../../platform/kube/paths.js';
import { milliseconds, nodeKnob } from './knobs.js';
import { readyCondition } from './nodes.js';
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

export const reboot: Effect = async (task, node, turn) => {
  if (!(await setMachineStatus(task, node, { conditions: [readyCondition(false)] }))) return false;
  await task.sleep(milliseconds(nodeKnob(node, 'reboot-ms', turn)));
  return setMachineStatus(task, node, { conditions: [readyCondition(true)], nodeInfo: { bootID: randomUUID() } });
};

/** Deletes the Node, and then its pods, as pod garbage collection would. */
export const terminate: Effect = async (task, { metadata: { name } }) => {
  const query = { fieldSelector: `spec.nodeName=${name}` };
  const pods = await task.call((kube) => kube.list<Pod>(podPath(), { query }));
  await task.call((kube) => kube.remove(nodePath(name)));
  for (const { metadata } of pods) {
    await task.call((kube) => kube.remove(podPath(metadata.namespace, metadata.name), { gracePeriodSeconds: 0 }));
  }
  return true;
};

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
