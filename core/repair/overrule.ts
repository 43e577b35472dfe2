import type { Ledger } from '../ledger.js';
import { episodeRequests, withRequest } from './episode-requests.js';
import { finish } from './lifecycle.js';
import { isInFlight, type ProviderRequest } from './request.js';

/** How a person ends the wait for a request. */

/** Stops waiting for the other scheduler. Its resource stays until the release, so that it starts no new work. */
export function overruleExternalDrain(ledger: Ledger, now: number): Ledger {
  const request = episodeRequests(ledger, 'external-drain').find(
    ({ state, withdrawal }) => state === 'running' && !withdrawal,
  );
  return request ? withRequest(ledger, finish(request, 'failed', 'a person forced the drain', now)) : ledger;
}

/** The request in flight, if its provider fails to answer or has been asked to withdraw it. */
function strandedRequest(ledger: Ledger): ProviderRequest | undefined {
  return episodeRequests(ledger).find((request) => isInFlight(request) && (request.withdrawal ?? ledger.problem));
}

/** Takes a person's word that the request can no longer happen to the node. */
export function abandonRequest(ledger: Ledger, by: string, now: number): Ledger {
  const request = strandedRequest(ledger);
  if (!request) throw new Error(`${ledger.node} has no stranded request; see lazaret status ${ledger.node}`);
  // A verification that never ran is no reason for another repair.
  const verdict = request.purpose === 'verify' ? 'dropped' : 'failed';
  const ended = finish(request, request.withdrawal ? request.state : verdict, `${by} abandoned it`, now);
  return withRequest(ledger, { ...ended, withdrawal: { since: request.withdrawal?.since ?? now, done: true } });
}
