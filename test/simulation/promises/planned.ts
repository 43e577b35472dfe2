import type { Ledger } from '../../../core/ledger.js';
import { ZONE } from '../setup.js';
import { isOurs, type Witness } from '../witness.js';

/** What promises 5 and 6 mean for planned work. */
export function plannedWorkKeepsItsTurn(witness: Witness): void {
  const { cluster, database } = witness.world;
  const { limits, labelsOf } = witness.setup;
  const isOnlyPlanned = ({ planned, faults, hold }: Ledger) =>
    planned && !hold && faults.every(({ event }) => event.checkName === 'RepairRequested');
  const wasOnlyPlanned = witness.spell((node) => isOnlyPlanned(witness.ledger(node)));
  const hadNoPermit = witness.spell(
    (node) =>
      !database.breaker.state?.permits.some((one) => one.node === node && one.gate === 'disrupt' && one.grantedAt),
  );
  cluster.on('patched', (before, after, since) => {
    const { name } = after.metadata;
    if (isOurs(before) || !isOurs(after) || !wasOnlyPlanned(name, since)) return;
    witness.expect(!hadNoPermit(name, since), 6, name, 'was cordoned for planned work before its turn');
    const inZone = [...cluster.nodes.values()].filter(
      (node) =>
        isOurs(node) &&
        isOnlyPlanned(witness.ledger(node.metadata.name)) &&
        labelsOf(node.metadata.name)[ZONE] === labelsOf(name)[ZONE],
    );
    witness.expect(
      inZone.length <= limits.quarantinedPerZone,
      6,
      name,
      'is one planned node too many for maxQuarantined',
    );
  });

  const served = new Map<string, number>();
  cluster.on('landed', ({ node, name }) => {
    const { planned, orders } = witness.ledger(node);
    const isForIt = planned?.request && orders.find((order) => order.name === name)?.request === planned.request;
    if (!isForIt || !planned.handover) return;
    const key = `${planned.handover.maintenanceId} ${node}`;
    const earlier = served.get(key) ?? planned.handover.number;
    witness.expect(earlier === planned.handover.number, 5, node, `was done twice by ${planned.handover.maintenance}`);
    served.set(key, earlier);
  });

  witness.watch((node) => {
    const { handover, cordoned } = witness.ledger(node).planned ?? {};
    const maintenance = handover && database.maintenances.get(handover.maintenance)?.maintenance;
    if (!maintenance || !cordoned) return;
    const out = [...database.ledgers.values()].filter(
      ({ ledger: { planned } }) => planned?.handover?.maintenanceId === maintenance.id && planned.cordoned,
    );
    // A node that has failed and waits for a person no longer takes a place.
    const room = maintenance.tally.failed + (maintenance.tally.done > 0 ? maintenance.maxParallel : 1);
    witness.expect(out.length <= room, 6, node, `is one too many for the maintenance ${maintenance.name}`);
  });
}
