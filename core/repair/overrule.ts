import type { Ledger } from '../ledger.js';
import { finish } from './lifecycle.js';
import { episodeOrders, isInFlight, withOrder, type Order } from './request.js';

/** How a person ends the wait for an order. */

/** Stops waiting for the other scheduler. Its resource stays until the release, so that it starts no new work. */
export function overruleExternalDrain(ledger: Ledger, now: number): Ledger {
  const order = episodeOrders(ledger, 'external-drain').find(
    ({ state, withdrawal }) => state === 'running' && !withdrawal,
  );
  return order ? withOrder(ledger, finish(order, 'failed', 'a person forced the drain', now)) : ledger;
}

/** The order in flight, if its provider fails to answer or has been asked to withdraw it. */
function strandedOrder(ledger: Ledger): Order | undefined {
  return episodeOrders(ledger).find((order) => isInFlight(order) && (order.withdrawal ?? ledger.problem));
}

/** Takes a person's word that the order can no longer happen to the node. */
export function abandonOrder(ledger: Ledger, by: string, now: number): Ledger {
  const order = strandedOrder(ledger);
  if (!order) throw new Error(`${ledger.node} has no stranded request; see lazaret status ${ledger.node}`);
  // A verification that never ran is no reason for another repair.
  const verdict = order.purpose === 'verify' ? 'dropped' : 'failed';
  const ended = finish(order, order.withdrawal ? order.state : verdict, `${by} abandoned it`, now);
  return withOrder(ledger, { ...ended, withdrawal: { since: order.withdrawal?.since ?? now, done: true } });
}
