import type { Context } from '../../activities/context.js';
import type { HealthEvent } from '../../core/event.js';
import { stampAt } from '../../core/stamp.js';
import { Clock } from '../../tools/simulator/world/clock.js';
import { PERFECT_NETWORK, type Link, type Network } from '../../tools/simulator/world/network.js';
import { World } from '../../tools/simulator/world/world.js';
import { fault, healthy, NOW, policyOf } from '../core/support.js';

export const NODES = ['n1', 'n2', 'n3', 'n4'];

/** The simulated world with four nodes, whose repairs succeed. */
export async function stage(settings: object = {}, network: Network = PERFECT_NETWORK) {
  const clock = new Clock(NOW);
  const fateOf = () => ({ startsAfter: 1000, takes: 60_000, succeeds: true });
  const world = new World(policyOf(settings), { clock, network, fateOf, leastWaitWhileHeld: 0 });
  for (const node of NODES) world.cluster.addNode(node, { 'nvidia.com/gpu.present': 'true', name: node });
  await clock.run(5000);

  /** Starts the work, and lets so much time pass. */
  const play = (work: (context: Context) => unknown, time = 1000, link?: Link) => {
    clock.after(0, () => world.attempt(async (context) => work(context), link ?? PERFECT_NETWORK.connect()));
    return clock.run(time);
  };
  const report = (event: typeof fault) => (nodeName: string, fields?: Partial<HealthEvent>) =>
    world.send(event({ nodeName, generatedTimestamp: stampAt(clock.now), ...fields }));
  return {
    world,
    clock,
    play,
    fault: report(fault),
    clear: report(healthy),
    ledger: (node: string) => world.database.stored(node).ledger,
    cordoned: () => NODES.filter((node) => world.cluster.nodes.get(node)?.spec.unschedulable),
  };
}
