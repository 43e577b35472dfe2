/** When Karpenter deletes a node of its own accord. No budget of ours, and no annotation, stops that. */
import { parseDuration } from './duration.js';
import { conditionOf, type Node, type Resource } from './kubernetes.js';
import type { ConditionPolicy, Policy, RepairToleration } from './policy.js';
import { timeText } from './duration.js';

export const KARPENTER_POOL_LABEL = 'karpenter.sh/nodepool';

export type KarpenterDeadline = { at: number } & ({ cause: 'expiry' } | { cause: 'repair'; condition: string });

export function isKarpenterNode(node: Node): boolean {
  return node.metadata.labels?.[KARPENTER_POOL_LABEL] !== undefined;
}

/** Undefined for a NodeClaim that never expires. */
export function expiryOf(claim: Resource): number | undefined {
  const lifetime = claim.spec?.expireAfter;
  if (typeof lifetime !== 'string') return undefined;
  try {
    return Date.parse(claim.metadata.creationTimestamp) + parseDuration(lifetime);
  } catch {
    // `Never`, or more years than a duration may have.
    return undefined;
  }
}

export function nearestDeadline(
  node: Node,
  tolerations: RepairToleration[],
  expiresAt: number | undefined,
): KarpenterDeadline | undefined {
  const deadlines = tolerations.flatMap(({ type, status, for: tolerated }): KarpenterDeadline[] => {
    const condition = conditionOf(node, type);
    const at = Date.parse(condition?.lastTransitionTime ?? '') + tolerated;
    return condition?.status === status && at ? [{ at, cause: 'repair', condition: `${type}=${status}` }] : [];
  });
  if (expiresAt !== undefined) deadlines.push({ at: expiresAt, cause: 'expiry' });
  return deadlines.sort((a, b) => a.at - b.at)[0];
}

export function describeDeadline(deadline: KarpenterDeadline): string {
  const why =
    deadline.cause === 'expiry' ? 'its NodeClaim expires' : `if its node repair is on, for ${deadline.condition}`;
  return `may delete the node from ${timeText(deadline.at)} (${why})`;
}

/** From a condition's start until its ladder has been tried, or has come to a replacement, in the slowest pool. */
export function timeToRepair(entry: ConditionPolicy, policy: Policy): number {
  const { ladders, pools } = policy.remediation;
  const ofFleet = ladders[entry.action] ?? [entry.action];
  const ofPools = pools.map((pool) => pool.ladders[entry.action] ?? ofFleet);
  return Math.max(...[ofFleet, ...ofPools].map((ladder) => timeToClimb(ladder, entry, policy)));
}

function timeToClimb(ladder: string[], entry: ConditionPolicy, { drain, remediation, recovery }: Policy): number {
  const { actions, backoff } = remediation;
  const rungs = ladder.flatMap((name) => actions[name] ?? []);
  const replacement = rungs.findIndex(({ effect }) => effect === 'replace');
  const tried = replacement === -1 ? rungs : rungs.slice(0, replacement);
  const draining = Math.max(drain.timeout ?? 0, ...drain.policies.map(({ timeout = 0 }) => timeout));
  const repairing = tried.reduce((sum, { timeout }) => sum + timeout + Math.max(backoff, recovery.grace), 0);
  return entry.for + (drain.notice?.period ?? 0) + draining + repairing;
}
