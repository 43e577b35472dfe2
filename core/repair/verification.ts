import { raise } from '../faults/own-faults.js';
import { gpusOf, isReady, type Node } from '../kubernetes.js';
import type { Ledger } from '../ledger.js';
import type { Policy } from '../policy.js';
import type { Ending, Shortfall } from '../reasons/endings.js';
import { isBeingReplaced } from './aftermath.js';
import { lastRepair, requestSinceRepair, wasRetried, withRequest } from './episode-requests.js';
import { finish, isInFlight, type ProviderRequest } from './request.js';

/** What a repaired node still lacks before it can be verified or released. */
export function shortfall(ledger: Ledger, node: Node, policy: Policy): Shortfall | undefined {
  if (!isReady(node)) return { code: 'not-ready' };
  const [wanted, found] = [ledger.episode?.gpusBefore ?? 0, gpusOf(node)];
  return policy.recovery.requireGpus && found < wanted ? { code: 'gpus', wanted, found } : undefined;
}

/** The verification of the last repair, unless it failed and a person has asked for another. */
export function verificationOf(ledger: Ledger): ProviderRequest | undefined {
  const request = requestSinceRepair(ledger, 'verify');
  return request && (request.state === 'succeeded' || !wasRetried(ledger, request)) ? request : undefined;
}

/** A node that fails verification is faulty again, and its repair has failed. */
export function rejectUnverified(ledger: Ledger, node: Node, policy: Policy, now: number): Ledger {
  const repair = lastRepair(ledger);
  const { clearSince, waived, stoodAside } = ledger.episode ?? {};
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
  if (!lacking || now < clearSince + policy.recovery.timeout) return ledger;
  // With no GPU at all, it is as likely the device plugin that is missing.
  return reject({ code: 'still-lacking', lacking }, lacking.code === 'gpus' && lacking.found > 0);
}
