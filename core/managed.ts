/** Which Nodes Lazaret may act on. */
import type { Node } from './kubernetes.js';
import { isLeftToNvsentinel } from './marks/nvsentinel.js';
import { claimsPool, isInPool, THEIR_OPT_OUT, withoutPoolLabels } from './marks/pool.js';
import { isMarked, RECORD_ANNOTATION, recordOn } from './marks/record.js';
import type { Label, Policy } from './policy.js';
import type { WaitReason } from './reasons/waits.js';
import { selects } from './selector.js';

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
