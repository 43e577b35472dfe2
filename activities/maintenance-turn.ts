import type { Ledger } from '../core/ledger.js';
import type { Maintenance, Member } from '../core/maintenance/maintenance.js';
import { endingOf } from '../core/maintenance/members.js';
import { advance, withOutlook, type Circumstances } from '../core/maintenance/progress.js';
import { maintenanceChanges } from '../core/maintenance/view.js';
import { isManaged } from '../core/managed.js';
import { retryOnConflict } from '../platform/store/documents.js';
import { steerNode } from '../platform/store/maintenance-orders.js';
import type { Context } from './context.js';
import { fillRoom } from './maintenance-line.js';

export interface MaintenanceTurn {
  maintenance: Maintenance;
  /** Those of its active nodes. */
  ledgers: Ledger[];
}

/**
 * All that a maintenance does: note which nodes have come back, decide whether to go on, and hand over the next.
 * Any number of turns may run at once, and stop anywhere. Undefined if there is no such maintenance.
 */
export function takeMaintenanceTurn(context: Context, name: string): Promise<MaintenanceTurn | undefined> {
  const { store, nodes } = context;
  return retryOnConflict(async () => {
    const stored = await store.maintenances.read(name);
    if (!stored) return undefined;
    const before = stored.maintenance;
    const collected = await collect(context, before);

    const [next] = await store.maintenanceNodes.waiting(before.id, 'line', 1);
    const { restore } = await store.fleet.controls();
    const around: Circumstances = {
      policy: context.policy(),
      restore,
      next: next && nodes.objects.get(next.node),
      now: Date.now(),
    };
    const begun = collected.ledgers.filter(({ planned }) => planned?.cordoned).length;
    const filled = await fillRoom(context, advance(collected.maintenance, around), begun);
    const anyLate = collected.ledgers.some(
      ({ status }) => status?.reason?.code === 'alongside' && status.reason.main.code === 'deadline',
    );
    const maintenance = withOutlook(filled, { begun, anyLate }, around);

    await store.maintenances.save(stored, maintenance);
    store.history.addSoon(maintenanceChanges(before, maintenance, around.now));
    const hasChanged = maintenance.handovers > before.handovers || maintenance.state !== before.state;
    return { maintenance, ledgers: hasChanged ? await steerAll(context, maintenance) : collected.ledgers };
  });
}

/** A node's ending is stored before the node is struck off the active ones, so a crash in between loses nothing. */
async function collect(context: Context, maintenance: Maintenance): Promise<MaintenanceTurn> {
  const { maintenanceNodes } = context.store;
  const { id, round } = maintenance;
  const all = await steerAll(context, maintenance);
  const looked = maintenance.active.map((active, index) => {
    const ledger = all[index];
    return { active, ledger, ending: ledger && endingOf(ledger, maintenance, active.handover) };
  });
  const ended = looked.flatMap(({ active: { node, handover, since }, ending }) =>
    ending && ending.state !== 'waiting'
      ? [{ node, handover, round, open: undefined, unavailable: undefined, took: Date.now() - since, ...ending }]
      : [],
  );
  await maintenanceNodes.change(id, [...(await seenThrough(context, maintenance)), ...ended]);
  const goingOn = looked.filter(({ ending }) => !ending);
  return {
    maintenance: {
      ...maintenance,
      active: goingOn.map(({ active }) => active),
      tally: await maintenanceNodes.tally(id, round),
    },
    ledgers: goingOn.flatMap(({ ledger }) => ledger ?? []),
  };
}

/** The failed nodes whose work has ended since, as after a retry. */
async function seenThrough({ store }: Context, maintenance: Maintenance): Promise<Member[]> {
  const open = maintenance.tally.failed > 0 ? await store.maintenanceNodes.open(maintenance.id) : [];
  const ended = await Promise.all(
    open.map(async (member): Promise<Member[]> => {
      const { ledger } = await store.ledgers.read(member.node);
      const ending = endingOf(ledger, maintenance, member.handover ?? 0);
      if (!ending || ending.open) return [];
      return [{ ...member, open: undefined, took: undefined, ...(ending.state === 'done' && ending) }];
    }),
  );
  return ended.flat();
}

function steerAll({ store, nodes, policy }: Context, maintenance: Maintenance): Promise<Ledger[]> {
  return Promise.all(
    maintenance.active.map((active) => {
      const node = nodes.objects.get(active.node);
      return steerNode(store, maintenance, active, !node || isManaged(node, policy()));
    }),
  );
}
