import type { Node } from '../kubernetes.js';
import type { Ledger } from '../ledger.js';
import { isRequest } from '../maintenance/planned-work.js';
import type { Policy } from '../policy.js';
import { episodeRequests, withRequest } from './episode-requests.js';
import { ladderFor } from './ladder.js';
import { finish, isInFlight, takesNodeDown, type ProviderRequest } from './request.js';

/** How a person ends the wait for a request. */

/** Stops waiting for the other scheduler. Its resource stays until the release, so that it starts no new work. */
export function overruleExternalDrain(ledger: Ledger, now: number): Ledger {
  const request = episodeRequests(ledger, 'external-drain').find(
    ({ state, withdrawal }) => state === 'running' && !withdrawal,
  );
  return request ? withRequest(ledger, finish(request, 'failed', { code: 'drain-forced' }, now)) : ledger;
}

/** Has the repair in flight withdrawn, so that the one that a person has just asked for need not wait for it. */
export function overruleRepair(ledger: Ledger, by: string): Ledger {
  const request = episodeRequests(ledger, 'repair').find(isInFlight);
  return request ? withRequest(ledger, { ...request, overruledBy: by }) : ledger;
}

/** An overruled reboot may still land. Only a repair that takes the node down anyway goes ahead of it. */
export function supersede(ledger: Ledger, node: Node, policy: Policy, now: number): Ledger {
  const request = episodeRequests(ledger, 'repair').find(({ unconfirmed }) => unconfirmed);
  const asked = ledger.faults.find(isRequest);
  if (!request?.overruledBy || !asked) return ledger;
  const [next] = ladderFor(asked, policy, node);
  const isOutdone =
    next && takesNodeDown(next.action) && (request.effect !== 'replace' || next.action.effect === 'replace');
  return isOutdone ? abandonRequest(ledger, request.overruledBy, now) : ledger;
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
