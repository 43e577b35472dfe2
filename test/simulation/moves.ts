import { takeMaintenanceTurn } from '../../activities/maintenance-turn.js';
import { protect } from '../../activities/protect.js';
import { isDraining } from '../../core/commands.js';
import { GATES } from '../../core/limits/gates.js';
import { isOver } from '../../core/maintenance/maintenance.js';
import { activitiesOver } from '../../tools/simulator/world/activities.js';
import type { Actors } from './actors.js';
import { beginMaintenance } from './maintenances.js';
import type { Check } from './monitors.js';
import { MINUTE, NODES, OPT_OUT, SECOND } from './setup.js';

const CHECK_WEIGHTS = { Xid: 6, Ecc: 4, Dead: 1, Cable: 1, Syslog: 2, Forced: 1, Flaky: 2, Hot: 2, Note: 1 };

/** How often each move is made. */
export const WEIGHTS = {
  ...{ fault: 20, repeat: 8, clear: 8, heal: 10, redeliver: 8 },
  ...{ release: 2, hold: 2, repair: 2, retry: 3, forceDrain: 2, pause: 2, silence: 1, breaker: 4, dryRun: 1 },
  ...{ abandon: 3, janitorOutage: 1, maintenance: 2, steerMaintenance: 2, strayTurn: 2, cancelRepair: 1 },
  ...{ cordon: 2, uncordon: 3, taint: 3, label: 3, optOut: 2, schedule: 10, deleteRequest: 1 },
  ...{ flap: 3, replace: 2, terminate: 3, strayActivity: 6, strayPass: 2, restartDatabase: 2 },
};

/** The moves that leave room for many repairs, and meddle with those. */
export const AROUND_REPAIRS = {
  ...{ fault: 6, repeat: 6, heal: 4, redeliver: 20, repair: 2, retry: 3, release: 1, hold: 1, abandon: 3 },
  ...{ uncordon: 2, deleteRequest: 2, flap: 1, janitorOutage: 1, terminate: 2, strayActivity: 4, maintenance: 1 },
};

export type Move = keyof typeof WEIGHTS;

/** Everything that can happen to a node from outside. A move that does not apply does nothing. */
export function movesOn(node: string, actors: Actors): Record<Move, () => unknown> {
  return {
    ...monitors(node, actors),
    ...operators(node, actors),
    ...planners(node, actors),
    ...otherWriters(node, actors),
    ...mishaps(node, actors),
  };
}

function monitors(node: string, actors: Actors) {
  const { random, witness } = actors;
  const any = <T>(items: T[], act: (item: T) => void) => items.length > 0 && act(random.pick(items));
  const { reports } = witness.told.get(node)!;
  return {
    fault: () =>
      actors.report({ node, check: random.weighted<Check>(CHECK_WEIGHTS), gpu: random.below(2), healthy: false }),
    repeat: () => any(reports.slice(-3), (old) => actors.report({ ...old, gpu: old.gpu ?? 0, healthy: false })),
    clear: () =>
      any(witness.standing(node), ({ check, gpu }) =>
        actors.report({ node, check, gpu: random.pick([gpu, undefined]), healthy: true }),
      ),
    heal: () => actors.heal(node),
    redeliver: () => any(reports, (old) => actors.deliver(old)),
  };
}

function operators(node: string, actors: Actors) {
  const { random, witness, nodes, fleet } = actors;
  const { world, setup } = witness;
  const ledger = witness.ledger(node);
  const told = witness.told.get(node)!;
  const soon = (undo: () => unknown) => world.clock.after(random.below(3 * MINUTE), undo);
  return {
    release: () => actors.release(node),
    hold: () =>
      ledger.hold
        ? nodes.unhold(node, '', { verify: random.chance(0.4) })
        : nodes.hold(node, 'T-1', random.pick([undefined, 30 * SECOND, 2 * MINUTE]), { drain: random.chance(0.4) }),
    repair: () => {
      if (ledger.hold) return;
      const action = random.pick(['reboot', 'reboot', 'replace']);
      told.askedFor.push(action);
      return nodes.repair(node, action, 'simulation');
    },
    retry: () => {
      if (!ledger.status) return;
      const resetAttempts = random.chance(0.4);
      if (resetAttempts) told.forgivenUpTo = ledger.ordersPlaced;
      return nodes.retry(node, { resetAttempts });
    },
    abandon: () => actors.abandonIfOver(node),
    forceDrain: () => {
      if (!isDraining(ledger)) return;
      for (const { metadata } of world.cluster.podsOn(node)) told.condemned.add(metadata.uid);
      told.forcedAt = witness.now;
      return nodes.forceDrain(node, 'simulation');
    },
    pause: () => {
      const name = `pause-${witness.trail.length}`;
      soon(() => fleet.resume(name));
      return fleet.pause(name, 'simulation');
    },
    silence: () =>
      fleet.silence({ check: random.weighted<Check>(CHECK_WEIGHTS), duration: 1 + random.below(3 * MINUTE) }),
    breaker: () =>
      actors.tellBreaker(random.chance(0.15) ? { kind: 'trip' } : { kind: 'reset', dismissHeld: random.chance(0.2) }),
    dryRun: () => {
      const reload = (dryRun: boolean) => (world.reload({ ...setup.policy, dryRun }), witness.lookAgain());
      soon(() => reload(false));
      reload(true);
    },
  };
}

