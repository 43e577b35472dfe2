/** An uncordon that our own repair brings about is no person's command. */
import { bootIdOf, type Node } from '../kubernetes.js';
import { withEpisode, type Ledger } from '../ledger.js';
import type { Policy } from '../policy.js';
import { episodeRequests, withRequest } from './episode-requests.js';
import { isInFlight, type ProviderRequest } from './request.js';

/** NVSentinel's lifecycle-manager uncordons a node just before it reports that the node has passed. */
export const VERDICT_AFTER_UNCORDON_MS = 10_000;

/** Some providers uncordon the node when their request is deleted, and may wait until that has held. */
export function isCordonLent(ledger: Ledger): boolean {
  return episodeRequests(ledger).some(lendsCordon);
}

/** For a node that has its cordon. */
export function noteCordon(ledger: Ledger): Ledger {
  const returned = episodeRequests(ledger).filter((request) => lendsCordon(request) && request.withdrawal?.done);
  const noted = returned.reduce((result, request) => withRequest(result, { ...request, cordonBack: true }), ledger);
  return noted.episode?.uncordon ? withEpisode(noted, { uncordon: undefined }) : noted;
}

/** The ledger with the uncordon noted as a neighbour's, or undefined if it is a person's. */
export function excuseUncordon(
  ledger: Ledger,
  node: Node,
  faulty: boolean,
  policy: Policy,
  now: number,
): Ledger | undefined {
  const { uncordon, cordonedAgainOn, bootedOnHoldAt = -Infinity } = ledger.episode ?? {};
  // Pods may arrive meanwhile, and get a drain of their own.
  if (isCordonLent(ledger)) return withEpisode(ledger, { drain: undefined });
  if (uncordon?.putBack) return ledger;

  const at = uncordon?.at ?? now;
  if (!faulty && !ledger.hold && mayPassVerification(ledger, at, now)) return withEpisode(ledger, { uncordon: { at } });

  const bootSeenAt = episodeRequests(ledger).findLast((request) => request.bootSeenAt !== undefined)?.bootSeenAt;
  const justBooted = now < Math.max(bootSeenAt ?? -Infinity, bootedOnHoldAt) + policy.recovery.bootGrace;
  const bootId = bootIdOf(node);
  if (!(uncordon ?? justBooted) || cordonedAgainOn === bootId) return undefined;
  return withEpisode(ledger, { uncordon: { at, putBack: true }, cordonedAgainOn: bootId, drain: undefined });
}

function mayPassVerification(ledger: Ledger, uncordonedAt: number, now: number): boolean {
  const last = episodeRequests(ledger).at(-1);
  if (last?.purpose !== 'verify' || last.withdrawal) return false;
  return last.state === 'succeeded' || (isInFlight(last) && now < uncordonedAt + VERDICT_AFTER_UNCORDON_MS);
}

function lendsCordon({ withdrawal, task, cordonBack }: ProviderRequest): boolean {
  return !!withdrawal && (withdrawal.lendsCordon ?? task.provider === 'template') && !cordonBack;
}
