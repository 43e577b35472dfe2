import { healthEvent, OWN_AGENTS, type HealthEvent } from '../event.js';
import { conditionOf, type Condition, type Node } from '../kubernetes.js';
import { type Fault, type Ledger } from '../ledger.js';
import type { ConditionPolicy } from '../policy.js';
import { latest, stampAt } from '../stamp.js';
import { fold } from './fold.js';

/** Faults that Lazaret raises itself. Each is forced, and is cleared by the repair that it asks for. */
type OwnCheck = 'RepairRequested' | 'VerificationFailed';

export function raise(ledger: Ledger, checkName: OwnCheck, action: string, message: string, now: number): Ledger {
  const event = healthEvent({
    ...asking(action),
    nodeName: ledger.node,
    agent: OWN_AGENTS.requests,
    checkName,
    message,
    quarantineOverrides: { force: true, skip: false },
    // A dismissal in this very millisecond must not swallow it.
    generatedTimestamp: latest([stampAt(now), ledger.floor, ...ledger.clears.map((clear) => clear.at)]),
  });
  return fold(ledger, [event], []);
}

export function isOwn({ event }: Fault, checkName?: OwnCheck): boolean {
  return event.agent === OWN_AGENTS.requests && event.checkName === (checkName ?? event.checkName);
}

/** The conditions that the Node shows and an entry calls a fault, whoever has written them. */
export function faultyConditions(
  node: Node,
  policies: ConditionPolicy[],
): { policy: ConditionPolicy; condition: Condition }[] {
  return policies.flatMap((policy) => {
    const condition = conditionOf(node, policy.type);
    return condition?.status === policy.status ? [{ policy, condition }] : [];
  });
}

export function asking(action: string): Partial<HealthEvent> {
  return { isFatal: true, recommendedAction: 'CUSTOM', customRecommendedAction: action };
}
