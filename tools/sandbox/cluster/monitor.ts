import { OWN_AGENTS } from '../../../core/event.js';
import { bootIdOf, type Node } from '../../../core/kubernetes.js';
import { healthyFor, seenAgain, type SandboxEvent } from './events.js';
import { nodeKnob } from './knobs.js';
import type { Simulation } from './simulation.js';
import { latestTurn } from './verdict.js';

export type SendEvents = (events: object[]) => Promise<void>;

export const FAULTS_ANNOTATION = 'quarantineHealthEvent';

/** The GPU health monitor, which looks at a node's known faults again after each reboot and GPU reset. */
export class Monitor {
  constructor(
    private readonly simulation: Simulation,
    private readonly sendEvents: SendEvents,
  ) {
    simulation.nodeChanges.on('change', (before?: Node, after?: Node) => {
      const sameMachine = before && after && before.metadata.uid === after.metadata.uid;
      if (sameMachine && bootIdOf(before) !== bootIdOf(after)) this.recheck(after);
    });
  }

  recheck(node: Node): void {
    const finding = nodeKnob(node, 'after-repair', latestTurn(node, 'repair'));
    if (finding === 'silent') return;
    this.simulation.start(async (task) => {
      const events = faultsOf(node).map((fault) => (finding === 'faulty' ? seenAgain(fault) : healthyFor(fault)));
      if (events.length > 0) await task.retry(() => this.sendEvents(events));
    });
  }
}

function faultsOf({ metadata }: Node): SandboxEvent[] {
  const faults = JSON.parse(metadata.annotations?.[FAULTS_ANNOTATION] ?? '[]') as SandboxEvent[];
  return faults
    .filter(({ agent = '' }) => !Object.values<string>(OWN_AGENTS).includes(agent))
    .map((fault) => ({ ...fault, nodeName: metadata.name }));
}
