import type { Node } from '../../../core/kubernetes.js';
import { nodeKnob } from './knobs.js';
import type { Task } from './task.js';

export type RequestKnob = 'repair' | 'verify' | 'collect-logs' | 'external-drain';

export interface Verdict {
  /** The knob's entry for this request; never `hang`. */
  entry: string;
  turn: number;
  node: Node;
}

/** By node UID and knob. One count for the process, so that the gateway's repairs and the janitor's form one series. */
const requestCounts = new Map<string, number>();

/** Counts a new request on a node, and waits for as long as its knob says `hang`. Undefined if the node is gone. */
export async function awaitVerdict(task: Task, nodeName: string, knob: RequestKnob): Promise<Verdict | undefined> {
  const { objects } = task.simulation.nodes;
  let machine: { uid: string; turn: number } | undefined;
  for (;;) {
    const watched = objects.get(nodeName);
    const node = await task.readNode(nodeName);
    if (!node) return undefined;
    machine ??= { uid: node.metadata.uid, turn: takeTurn(node, knob) };
    if (node.metadata.uid !== machine.uid) return undefined;

    const entry = nodeKnob(node, knob, machine.turn);
    if (entry !== 'hang') return { entry, turn: machine.turn, node };
    await task.untilNode(nodeName, (current) => current !== watched);
  }
}

export async function succeeds(task: Task, nodeName: string, knob: RequestKnob): Promise<boolean> {
  return (await awaitVerdict(task, nodeName, knob))?.entry === 'succeed';
}

export function latestTurn(node: Node, knob: RequestKnob): number {
  return (requestCounts.get(`${node.metadata.uid}/${knob}`) ?? 1) - 1;
}

function takeTurn(node: Node, knob: RequestKnob): number {
  const key = `${node.metadata.uid}/${knob}`;
  const turn = requestCounts.get(key) ?? 0;
  requestCounts.set(key, turn + 1);
  return turn;
}
