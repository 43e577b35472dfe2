import { sweep } from '../../activities/sweep.js';
import { Nodes } from '../../client/nodes.js';
import { parseConfig } from '../../config/load.js';
import { healthEvent, type HealthEvent } from '../../core/event.js';
import { stampAt } from '../../core/stamp.js';
import { viewOf } from '../../core/view.js';
import { Clock } from '../../tools/simulator/world/clock.js';
import { PERFECT_NETWORK, type Network } from '../../tools/simulator/world/network.js';
import { World } from '../../tools/simulator/world/world.js';
import { MINUTE, SECOND } from './setup.js';

export const WINDOW = 2 * MINUTE;
export const CLEARING = 10 * MINUTE;
export const RULE = {
  name: 'nvlink',
  topologyKey: 'rack',
  when: "'145' in event.errorCode",
  cause: "'149' in event.errorCode",
  nodes: 3,
  within: `${WINDOW}ms`,
};

interface RackOptions {
  size?: number;
  settings?: object;
  network?: (clock: Clock) => Network;
}

/** The rack r1 in the in-memory world. A repair cures its own node. */
export class Rack {
  readonly clock = new Clock(Date.parse('2026-01-05T00:00:00Z'));
  readonly world: World;
  readonly names: string[];
  readonly nodes: Nodes;
  /** The nodes that got a repair, in order, and those that lost a pod. */
  readonly repaired: string[] = [];
  readonly drained = new Set<string>();
  afterRepair = (node: string): void => this.clear(node);

  constructor({ size = 6, settings, network }: RackOptions = {}) {
    const { clock } = this;
    this.names = Array.from({ length: size }, (_, index) => `n${index + 1}`);
    this.world = new World(this.policyOf(settings), {
      clock,
      network: network?.(clock) ?? PERFECT_NETWORK,
      fateOf: ({ node }) => ({
        startsAfter: SECOND,
        takes: 30 * SECOND,
        succeeds: true,
        onFinish: () => clock.after(2 * SECOND, () => this.afterRepair(node)),
      }),
      leastWaitWhileHeld: 0,
    });
    const { store } = this.world.contextOver(PERFECT_NETWORK.connect());
    this.nodes = new Nodes(store, 'sam');
    this.world.cluster.on('requested', ({ node }) => this.repaired.push(node));
    this.world.cluster.on('podRemoved', ({ spec }) => this.drained.add(spec.nodeName!));
  }

  static async start(options?: RackOptions): Promise<Rack> {
    const rack = new Rack(options);
    await rack.pass(SECOND, () => rack.names.forEach((node) => rack.add(node, { rack: 'r1' })));
    await rack.pass(SECOND, () => rack.world.breaker.nudge());
    return rack;
  }

  policyOf(settings?: object) {
    const recovery = { timeout: `${CLEARING}ms` };
    return parseConfig({ incidents: [RULE], breaker: { enabled: false }, budgets: [], recovery, ...settings });
  }

  add(node: string, labels: Record<string, string>): void {
    this.world.cluster.addNode(node, { 'nvidia.com/gpu.present': 'true', ...labels });
    this.world.cluster.addPod(node, 'ReplicaSet');
  }

  report(nodes: string | string[], xid: number, fields: Partial<HealthEvent> = {}): void {
    for (const node of [nodes].flat())
      this.send(node, { isFatal: true, recommendedAction: 'RESTART_VM', errorCode: [String(xid)], ...fields });
  }

  clear(nodes: string | string[], xid?: number): void {
    for (const node of [nodes].flat()) this.send(node, { isHealthy: true, errorCode: xid ? [String(xid)] : [] });
  }

  keepSweeping(): void {
    this.clock.after(MINUTE, () => (this.keepSweeping(), this.world.attempt(sweep)));
  }

  /** Does something, and lets time pass. */
  pass(duration: number, action?: () => unknown): Promise<void> {
    if (action) this.clock.after(0, action);
    return this.clock.run(duration);
  }

  get incident() {
    return this.world.database.incidents.get('nvlink:r1')?.incident;
  }

  status(node: string) {
    return viewOf(this.world.database.stored(node).ledger, this.clock.now);
  }

  inPhase(phase: string): string[] {
    return this.names.filter((node) => this.status(node).phase === phase);
  }

  cordoned(): string[] {
    return this.names.filter((node) => this.world.cluster.nodes.get(node)?.spec.unschedulable);
  }

  private send(nodeName: string, fields: Partial<HealthEvent>): void {
    const generatedTimestamp = stampAt(this.clock.now);
    this.world.send(healthEvent({ nodeName, agent: 'syslog', checkName: 'Xid', generatedTimestamp, ...fields }));
  }
}
