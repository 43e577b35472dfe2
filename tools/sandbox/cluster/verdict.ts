import type { Node } from '../../../core/kubernetes.js';
import { nodeKnob } from './knobs.js';
import type { Task } from './task.js';

export type RequestKnob = 'repair' | 'verify' | 'collect-logs' | 'external-drain' | 'job-pod' | 'gateway';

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
  const node = await task.readNode(nodeName);
  return node && outwaitHang(task, node, knob, takeTurn(node, knob));
}

/** The same for a request that has been counted already. */
export async function outwaitHang(
  task: Task,
  machine: Node,
  knob: RequestKnob,
  turn: number,
): Promise<Verdict | undefined> {
  const { name, uid } = machine.metadata;
  const goesOn = (node?: Node): boolean => node?.metadata.uid !== uid || nodeKnob(node, knob, turn) !== 'hang';
  const node = goesOn(machine) ? machine : await task.awaitNode(name, goesOn);
  return node?.metadata.uid === uid ? { entry: nodeKnob(node, knob, turn), turn, node } : undefined;
}

export async function succeeds(task: Task, nodeName: string, knob: RequestKnob): Promise<boolean> {
  return (await awaitVerdict(task, nodeName, knob))?.entry === 'succeed';
}

export function turnsTaken(node: Node, knob: RequestKnob): number {
  return requestCounts.get(`${node.metadata.uid}/${knob}`) ?? 0;
}

export function latestTurn(node: Node, knob: RequestKnob): number {
  return Math.max(turnsTaken(node, knob) - 1, 0);
}

export function takeTurn(node: Node, knob: RequestKnob): number {
  const key = `${node.metadata.uid}/${knob}`;
  const turn = requestCounts.get(key) ?? 0;
  requestCounts.set(key, turn + 1);
  return turn;
}