function planners(node: string, actors: Actors) {
  const { random, witness, nodes, maintenances } = actors;
  const { world } = witness;
  const { planned } = witness.ledger(node);
  const unfinished = [...world.database.maintenances.values()].filter(({ maintenance }) => !isOver(maintenance));
  const { name = '', state } = unfinished.length > 0 ? random.pick(unfinished).maintenance : {};
  return {
    maintenance: () => {
      const names = NODES.filter((other) => other === node || random.chance(0.6));
      if (unfinished.length > 1 || !world.cluster.nodes.has(node)) return;
      for (const other of names) witness.told.get(other)!.askedFor.push('reboot');
      const limits = { maxParallel: 1 + random.below(3), maxFailures: random.below(3) };
      const deadline = random.chance(0.3) ? witness.now + random.below(30 * MINUTE) : undefined;
      return beginMaintenance(world, names, { name: `m${world.database.maintenances.size}`, deadline, ...limits });
    },
    steerMaintenance: () => {
      const isStopped = state === 'paused' || state === 'halted';
      return state && maintenances[random.chance(0.15) ? 'cancel' : isStopped ? 'resume' : 'pause'](name);
    },
    strayTurn: () => world.attempt((context) => takeMaintenanceTurn(context, name)),
    cancelRepair: () => planned && nodes.cancelRepair(node),
  };
}

function otherWriters(node: string, actors: Actors) {
  const { random, witness } = actors;
  const { cluster, clock } = witness.world;
  const { unschedulable, taints = [] } = cluster.nodes.get(node)?.spec ?? {};
  // Some of their marks have the keys of ours, and some of those the values too.
  const theirs = () => ({ key: random.pick(['theirs', 'sick', 'hot']), value: random.pick(['yes', 'no']) });
  const optOut = (value: string | null) => cluster.patchNode(node, { metadata: { labels: { [OPT_OUT]: value } } });
  return {
    cordon: () => cluster.patchNode(node, { spec: { unschedulable: true } }),
    uncordon: () => actors.takeBack(node, { spec: { unschedulable: null } }),
    taint: () => {
      const { key, value } = theirs();
      const others = taints.filter((taint) => taint.key !== key);
      if (others.length < taints.length) actors.takeBack(node, { spec: { taints: others } });
      else cluster.patchNode(node, { spec: { taints: [...taints, { key, value, effect: 'NoSchedule' }] } });
    },
    label: () => {
      const { key, value } = theirs();
      cluster.patchNode(node, {
        metadata: { [random.pick(['labels', 'annotations'])]: { [key]: random.pick([value, null]) } },
      });
    },
    optOut: () => (optOut('false'), clock.after(random.below(3 * MINUTE), () => optOut(null))),
    // Now and then a pod tolerates the cordon.
    schedule: () => (!unschedulable || random.chance(0.3)) && actors.schedule(node),
    deleteRequest: () => {
      // A request that is deleted before Lazaret has seen it cannot be told from one that never arrived.
      // And while a second copy is under way, only the first keeps it out.
      const seen = witness
        .ledger(node)
        .orders.find(({ state, echoUntil = 0 }) => state === 'running' && echoUntil < witness.now);
      if (seen && !cluster.janitorDown) cluster.deleteRequest(seen.name);
    },
  };
}

function mishaps(node: string, actors: Actors) {
  const { random, witness } = actors;
  const { world } = witness;
  const { cluster, clock } = world;
  return {
    flap: () => (
      cluster.setReady(node, false),
      clock.after(random.below(5 * MINUTE), () => cluster.setReady(node, true))
    ),
    replace: () => (
      cluster.deleteNode(node),
      clock.after(random.pick([SECOND, MINUTE]), () => actors.addMachine(node))
    ),
    janitorOutage: () => {
      cluster.janitorDown = true;
      clock.after(random.below(7 * MINUTE), () => (cluster.janitorDown = false));
    },
    terminate: () => {
      const workflow = world.workflows.get(node);
      if (workflow) workflow.terminated = true;
    },
    /** As after a workflow reset, or when Temporal wrongly takes a worker for dead. */
    strayActivity: () => {
      const activities = activitiesOver(world, world.network.connect(node), { isLocal: random.chance(0.5) });
      return random
        .pick(Object.values(activities))({ node, gate: random.pick(GATES) })
        .catch(() => undefined);
    },
    strayPass: () => world.attempt((context) => protect(context, (milliseconds) => clock.sleep(milliseconds))),
    restartDatabase: () => {
      world.database.restart();
      witness.lookAgain();
      for (const name of NODES) if (witness.pending(name).length > 0) world.fold(name);
    },
  };
}
