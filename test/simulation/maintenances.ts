import { takeMaintenanceTurn } from '../../activities/maintenance-turn.js';
import type { MaintenanceTerms } from '../../core/maintenance/maintenance.js';
import { lineUp } from '../../core/maintenance/running-order.js';
import { startMaintenance } from '../../platform/store/maintenance-orders.js';
import { PERFECT_NETWORK } from '../../tools/simulator/world/network.js';
import type { World } from '../../tools/simulator/world/world.js';

const TURN_MS = 5000;

/** Starts a maintenance in the world, and takes its turns as its workflow would, over links that may fail. */
export async function beginMaintenance(world: World, names: string[], terms: Partial<MaintenanceTerms>): Promise<void> {
  const { cluster, clock, database } = world;
  const { store } = world.contextOver(PERFECT_NETWORK.connect());
  const candidates = names.flatMap((name) => {
    const node = cluster.nodes.get(name);
    return node ? { node, pods: cluster.podsOn(name).length } : [];
  });
  const whole = { name: 'm', action: 'reboot', reason: 'a test', maxParallel: 1, maxFailures: 0, ...terms };
  if (!(await startMaintenance(store, whole, lineUp(candidates, world.policy, clock.now), 'sam'))) return;
  const turn = async () => {
    const isOver = database.maintenances.get(whole.name)?.maintenance.endedAt !== undefined;
    if (!isOver) await world.attempt((context) => takeMaintenanceTurn(context, whole.name));
    clock.after(isOver ? 12 * TURN_MS : TURN_MS, turn);
  };
  clock.after(0, turn);
}
