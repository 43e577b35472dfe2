import type { Ledger } from '../ledger.js';
import { isAttempt, lingers, type ProviderRequest, type Purpose } from './request.js';

const KEPT_REPAIRS = 100;
const KEPT_OTHERS = 20;

export function episodeRequests({ orders: requests, episode }: Ledger, purpose?: Purpose): ProviderRequest[] {
  return requests.filter(
    (request) => request.episode === episode?.number && request.purpose === (purpose ?? request.purpose),
  );
}

export function lastRepair(ledger: Ledger): ProviderRequest | undefined {
  return episodeRequests(ledger).findLast(isAttempt);
}

/** The latest request of a purpose that was made since the last repair. */
export function requestSinceRepair(ledger: Ledger, purpose: Purpose): ProviderRequest | undefined {
  const after = lastRepair(ledger)?.number ?? 0;
  return episodeRequests(ledger, purpose).findLast(
    (request) => request.number > after && request.state !== 'intended' && request.state !== 'dropped',
  );
}

/** Whether a person has asked for a retry since it finished. */
export function wasRetried(ledger: Ledger, request: ProviderRequest): boolean {
  return (ledger.episode?.retriedAt ?? 0) >= (request.finishedAt ?? Infinity);
}

export function withRequest(ledger: Ledger, changed: ProviderRequest): Ledger {
  const requests = [...ledger.orders.filter((request) => request.number !== changed.number), changed];
  requests.sort((a, b) => a.number - b.number);
  const repairs = requests.filter(isAttempt).slice(-KEPT_REPAIRS);
  const others = requests.filter((request) => !isAttempt(request)).slice(-KEPT_OTHERS);
  return {
    ...ledger,
    orders: requests.filter((request) => repairs.includes(request) || others.includes(request) || lingers(request)),
    ordersPlaced: Math.max(ledger.ordersPlaced, changed.number),
  };
}

/** Forgets an intent whose request is known to have had no effect. The next try reads the config anew. */
export function withoutIntent(ledger: Ledger, intent: ProviderRequest): Ledger {
  const requests = ledger.orders.filter(
    ({ number, state, leaseUntil }) =>
      number !== intent.number || state !== 'intended' || leaseUntil !== intent.leaseUntil,
  );
  if (requests.length === ledger.orders.length) return ledger;
  // The name is used again, so that an error that quotes it stays the same error.
  const reusable = intent.number === ledger.ordersPlaced && intent.number > ledger.attemptsResetAt;
  return { ...ledger, orders: requests, ordersPlaced: ledger.ordersPlaced - Number(reusable) };
}
