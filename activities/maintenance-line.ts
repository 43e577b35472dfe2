/** Picks a maintenance's next nodes. */
import { sameValue } from '../core/equality.js';
import type { Node } from '../core/kubernetes.js';
import type { Maintenance, Member } from '../core/maintenance/maintenance.js';
import { passesByItself, unavailability } from '../core/maintenance/members.js';
import { halted, roomIn } from '../core/maintenance/progress.js';
import { isWork, loadOf } from '../core/maintenance/running-order.js';
import { refusalOfAction } from '../core/repair/ladder.js';
import { nodePath } from '../platform/kube/paths.js';
import { podsOn } from '../platform/kube/pods.js';
import type { Context } from './context.js';

/** How far past the room a turn looks for nodes that are free. */
const LOOK_AHEAD = 200;
/** Loads change over a long maintenance. Each pick looks again at so many at the front of the line, and as many behind. */
const LOADS_LOOKED_AT = 8;
const LOAD_IS_OLD_MS = 60_000;

/** `begun` of the active nodes are cordoned. */
export async function fillRoom(context: Context, maintenance: Maintenance, begun: number): Promise<Maintenance> {
  const { store, nodes } = context;
  const { id, active, action, handovers, tally } = maintenance;
  const room = roomIn(maintenance);
  if (room === 0 || tally.waiting <= active.length || !nodes.fresh) return maintenance;
  await lookAtLoads(context, maintenance);

  const [policy, now] = [context.policy(), Date.now()];
  const taken = new Set(active.map(({ node }) => node));
  const line = await store.maintenanceNodes.waiting(id, 'line', active.length + room + LOOK_AHEAD);
  const picked: Member[] = [];
  const passedOver: Member[] = [];
  for (const member of line.filter(({ node }) => !taken.has(node))) {
    // The next rack does not ask for permits before the last has all of its own.
    const last = picked.at(-1) ?? (begun < active.length ? active.at(-1) : undefined);
    if (picked.length === room || (last && last.place !== member.place)) break;
    const [{ ledger }, node] = await Promise.all([store.ledgers.read(member.node), findNode(context, member)]);
    const unavailable = unavailability(member.uid, node, ledger, policy);
    if (!unavailable && refusalOfAction(action, policy, node))
      return halted(maintenance, { code: 'no-such-action', action, node: member.node }, now);
    if (!unavailable) picked.push(member);
    else if (member.deferred && !passesByItself(unavailable) && active.length + picked.length === 0)
      passedOver.push({ ...member, state: 'skipped', unavailable });
    else if (!sameValue(member.unavailable, unavailable)) passedOver.push({ ...member, deferred: true, unavailable });
  }
  await store.maintenanceNodes.change(
    id,
    passedOver.map(({ node, state, deferred, unavailable }) => ({ node, state, deferred, unavailable })),
  );
  const handed = picked.map(({ node, uid, place }, index) => ({
    node,
    uid,
    place,
    handover: handovers + index + 1,
    since: now,
  }));
  return { ...maintenance, active: [...active, ...handed], handovers: handovers + handed.length };
}

/** The cache may not yet have a machine that has just joined. */
async function findNode({ nodes, kube }: Context, { node, uid }: Member): Promise<Node | undefined> {
  const cached = nodes.objects.get(node);
  return cached?.metadata.uid === uid ? cached : kube.find<Node>(nodePath(node));
}

async function lookAtLoads({ store, nodes, kube, policy }: Context, { id, active }: Maintenance): Promise<void> {
  const now = Date.now();
  const [front, stalest] = await Promise.all([
    store.maintenanceNodes.waiting(id, 'line', active.length + LOADS_LOOKED_AT),
    store.maintenanceNodes.waiting(id, 'age', LOADS_LOOKED_AT),
  ]);
  const old = [...front.slice(-LOADS_LOOKED_AT), ...stalest].filter(({ lookedAt }) => now - lookedAt > LOAD_IS_OLD_MS);
  const changes = await Promise.all(
    [...new Set(old.map(({ node }) => node))].map(async (name) => {
      const node = nodes.objects.get(name);
      const pods = (await podsOn(kube, name)).filter((pod) => isWork(pod, policy())).length;
      return { node: name, lookedAt: now, ...(node && { load: loadOf({ node, pods }) }) };
    }),
  );
  await store.maintenanceNodes.change(id, changes);
}
