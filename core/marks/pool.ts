/** The nodes that are Lazaret's while NVSentinel's modules keep the rest of the fleet. */
import type { HealthEvent } from '../event.js';
import type { Node, StringMap } from '../kubernetes.js';
import { isLabelValue, selects } from '../selector.js';
import { filterMap } from './record.js';

export const POOL_LABEL = 'lazaret.dev/adopted';
export const POOL_SELECTOR = `${POOL_LABEL}=true`;
/** Their rule sets pass over a node with this label. Their other opt-out label would also stop its monitors. */
export const THEIR_OPT_OUT = { key: 'k8saas.nvidia.com/ManagedByNVSentinel', value: 'false' };
/** They come and go in one patch, so a node is never both systems', or neither's. */
export const POOL_LABELS: StringMap = { [POOL_LABEL]: 'true', [THEIR_OPT_OUT.key]: THEIR_OPT_OUT.value };

export function claimsPool({ metadata }: Node): boolean {
  return metadata.labels?.[POOL_LABEL] === 'true';
}

export function isInPool(node: Node): boolean {
  return claimsPool(node) && node.metadata.labels?.[THEIR_OPT_OUT.key] === THEIR_OPT_OUT.value;
}

/** Whether an `enforceSelector` takes the nodes of the pool, and no others. */
export function followsPool(enforceSelector: string): boolean {
  return selects(enforceSelector, { [POOL_LABEL]: 'true' }) && !selects(enforceSelector, {});
}

/** The Node as rules are to see it. Those that were imported would take its label for an opt-out. */
export function withoutPoolLabels(node: Node): Node {
  if (!isInPool(node)) return node;
  const labels = filterMap(node.metadata.labels, (key) => !Object.hasOwn(POOL_LABELS, key));
  return { ...node, metadata: { ...node.metadata, labels } };
}

/** No rule keeps their fault-quarantine from acting on a forced event, so in the pool too that is theirs. */
export function isForcedOnThem(event: HealthEvent, node: Node): boolean {
  return isInPool(node) && !!event.inTheirStore && !!event.quarantineOverrides?.force && !failsOnLabel(event);
}

/** They write this into the label `cordon-by` unchecked, and the API server then refuses the whole update. */
export function failsOnLabel({ quarantineOverrides, agent, metadata }: HealthEvent): boolean {
  return !!quarantineOverrides?.force && !isLabelValue(`${agent}-${metadata.creator_id ?? ''}`);
}
