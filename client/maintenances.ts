import type { Signature } from '../core/controls.js';
import { emptyLedger, type Ledger } from '../core/ledger.js';
import type { Maintenance } from '../core/maintenance/maintenance.js';
import * as orders from '../core/maintenance/orders.js';
import { previewOf, type MaintenancePreview } from '../core/maintenance/preview.js';
import { memberView, summaryOf, type MaintenanceSummary, type MaintenanceView } from '../core/maintenance/view.js';
import { because } from '../core/reasons/words.js';
import { clip, plural } from '../core/text.js';
import { viewOf } from '../core/view.js';
import { workloadsOn } from '../platform/kube/workloads.js';
import { changeMaintenance, startMaintenance } from '../platform/store/maintenance-orders.js';
import type { Store } from '../platform/store/store.js';
import { OperationError } from './errors.js';
import { planMaintenance, type MaintenanceRequest, type Surroundings } from './maintenance-plan.js';

/** Planned work on many nodes. */
export class Maintenances {
  constructor(
    private readonly store: Store,
    private readonly by: string,
  ) {}

  /** Newest first. */
  async list(): Promise<MaintenanceSummary[]> {
    return (await this.store.maintenances.list()).map(summaryOf);
  }

  async status(name: string): Promise<MaintenanceView> {
    const stored = await this.store.maintenances.read(name);
    if (!stored) throw noSuch(name);
    return this.view(stored.maintenance);
  }

  async preview(request: MaintenanceRequest, around: Surroundings): Promise<MaintenancePreview> {
    if (await this.store.maintenances.read(request.name)) throw taken(request.name);
    const plan = await planMaintenance(request, around);
    const open = new Map((await this.store.ledgers.open()).map((ledger) => [ledger.node, ledger]));
    const ledgerOf = (node: string): Ledger => open.get(node) ?? emptyLedger(node);
    const workloads = await workloadsOn(around.kube, [...plan.candidates.keys()], around.policy.drain);
    return { ...previewOf(plan, ledgerOf, around.policy, Date.now()), workloads };
  }

  async start(request: MaintenanceRequest, around: Surroundings): Promise<MaintenanceView> {
    const { terms, members } = await planMaintenance(request, around);
    const maintenance = await startMaintenance(this.store, terms, members, this.by);
    if (!maintenance) throw taken(terms.name);
    await this.note(maintenance, `started, to run ${terms.action} on ${plural(members.length, 'node')}`, terms.reason);
    return this.view(maintenance);
  }

  /** Nodes that are cordoned go on to their release. No other begins. */
  pause(name: string, reason = ''): Promise<MaintenanceView> {
    return this.order(name, 'paused', reason, orders.pause);
  }

  /** Ends a pause or a halt. One that is done takes up the nodes that it has skipped. */
  resume(name: string, reason = ''): Promise<MaintenanceView> {
    return this.order(name, 'resumed', reason, orders.resume);
  }

  /** Also ends the drains that are under way. A repair that has begun is followed to its end. */
  cancel(name: string, reason = ''): Promise<MaintenanceView> {
    return this.order(name, 'cancelled', reason, orders.cancel);
  }

  private async order(
    name: string,
    done: string,
    reason: string,
    change: (maintenance: Maintenance, order: Signature) => Maintenance,
  ): Promise<MaintenanceView> {
    const order = { by: this.by, at: Date.now(), reason };
    const maintenance = await changeMaintenance(this.store, name, (before) => change(before, order));
    if (!maintenance) throw noSuch(name);
    await this.note(maintenance, done, reason);
    return this.view(maintenance);
  }

  private note({ id, name, onlyNode = '' }: Maintenance, what: string, reason: string): Promise<void> {
    const text = `maintenance ${name} ${what}${because(reason)}`;
    return this.store.history.add({
      node: onlyNode,
      maintenanceId: id,
      at: Date.now(),
      kind: 'operator',
      by: this.by,
      text,
    });
  }

  private async view(maintenance: Maintenance): Promise<MaintenanceView> {
    const members = await this.store.maintenanceNodes.all(maintenance.id);
    const ledgers = await Promise.all(maintenance.active.map(({ node }) => this.store.ledgers.read(node)));
    const running = new Map(ledgers.map(({ ledger }) => [ledger.node, viewOf(ledger, Date.now())]));
    return {
      ...summaryOf(maintenance),
      nodes: members.map((member) => memberView(maintenance, member, running.get(member.node))),
    };
  }
}

function noSuch(name: string): Error {
  return new OperationError(
    'not-found',
    `there is no maintenance ${clip(name, 80)}; lazaret maintenance status lists them`,
  );
}

function taken(name: string): Error {
  return new Error(
    `there is a maintenance ${name} already; see lazaret maintenance status ${name}, or pick another name`,
  );
}
