/** What a maintenance makes of each of its nodes. */
import type { Node } from '../kubernetes.js';
import type { Ledger } from '../ledger.js';
import { isManaged, optOutOf } from '../managed.js';
import type { Policy } from '../policy.js';
import type { Unavailable } from '../reasons/maintenance.js';
import { handoverOf, type ActiveNode, type Maintenance, type Member } from './maintenance.js';
import { handOver, isHandedOver, recall, resultOf, workInHand } from './planned-work.js';

export type Ending = Pick<Member, 'state' | 'why' | 'open' | 'unavailable'>;

/** Why the node cannot be given planned work now. It reads only the Node's labels. */
export function unavailability(
  uid: string,
  node: Node | undefined,
  ledger: Ledger,
  policy: Policy,
): Unavailable | undefined {
  const { hold, planned, episode, faulty, status } = ledger;
  if (!node) return { code: 'gone' };
  if (node.metadata.uid !== uid) return { code: 'replaced' };
  const optOut = optOutOf(node, policy);
  if (optOut) return { code: 'opted-out', ...optOut };
  if (!isManaged(node, policy)) return { code: 'dry-run' };
  if (hold) return { code: 'hold', ticket: hold.ticket };
  if (status?.phase === 'needs-attention') return { code: 'needs-person' };
  if (planned) return { code: 'other-work', maintenance: planned.handover?.maintenance };
  // A fault that only taints keeps its episode open, and its node in service.
  return (episode ?? faulty) && status?.reason?.code !== 'no-cordon-asked' ? { code: 'faulty' } : undefined;
}

/** Whether it is worth waiting for once all others are done. */
export function passesByItself({ code }: Unavailable): boolean {
  return code === 'faulty' || code === 'other-work';
}

/** Brings the ledger of an active node in line with its maintenance. `isOurs` is false once it is opted out or in dry run. */
export function steer(ledger: Ledger, maintenance: Maintenance, active: ActiveNode, isOurs = true): Ledger {
  const { state, action, by, reason, deadline } = maintenance;
  const handover = handoverOf(maintenance, active.handover);
  if (state !== 'running')
    return recall(ledger, handover, { whileDraining: state === 'cancelled' || state === 'waiting' });
  // A node that has to wait for something else leaves its place to the next.
  const hasGivenWay = isHandedOver(ledger, handover) && ledger.episode && !workInHand(ledger);
  if (hasGivenWay || !isOurs) return recall(ledger, handover, { whileDraining: false });
  return handOver(ledger, { action, by, reason, deadline, handover, at: active.since, machineUid: active.uid });
}

/** How a handover has ended, or undefined while it goes on. A node that was recalled waits again. */
export function endingOf(ledger: Ledger, maintenance: Maintenance, number: number): Ending | undefined {
  const handover = handoverOf(maintenance, number);
  if (isHandedOver(ledger, handover)) {
    const why = ledger.planned?.stuck;
    return why === undefined ? undefined : { state: 'failed', why, open: true };
  }
  const finished = resultOf(ledger, handover);
  switch (finished?.result) {
    case 'done':
    case 'failed':
      return { state: finished.result, why: finished.why };
    case 'taken-back':
      return { state: 'skipped', unavailable: { code: 'taken-back' } };
    case 'node-gone':
      return { state: 'skipped', unavailable: { code: 'gone' } };
    case 'recalled':
      return { state: 'waiting' };
    case undefined:
      return undefined;
  }
}
