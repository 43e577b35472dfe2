import { reasonToStandAside } from '../managed.js';
import { isHeldByNvsentinel } from '../marks/nvsentinel.js';
import { isForcedOnThem } from '../marks/pool.js';
import { isMarked } from '../marks/record.js';
import { episodeRequests } from '../repair/episode-requests.js';
import type { OpenSituation } from '../situation.js';
import { rehearse } from './dry-run.js';
import { followRequests, tidyUp, withdrawUnbegun } from './requests.js';
import { park, type Step } from './step.js';

export function standAside(current: OpenSituation): Step | undefined {
  const { node, policy, findings, ledger } = current;
  const isForced = findings.counting.some(({ fault }) => isForcedOnThem(fault.event, node));
  const reason = reasonToStandAside(node, policy) ?? (isForced && ({ code: 'forced-on-nvsentinel' } as const));
  if (!reason) return undefined;
  const isOwnDoing = reason.code === 'opted-out' && isHandedToProvider(current);
  const ownStep = isOwnDoing && (followRequests(current) ?? tidyUp(current, 'repair'));
  if (ownStep) return ownStep;
  const following = withdrawUnbegun(current) ?? followRequests(current);
  if (following) return { ...following, reason };
  if (!isMarked(node) && findings.counting.length === 0 && !ledger.hold) {
    return isHeldByNvsentinel(node)
      ? park(reason.code === 'dry-run' ? { code: 'left-to-nvsentinel' } : reason)
      : undefined;
  }
  return reason.code === 'dry-run' ? rehearse(current, reason) : park(reason);
}

/** For an ExternalRemediationRequest, the janitor opts the node out, and taints it with the request's name. */
function isHandedToProvider({ ledger, node }: OpenSituation): boolean {
  const names = episodeRequests(ledger, 'repair').map(({ name }) => name);
  return node.spec.taints?.some(({ value = '' }) => names.includes(value)) ?? false;
}
