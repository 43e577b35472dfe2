import type { Context } from '../activities/context.js';
import type { Node } from '../core/kubernetes.js';
import { cloudNoticesOn } from '../core/maintenance/cloud-notices.js';
import { isOver, type Maintenance } from '../core/maintenance/maintenance.js';
import { NOTICE_READER, ordersForNotices, type NoticeOrder } from '../core/maintenance/notice-plan.js';
import { cancel } from '../core/maintenance/orders.js';
import { lineUp } from '../core/maintenance/running-order.js';
import { unreconciled } from '../core/restore/doubt.js';
import { nodePath } from '../platform/kube/paths.js';
import { changeMaintenance, startMaintenance } from '../platform/store/maintenance-orders.js';

const LOOK_AGAIN_MS = 60_000;

/** Keeps one maintenance for each cloud notice that is on a Node. Any number of workers may. */
export class CloudNotices {
  private last = { seen: '', at: 0 };

  constructor(private readonly context: Context) {}

  async work(): Promise<void> {
    const { nodes, store } = this.context;
    if (!nodes.fresh) return;
    const [policy, now] = [this.context.policy(), Date.now()];
    const noticed = [...nodes.objects.values()].filter(({ cloudNotices }) => cloudNotices);
    const seen = JSON.stringify([
      policy.cloudNotices,
      policy.dryRun,
      noticed.map((node) => [node.outline, node.cloudNotices]),
    ]);
    if (seen === this.last.seen && now - this.last.at < LOOK_AGAIN_MS) return;
    if (unreconciled(await store.fleet.controls())) return;

    const known = new Map<string, Maintenance[]>(noticed.map(({ metadata }) => [metadata.name, []]));
    for (const maintenance of await store.maintenances.list()) {
      const { notice, onlyNode = '' } = maintenance;
      if (notice) known.set(onlyNode, [...(known.get(onlyNode) ?? []), maintenance]);
    }
    let isSettled = true;
    for (const [name, maintenances] of known) {
      const cached = nodes.objects.get(name);
      if (ordersForNotices(cached, cached?.cloudNotices ?? [], maintenances, policy, now).length === 0) continue;
      isSettled = false;
      await this.settle(name, maintenances);
    }
    if (isSettled) this.last = { seen, at: now };
  }

  /** Another worker's cache may be ahead of ours, so the Node is read afresh. */
  private async settle(name: string, known: Maintenance[]): Promise<void> {
    const { kube, policy } = this.context;
    const node = await kube.find<Node>(nodePath(name));
    for (const order of ordersForNotices(node, node ? cloudNoticesOn(node) : [], known, policy(), Date.now()))
      await this.carryOut(order, name, node);
  }

  private async carryOut(order: NoticeOrder, name: string, node: Node | undefined): Promise<void> {
    const { store, policy } = this.context;
    const at = Date.now();
    const tell = (text: string): void => store.history.addSoon([{ node: name, at, kind: 'maintenance', text }]);
    if (order.kind === 'amend') {
      await changeMaintenance(store, order.name, (maintenance) => ({ ...maintenance, ...order.change }));
    } else if (order.kind === 'withdraw') {
      const signature = { by: NOTICE_READER, at, reason: 'its notice has gone' };
      await changeMaintenance(store, order.name, (before) => (isOver(before) ? before : cancel(before, signature)));
      tell(`maintenance ${order.name} cancelled: ${signature.reason}`);
    } else if (
      node &&
      (await startMaintenance(store, order.terms, lineUp([{ node, pods: 0 }], policy(), at), NOTICE_READER))
    ) {
      tell(`maintenance ${order.terms.name} started, for ${order.terms.reason}`);
    }
  }
}
