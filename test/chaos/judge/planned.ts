import type { Cluster } from './cluster.js';
import type { Evidence, MaintenanceRecord, NodeChange, RepairChange, Violation } from './evidence.js';

// A maintenance reboots each of its nodes once, so many at a time, and ends.

type Findings = Generator<Violation>;

/** The maintenances that may have taken this node out, in a change that was seen then. */
export function plansFor(node: string, seenAt: number, cluster: Cluster, { maintenances, terms }: Evidence) {
  const hasBegun = (name: string) => cluster.repairsOf(node).some(({ maintenance }) => maintenance === name);
  return maintenances.filter(
    ({ name, nodes, sentAt, cancelledAt = Infinity, endedAt = Infinity }) =>
      nodes.includes(node) &&
      sentAt <= seenAt &&
      // One that has failed is seen through by a person, also after the end.
      (hasBegun(name)
        ? !isRebooted(node, name, cluster)
        : cluster.notBefore <= Math.min(cancelledAt, endedAt) + terms.lateWriteMs),
  );
}

export function* judgePlannedCordon(
  { name: node, seenAt }: NodeChange,
  cluster: Cluster,
  evidence: Evidence,
): Findings {
  if (plansFor(node, seenAt, cluster, evidence).length === 0) {
    yield { rule: 'unsafe repair', node, text: 'it was cordoned for planned work that no maintenance asked for' };
  }
}

export function* judgePlannedRepair(repair: RepairChange, cluster: Cluster, evidence: Evidence): Findings {
  const { node, name, maintenance, seenAt } = repair;
  const earlier = cluster.repairsOf(node).filter((one) => one.maintenance === maintenance);
  const repeated = earlier.find(({ state }) => state === 'succeeded' || state === 'deleted');
  const plan = plansFor(node, seenAt, cluster, evidence).find((one) => one.name === maintenance);
  if (repeated) {
    yield { rule: 'duplicate repair', node, text: `${name} repeats ${repeated.name} for ${maintenance}` };
  } else if (!plan) {
    yield { rule: 'unsafe repair', node, text: `${name} was requested while ${maintenance} did not ask for it` };
  } else if (earlier.length === 0) {
    yield* keepsPace(node, plan, cluster);
  }
}

/** A node whose reboot was refused gives up its place, and a person's retry needs none. So only first requests count. */
function* keepsPace(node: string, { name, maxParallel }: MaintenanceRecord, cluster: Cluster): Findings {
  const all = [...cluster.repairs.values()].filter(({ maintenance }) => maintenance === name);
  const firsts = all.filter((repair) => all.find((one) => one.node === repair.node) === repair);
  const atOnce = firsts.filter(({ state }) => state === 'open').length + 1;
  const allowed = all.some(({ state }) => state === 'succeeded') ? maxParallel : 1;
  if (atOnce > allowed) yield { rule: 'limit', node, text: `${name} reboots ${atOnce} nodes at once, of ${allowed}` };
}

export function* unfinishedMaintenances(cluster: Cluster, { maintenances }: Evidence): Findings {
  for (const maintenance of maintenances) {
    const { name, nodes, cancelledAt, endedAt } = maintenance;
    if (endedAt === undefined) yield { rule: 'unfinished maintenance', text: `${name} never ended` };
    if (cancelledAt !== undefined) continue;
    for (const node of nodes) {
      if (isRebooted(node, name, cluster) || hasSharedReboot(node, maintenance, cluster)) continue;
      yield { rule: 'unfinished maintenance', node, text: `${name} left it out` };
    }
  }
}

function isRebooted(node: string, name: string, cluster: Cluster) {
  return cluster.repairsOf(node).some(({ maintenance, state }) => maintenance === name && state === 'succeeded');
}

/** A request that serves a fault too names only that. */
function hasSharedReboot(node: string, { sentAt, endedAt = Infinity }: MaintenanceRecord, cluster: Cluster) {
  return cluster
    .repairsOf(node)
    .some(
      ({ maintenance, state, plannedAt = -1 }) =>
        !maintenance && state === 'succeeded' && sentAt <= plannedAt && plannedAt <= endedAt,
    );
}
