import type { Node } from '../../../core/kubernetes.js';
import { nodeKnob, nodeSetting } from './knobs.js';
import { powerOff, reboot, removeNode } from './machine.js';
import type { Simulation } from './simulation.js';
import type { Task } from './task.js';
import { outwaitHang, takeTurn } from './verdict.js';

/** How long the cloud's node controller takes to notice that an instance is gone. */
const NODE_CLEAN_UP_MS = 1000;

/** `code` is the name of a gRPC status. */
export class CloudError extends Error {
  constructor(
    readonly code: 'Unavailable' | 'Internal' | 'NotFound',
    message: string,
  ) {
    super(message);
  }
}

export interface Signal {
  id: string;
  action: 'reboot' | 'terminate';
  node: Node;
  state: 'accepted' | 'done' | 'lost';
}

/** The cloud behind the janitor. A signal that it has accepted cannot be taken back. */
export class Cloud {
  private readonly signals = new Map<string, Signal>();
  private readonly terminated = new Set<string>();

  constructor(private readonly simulation: Simulation) {}

  /** The signals that it has accepted for this node name. */
  accepted(nodeName: string): Signal['action'][] {
    return [...this.signals.values()].filter(({ node }) => node.metadata.name === nodeName).map(({ action }) => action);
  }

  hasTerminated(node: Node): boolean {
    return this.terminated.has(node.metadata.uid);
  }

  /** Returns an ID to poll with, or throws a `CloudError`. */
  signal(action: Signal['action'], node: Node): string {
    failIfUnavailable(node);
    const turn = takeTurn(node, 'repair');
    if (nodeKnob(node, 'repair', turn) === 'fail') throw new CloudError('Internal', `the cloud refused to ${action}`);
    const signal: Signal = { id: `operation-${this.signals.size + 1}`, action, node, state: 'accepted' };
    this.signals.set(signal.id, signal);
    this.simulation.start(async (task) => {
      signal.state = (await this.carryOut(task, signal, turn)) ? 'done' : 'lost';
      this.simulation.wake(node.metadata.name);
    });
    return signal.id;
  }

  /** Whether it says that a reboot is over. It may throw a `CloudError` instead. */
  isReady(id: string, node: Node): boolean {
    failIfUnavailable(node);
    const mood = nodeSetting(node, 'cloud');
    const state = this.signals.get(id)?.state ?? 'lost';
    if (mood === 'poll-fails') throw new CloudError('Internal', 'the rate limit is exceeded');
    if (state === 'lost') throw new CloudError('NotFound', `there is no ${id}`);
    return state === 'done' || mood === 'always-ready';
  }

  private async carryOut(task: Task, { action, node }: Signal, turn: number): Promise<boolean> {
    const verdict = await outwaitHang(task, node, 'repair', turn);
    if (verdict?.entry !== 'succeed') return verdict?.entry === 'pretend';
    if (action === 'reboot') return reboot(task, verdict.node, turn);
    this.terminated.add(node.metadata.uid);
    await powerOff(task, node);
    await task.sleep(NODE_CLEAN_UP_MS);
    await removeNode(task, node);
    return true;
  }
}

function failIfUnavailable(node: Node): void {
  if (nodeSetting(node, 'cloud') === 'unavailable') throw new CloudError('Unavailable', 'the cloud does not answer');
}
