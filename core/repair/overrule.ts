import type { Ledger } from '../ledger.js';
import { episodeRequests, withRequest } from './episode-requests.js';
import { finish, isInFlight, type ProviderRequest } from './request.js';

/** How a person ends the wait for a request. */

/** Stops waiting for the other scheduler. Its resource stays until the release, so that it starts no new work. */
export function overruleExternalDrain(ledger: Ledger, now: number): Ledger {
  const request = episodeRequests(ledger, 'external-drain').find(
    ({ state, withdrawal }) => state === 'running' && !withdrawal,
  );
  return request ? withRequest(ledger, finish(request, 'failed', { code: 'drain-forced' }, now)) : ledger;
}

/** The request in flight, if its fate is unknown, or its provider fails to answer or to withdraw it. */
function strandedRequest(ledger: Ledger): ProviderRequest | undefined {
  return episodeRequests(ledger).find(
    (request) => isInFlight(request) && (request.withdrawal ?? request.unconfirmed ?? ledger.problem),
  );
}

/** Takes a person's word that the request can no longer happen to the node. */
export function abandonRequest(ledger: Ledger, by: string, now: number): Ledger {
  const request = strandedRequest(ledger);
  if (!request) throw new Error(`${ledger.node} has no stranded request; see lazaret status ${ledger.node}`);
  // A verification that never ran is no reason for another repair.
  const verdict = request.purpose === 'verify' || request.stall ? 'dropped' : 'failed';
  const ended = finish(request, request.withdrawal ? request.state : verdict, { code: 'abandoned', by }, now);
  // Its provider has ended it, and still answers, so what is left of it can be tidied up.
  if (request.unconfirmed) return withRequest(ledger, ended);
  return withRequest(ledger, {
    ...ended,
    withdrawal: { since: now, lendsCordon: false, ...request.withdrawal, done: true },
  });
}
