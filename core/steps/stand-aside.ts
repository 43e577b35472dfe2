import type { Node } from '../kubernetes.js';
import { isHeldByNvsentinel, isLeftToNvsentinel } from '../marks/nvsentinel.js';
import { claimsPool, isForcedOnThem, isInPool, THEIR_OPT_OUT, withoutPoolLabels } from '../marks/pool.js';
import { isMarked, RECORD_ANNOTATION, recordOn } from '../marks/record.js';
import type { Label, Policy } from '../policy.js';
import type { WaitReason } from '../reasons/waits.js';
import { episodeRequests } from '../repair/episode-requests.js';
import { selects } from '../selector.js';
import type { OpenSituation } from '../situation.js';
import { rehearse } from './dry-run.js';
import { followRequests, tidyUp, withdrawUnbegun } from './requests.js';
import { park, type Step } from './step.js';

/** Whether the Node is neither opted out nor in a dry run. It reads only labels. */
export function isManaged(node: Node, policy: Policy): boolean {
  return !optOutOf(node, policy) && !policy.dryRun && selects(policy.enforceSelector, node.metadata.labels);
}

/** Whoever writes `False` means it too. */
export function optOutOf(node: Node, policy: Policy): Label | undefined {
  const { labels = {} } = withoutPoolLabels(node).metadata;
  return policy.quarantine.skipNodeLabels.find(
    ({ key, value }) => Object.hasOwn(labels, key) && labels[key]?.toLowerCase() === value.toLowerCase(),
  );
}

/** Why nothing may be done to this Node, release included. */
export function reasonToStandAside(node: Node, policy: Policy): WaitReason | undefined {
  const { dryRun, enforceSelector } = policy;
  const optOut = optOutOf(node, policy);
  if (optOut) return { code: 'opted-out', ...optOut };
  if (dryRun) return { code: 'dry-run' };
  if (!selects(enforceSelector, node.metadata.labels)) return { code: 'dry-run', enforceSelector };
  if (isMarked(node) && !recordOn(node)) return { code: 'unreadable-record', annotation: RECORD_ANNOTATION };
  if (claimsPool(node) && !isInPool(node)) return { code: 'half-adopted', ...THEIR_OPT_OUT };
  return isLeftToNvsentinel(node) ? { code: 'left-to-nvsentinel' } : undefined;
}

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
