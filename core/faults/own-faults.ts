import { healthEvent, OWN_AGENTS, type HealthEvent } from '../event.js';
import { conditionOf, type Condition, type Node } from '../kubernetes.js';
import { lastSeen, type Fault, type Ledger } from '../ledger.js';
import { isMarked } from '../marks/record.js';
import type { ConditionPolicy } from '../policy.js';
import { latest, stampAt } from '../stamp.js';
import { clip } from '../text.js';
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

/** Makes the ledger's condition faults agree with the Node. The Node is their durable record, so none is journaled. */
export function foldConditions(ledger: Ledger, node: Node, policies: ConditionPolicy[], now: number): Ledger {
  const faulty = faultyConditions(node, policies);
  // The marks may have landed without the ledger having heard of it.
  const quarantined = ledger.episode?.quarantinedAt !== undefined || isMarked(node);
  const renewed = quarantined ? [] : faulty.filter(({ condition }) => beganAnew(condition, ledger.faults, now));
  const isOver = (type: string): boolean =>
    hasRecovered(node, type, policies) || renewed.some(({ condition }) => condition.type === type);
  const faults = ledger.faults.filter(({ event }) => event.agent !== OWN_AGENTS.conditions || !isOver(event.checkName));
  const events = faulty.map(({ policy, condition }) => {
    const since = Date.parse(condition.lastTransitionTime ?? node.metadata.creationTimestamp);
    const known = faults.find(({ event }) => event.agent === OWN_AGENTS.conditions && event.checkName === policy.type);
    // A transition in the future is a skewed clock. Its first sighting stands until the clock catches up.
    const stamp = since > now ? (known?.event.generatedTimestamp ?? stampAt(now)) : stampAt(since);
    return healthEvent({
      ...asking(policy.action),
      nodeName: ledger.node,
      agent: OWN_AGENTS.conditions,
      checkName: policy.type,
      errorCode: [policy.status],
      message: clip(condition.reason ?? '', 200),
      generatedTimestamp: latest([stamp, ledger.floor]),
    });
  });
  return fold({ ...ledger, faults }, events, []);
}

export function faultyConditions(
  node: Node,
  policies: ConditionPolicy[],
): { policy: ConditionPolicy; condition: Condition }[] {
  return policies.flatMap((policy) => {
    const condition = conditionOf(node, policy.type);
    return condition?.status === policy.status && !isOwnCondition(condition) ? [{ policy, condition }] : [];
  });
}

/** Whether this is a condition that we publish for a check. Reading it back would keep a fault alive for ever. */
export function isOwnCondition({ type, reason }: Condition): boolean {
  return reason === `${type}IsNotHealthy` || reason === `${type}IsHealthy`;
}

/** A change from one bad status to another is no recovery. */
function hasRecovered(node: Node, type: string, policies: ConditionPolicy[]): boolean {
  const bad = policies.filter((policy) => policy.type === type).map((policy): string => policy.status);
  const status = conditionOf(node, type)?.status;
  if (status === undefined || bad.length === 0) return true;
  return ![...bad, 'Unknown', ...(type === 'Ready' ? ['False'] : [])].includes(status);
}

/** The status last seen, but with a later transition: the node may have been well in between, while nobody looked. */
function beganAnew({ type, status, lastTransitionTime }: Condition, faults: Fault[], now: number): boolean {
  const since = Date.parse(lastTransitionTime ?? '');
  const known = faults.filter(({ event }) => event.agent === OWN_AGENTS.conditions && event.checkName === type);
  const seenAt = latest(known.map(lastSeen));
  const unchanged = known.some((fault) => lastSeen(fault) === seenAt && fault.event.errorCode[0] === status);
  return unchanged && since <= now && seenAt < stampAt(since);
}

function asking(action: string): Partial<HealthEvent> {
  return { isFatal: true, recommendedAction: 'CUSTOM', customRecommendedAction: action };
}
