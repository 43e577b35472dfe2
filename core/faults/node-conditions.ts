/** Faults that come from Node conditions. The Node is their durable record, so none is journaled. */
import { healthEvent, OWN_AGENTS } from '../event.js';
import { conditionOf, type Condition, type Node } from '../kubernetes.js';
import { firstSeen, lastSeen, type Fault, type Ledger } from '../ledger.js';
import { isOwnCondition } from '../marks/own-conditions.js';
import { isMarked } from '../marks/record.js';
import type { ConditionPolicy } from '../policy.js';
import { latest, millisecondsOf, stampAt } from '../stamp.js';
import { clip } from '../text.js';
import { fold } from './fold.js';
import { asking, faultyConditions } from './own-faults.js';

/** Makes the ledger's condition faults agree with the Node. */
export function foldConditions(ledger: Ledger, node: Node, policies: ConditionPolicy[], now: number): Ledger {
  // Reading back what we publish would make two faults of one.
  const faulty = faultyConditions(node, policies).filter(({ condition }) => !isOwnCondition(ledger, node, condition));
  // The marks may have landed without the ledger having heard of it.
  const quarantined = ledger.episode?.quarantinedAt !== undefined || isMarked(node);
  const renewed = quarantined ? [] : faulty.filter(({ condition }) => beganAnew(condition, ledger.faults, now));
  const isRenewed = (fault: Fault): boolean =>
    renewed.some(({ condition }) => isOf(fault, condition.type)) && !awaitsRepair(fault, ledger, policies);
  const faults = endConditions(ledger, node, policies).faults.filter((fault) => !isRenewed(fault));
  const events = faulty.map(({ policy, condition }) => {
    const since = Date.parse(condition.lastTransitionTime ?? node.metadata.creationTimestamp);
    const known = faults.find((fault) => isOf(fault, policy.type));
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
  const folded = fold({ ...ledger, faults }, events, []);
  return { ...folded, faults: folded.faults.map((fault) => noteLasting(fault, policies, now)) };
}

/** Drops the condition faults that are over. A repair can end one, so this is due again once its effect is noted. */
export function endConditions(ledger: Ledger, node: Node, policies: ConditionPolicy[]): Ledger {
  const isOver = (fault: Fault): boolean =>
    isOf(fault) && hasRecovered(node, fault.event.checkName, policies) && !awaitsRepair(fault, ledger, policies);
  return ledger.faults.some(isOver) ? { ...ledger, faults: ledger.faults.filter((fault) => !isOver(fault)) } : ledger;
}

function isOf({ event }: Fault, type = event.checkName): boolean {
  return event.agent === OWN_AGENTS.conditions && event.checkName === type;
}

/** The entry that the fault comes from, if only a repair clears it. */
function repairPolicyOf(fault: Fault, policies: ConditionPolicy[]): ConditionPolicy | undefined {
  return policies.find(
    ({ type, status, clearedBy }) => clearedBy === 'repair' && isOf(fault, type) && fault.event.errorCode[0] === status,
  );
}

function noteLasting(fault: Fault, policies: ConditionPolicy[], now: number): Fault {
  const policy = repairPolicyOf(fault, policies);
  return policy && now >= millisecondsOf(firstSeen(fault)) + policy.for ? { ...fault, lasted: true } : fault;
}

function awaitsRepair(fault: Fault, ledger: Ledger, policies: ConditionPolicy[]): boolean {
  if (!fault.lasted || !repairPolicyOf(fault, policies)) return false;
  const seenAt = millisecondsOf(lastSeen(fault));
  return !ledger.orders.some(({ purpose, state, effect, effectAt = -Infinity, faultIds }) => {
    const covers = effect !== 'gpu-reset' || faultIds.includes(fault.id);
    return purpose === 'repair' && state === 'succeeded' && effectAt >= seenAt && covers;
  });
}

/** A change from one bad status to another is no recovery, and neither is a condition that has vanished. */
function hasRecovered(node: Node, type: string, policies: ConditionPolicy[]): boolean {
  const bad = policies.filter((policy) => policy.type === type).map((policy): string => policy.status);
  const status = conditionOf(node, type)?.status ?? 'Unknown';
  return bad.length === 0 || ![...bad, 'Unknown', ...(type === 'Ready' ? ['False'] : [])].includes(status);
}

/** The status last seen, but with a later transition: the node may have been well in between, while nobody looked. */
function beganAnew({ type, status, lastTransitionTime }: Condition, faults: Fault[], now: number): boolean {
  const since = Date.parse(lastTransitionTime ?? '');
  const known = faults.filter((fault) => isOf(fault, type));
  const seenAt = latest(known.map(lastSeen));
  const unchanged = known.some((fault) => lastSeen(fault) === seenAt && fault.event.errorCode[0] === status);
  return unchanged && since <= now && seenAt < stampAt(since);
}
