/** Starting and changing maintenances, for operators and for the worker that follows a cloud's notices. */
import { randomUUID } from 'node:crypto';
import { sameValue } from '../../core/equality.js';
import type { Ledger } from '../../core/ledger.js';
import {
  newMaintenance,
  type ActiveNode,
  type Maintenance,
  type MaintenanceTerms,
  type Member,
} from '../../core/maintenance/maintenance.js';
import { steer } from '../../core/maintenance/members.js';
import { Conflict, retryOnConflict } from './documents.js';
import type { Store } from './store.js';

/** A maintenance's nodes are stored before it is. Those of one that never was are left alone for so long. */
const STORING_MS = 3_600_000;

/** Undefined if the name is taken. */
export async function startMaintenance(
  store: Store,
  terms: MaintenanceTerms,
  members: Member[],
  by: string,
): Promise<Maintenance | undefined> {
  if (await store.maintenances.read(terms.name)) return undefined;
  const now = Date.now();
  const maintenance = newMaintenance(terms, members, `${now}-${randomUUID().slice(0, 8)}`, by, now);
  await store.maintenanceNodes.add(maintenance.id, members);
  try {
    await store.maintenances.save(undefined, maintenance, { wake: true });
    return maintenance;
  } catch (error) {
    if (error instanceof Conflict) return undefined;
    throw error;
  }
}

/** Once this returns, the active nodes have heard of it too. Undefined if there is no such maintenance. */
export async function changeMaintenance(
  store: Store,
  name: string,
  change: (maintenance: Maintenance) => Maintenance,
): Promise<Maintenance | undefined> {
  const changed = await retryOnConflict(async () => {
    const stored = await store.maintenances.read(name);
    if (!stored) return undefined;
    const maintenance = change(stored.maintenance);
    if (maintenance.round > stored.maintenance.round) await store.maintenanceNodes.takeUpSkipped(maintenance.id);
    await store.maintenances.save(stored, maintenance, { wake: maintenance.endedAt === undefined });
    return maintenance;
  });
  if (changed) await Promise.all(changed.active.map((active) => steerNode(store, changed, active)));
  return changed;
}

/** Hands the node over, or takes it back, as its maintenance now wants. */
export function steerNode(store: Store, maintenance: Maintenance, active: ActiveNode, isOurs = true): Promise<Ledger> {
  return retryOnConflict(async () => {
    const stored = await store.ledgers.read(active.node);
    const ledger = steer(stored.ledger, maintenance, active, isOurs);
    const isNews = !sameValue(ledger.planned, stored.ledger.planned);
    const summary = `the maintenance ${maintenance.name} is ${maintenance.state}`;
    return (await store.ledgers.save(stored, ledger, isNews ? { wake: { signal: 'wake', summary } } : {})).ledger;
  });
}

/** Deletes the nodes of maintenances that have expired. An ID begins with the time at which it was made. */
export async function forgetExpiredMaintenances(store: Store, known: Maintenance[], now: number): Promise<void> {
  const kept = new Set(known.map(({ id }) => id));
  const stray = (await store.maintenanceNodes.maintenanceIds()).filter(
    (id) => !kept.has(id) && parseInt(id) < now - STORING_MS,
  );
  if (stray.length > 0) await store.maintenanceNodes.remove(stray);
}
