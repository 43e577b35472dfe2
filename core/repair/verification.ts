import { raise } from '../faults/own-faults.js';
import { gpusOf, isReady, type Node } from '../kubernetes.js';
import { withEpisode, type Ledger } from '../ledger.js';
import type { Policy } from '../policy.js';
import type { Ending, Shortfall } from '../reasons/endings.js';
import { isBeingReplaced } from './aftermath.js';
import { lastRepair, requestSinceRepair, wasRetried, withRequest } from './episode-requests.js';
import { finish, isInFlight, type ProviderRequest } from './request.js';

/** What a node still lacks before it can be verified or released. */
export function shortfall(ledger: Ledger, node: Node, policy: Policy): Shortfall | undefined {
  if (!isReady(node)) return { code: 'not-ready' };
  const [wanted, found] = [ledger.episode?.gpusBefore ?? 0, gpusOf(node)];
  return policy.recovery.requireGpus && found < wanted ? { code: 'gpus', wanted, found } : undefined;
}

/** The time for a shortfall runs only while nothing else keeps the node out, since a machine that waits may be off for days. */
export function trackShortfall(ledger: Ledger, node: Node, policy: Policy, now: number): Ledger {
  const { clearSince = Infinity, shortSince, offences, probation } = ledger.episode ?? {};
  const isDue = clearSince !== Infinity && !(probation && now < clearSince + probation.settle);
  const isShort = isDue && !ledger.hold && !offences && shortfall(ledger, node, policy);
  return withEpisode(ledger, { shortSince: isShort ? (shortSince ?? now) : undefined });
}

/** Has the node verified anew before its release, whatever it has passed or been spared so far. */
export function withRecheck(ledger: Ledger, { byPerson }: { byPerson?: true }): Ledger {
  const recheck = { after: ledger.ordersPlaced, ...(byPerson && { byPerson }) };
  return withEpisode(ledger, { recheck, waived: undefined, ...(byPerson && { orphaned: undefined }) });
}

/** The repair that a verification passes judgement on. After a recheck is asked for, no earlier one is to blame. */
export function repairOnTrial(ledger: Ledger): ProviderRequest | undefined {
  const repair = lastRepair(ledger);
  return repair && repair.number > (ledger.episode?.recheck?.after ?? 0) ? repair : undefined;
}

/** The verification of the node as it now is, unless it failed and a person has asked for another. */
export function verificationOf(ledger: Ledger): ProviderRequest | undefined {
  const { recheck, clearSince = Infinity } = ledger.episode ?? {};
  const request = requestSinceRepair(ledger, 'verify');
  if (!request || request.number <= (recheck?.after ?? 0)) return undefined;
  if (!repairOnTrial(ledger) && request.createdAt < clearSince) return undefined;
  return request.state === 'succeeded' || !wasRetried(ledger, request) ? request : undefined;
}

/** A node that fails verification is faulty again, and its repair has failed. */
export function rejectUnverified(ledger: Ledger, node: Node, policy: Policy, now: number): Ledger {
  const repair = repairOnTrial(ledger);
  const { clearSince, shortSince = now, waived, stoodAside } = ledger.episode ?? {};
  if (!repair || clearSince === undefined || waived || stoodAside || ledger.hold) return ledger;
  if (isBeingReplaced(ledger, node)) return ledger;

  const reject = (ending: Ending, machineFailed: boolean): Ledger => {
    const tookEffect = repair.state === 'succeeded' || !!repair.rejected?.tookEffect;
    const failed = finish({ ...repair, rejected: { tookEffect, machineFailed } }, 'failed', ending, now);
    return raise(withRequest(ledger, failed), 'VerificationFailed', repair.ladder ?? '', failed.why ?? '', now);
  };
  const verification = verificationOf(ledger);
  if (verification?.state === 'failed' && !isInFlight(verification)) {
    const { why, name, ending, inconclusive } = verification;
    return reject({ code: 'verification-failed', said: why ?? name }, ending === 'reported' && !inconclusive);
  }
  const lacking = shortfall(ledger, node, policy);
  if (!lacking || now < shortSince + policy.recovery.timeout) return ledger;
  // With no GPU at all, it is as likely the device plugin that is missing.
  return reject({ code: 'still-lacking', lacking }, lacking.code === 'gpus' && lacking.found > 0);
}
