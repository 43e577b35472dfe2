import type { Cluster } from './cluster.js';
import type { Evidence } from './evidence.js';

export type Exercised = ReturnType<typeof exercised>;

/** The reboots that were carried out while faults were being injected, by what asked for them. */
export function exercised(cluster: Cluster, { faults, calmAt }: Evidence) {
  const reboots = [...cluster.repairs.values()].filter(
    ({ state, seenAt }) => state === 'succeeded' && seenAt <= calmAt,
  );
  const rebootFor = (id = '') => reboots.find((reboot) => reboot.faults.includes(id));
  const held = faults.filter(
    ({ node, cure, incident }) => cure === 'neighbour' && rebootFor(incident)?.beside.includes(node),
  );
  return {
    patterns: faults.filter(({ id, isPattern }) => isPattern && rebootFor(id)).length,
    /** Those whose cause was rebooted while a bystander was cordoned. */
    incidents: new Set(held.map(({ incident }) => incident)).size,
    plannedReboots: reboots.filter(({ maintenance }) => maintenance).length,
  };
}
