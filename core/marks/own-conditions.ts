import type { Condition, Node } from '../kubernetes.js';
import type { Ledger } from '../ledger.js';

/** Whether we could have written it. NVSentinel's connector gives the same reasons, but always with a heartbeat. */
export function looksOwn({ type, reason, lastHeartbeatTime }: Condition): boolean {
  return !lastHeartbeatTime && (reason === `${type}IsNotHealthy` || reason === `${type}IsHealthy`);
}

/** The types that we have set out to write on this machine. A ledger of the first release has only their looks to go by. */
export function claimedTypes({ ownConditions }: Ledger, node: Node): string[] {
  if (!ownConditions) return (node.status?.conditions ?? []).filter(looksOwn).map(({ type }) => type);
  return ownConditions.machineUid === node.metadata.uid ? ownConditions.types : [];
}

/** One that somebody has overwritten is theirs. */
export function isOwnCondition(ledger: Ledger, node: Node, condition: Condition): boolean {
  return looksOwn(condition) && claimedTypes(ledger, node).includes(condition.type);
}
