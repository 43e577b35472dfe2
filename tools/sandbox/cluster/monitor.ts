import { isReservedAgent } from '../../../core/event.js';
import type { Node } from '../../../core/kubernetes.js';
import { gpuFault, healthyFor, seenAgain, type SandboxEvent } from './events.js';
import { milliseconds, nodeKnob } from './knobs.js';
import type { Simulation } from './simulation.js';
import type { Task } from './task.js';
import { latestTurn } from './verdict.js';

export type SendEvents = (events: object[]) => Promise<void>;

export const FAULTS_ANNOTATION = 'quarantineHealthEvent';

const NO_DCGM = {
  checkName: 'GpuDcgmConnectivityFailure',
  errorCode: ['DCGM_CONNECTIVITY_ERROR'],
  entitiesImpacted: [],
  message: 'Failed to connect to DCGM for health check',
  recommendedAction: 'CONTACT_SUPPORT',
};

/** The GPU health monitor, which looks at a node's known faults again after each reboot and GPU reset. */
export class Monitor {
  constructor(
    private readonly simulation: Simulation,
    private readonly sendEvents: SendEvents,
  ) {
    simulation.afterBoot((task, node) => this.startUp(task, node));
  }

  recheck(node: Node): void {
    this.simulation.start((task) => this.send(task, findings(node, latestTurn(node, 'repair'))));
  }

  private async startUp(task: Task, node: Node): Promise<void> {
    const turn = latestTurn(node, 'repair');
    const driverLoadMs = (current: Node): number => milliseconds(nodeKnob(current, 'driver-load-ms', turn));
    await task.untilNode(node.metadata.name, (current) => !current || !isFenced(current));
    if (driverLoadMs(node) === 0) return this.send(task, findings(node, turn));

    const complaint = gpuFault(node.metadata.name, NO_DCGM);
    await this.send(task, [complaint, ...findings(node, turn)]);
    await task.waitOut(node, driverLoadMs);
    await this.send(task, [healthyFor(complaint, { message: 'DCGM connectivity reported no errors' })]);
  }

  private async send(task: Task, events: SandboxEvent[]): Promise<void> {
    if (events.length > 0) await task.retry(() => this.sendEvents(events));
  }
}

/** A medik8s remediator deletes the monitor's pod, whose DaemonSet does not tolerate the remediator's taint. */
function isFenced({ spec }: Node): boolean {
  return spec.taints?.some(({ key }) => key.includes('medik8s.io/')) ?? false;
}

function findings(node: Node, turn: number): SandboxEvent[] {
  const finding = nodeKnob(node, 'after-repair', turn);
  if (finding === 'silent') return [];
  return faultsOf(node).map((fault) => (finding === 'faulty' ? seenAgain(fault) : healthyFor(fault)));
}

function faultsOf({ metadata }: Node): SandboxEvent[] {
  const faults = JSON.parse(metadata.annotations?.[FAULTS_ANNOTATION] ?? '[]') as SandboxEvent[];
  return faults
    .filter(({ agent = '' }) => !isReservedAgent(agent))
    .map((fault) => ({ ...fault, nodeName: metadata.name }));
}
