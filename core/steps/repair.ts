import { scopeOf } from '../drain/progress.js';
import { actionAskedBy } from '../event.js';
import { nameFaults } from '../faults/describe.js';
import { isOwn } from '../faults/own-faults.js';
import { lastSeen } from '../ledger.js';
import { chooseRepair, type RepairChoice } from '../repair/ladder.js';
import { lastRepair, orderSinceRepair, wasRetried, type OrderPlan } from '../repair/order.js';
import type { Case } from '../situation.js';
import { millisecondsOf } from '../stamp.js';
import { timeText, type Explanation } from '../status.js';
import { clip, printable } from '../text.js';
import { drain } from './drain.js';
import { tidyUp } from './orders.js';
import { passGate } from './permits.js';
import { park, wait, type Step } from './step.js';

/** For a node with faults that cordon it: wait for the last repair to tell, else drain and order the next. */
export function repair(current: Case): Step | undefined {
  const { ledger, policy, findings, now } = current;
  const faults = findings.cordoning.map(({ fault }) => fault);
  if (faults.length === 0) return undefined;

  if (!policy.remediation.enabled) {
    const waitingFor = `a healthy event for ${nameFaults(faults)}; remediation is switched off`;
    const scope = scopeOf({ served: [], unrepairable: faults });
    return drain(current, scope) ?? park({ phase: 'quarantined', waitingFor, remedy: releaseCommand(ledger.node) });
  }

  const choice = chooseRepair(faults, ledger, policy, now);
  const scope = scopeOf(choice);
  const awaiting = awaitVerdict(current, choice);
  if (awaiting) return awaiting;
  if (!choice.plan) {
    const explanation = explainDeadEnd(current, choice);
    const draining = choice.unrepairable.length > 0 ? drain(current, scope) : undefined;
    return draining ? alongside(explanation, draining) : park(explanation);
  }

  const explanation: Explanation = { phase: 'remediating', waitingFor: `${choice.plan.action} to be requested` };
  return (
    awaitPersonAfterRefusal(current, choice.plan) ??
    outwaitRelease(current) ??
    tidyUp(current, 'repair') ??
    drain(current, scope) ??
    passGate('disrupt', current) ??
    collectLogs(current, choice.plan) ?? { kind: 'order', plan: choice.plan, scope, explanation }
  );
}

export function releaseCommand(node: string): string {
  return `lazaret release ${node} --reason TEXT`;
}

/** After a repair that succeeded, the monitors get time to say so. After one that failed, there is a pause. */
function awaitVerdict({ ledger, policy, findings, now }: Case, choice: RepairChoice): Step | undefined {
  const last = lastRepair(ledger);
  if (last?.finishedAt === undefined) return undefined;
  const requested = choice.served.some(
    (fault) => isOwn(fault, 'RepairRequested') && millisecondsOf(lastSeen(fault)) > last.createdAt,
  );
  if (requested) return undefined;

  if (last.state !== 'succeeded') {
    const until = last.finishedAt + policy.remediation.backoff;
    if (!choice.plan || now >= until || wasRetried(ledger, last)) return undefined;
    const waitingFor = `the next attempt at ${timeText(until)}; ${last.action} failed: ${last.why ?? 'no reason given'}`;
    return wait({ phase: 'remediating', waitingFor, remedy: `lazaret retry ${ledger.node}` }, until);
  }

  const graceEnds = Math.max(last.relapsedAt ?? Infinity, last.finishedAt) + policy.recovery.grace;
  const until = Math.min(graceEnds, last.finishedAt + policy.recovery.timeout);
  if (now >= until) return undefined;
  const faults = nameFaults(findings.cordoning.map(({ fault }) => fault));
  const waitingFor = `a healthy event for ${faults} after ${last.action}, until ${timeText(until)}`;
  return wait({ phase: 'awaiting-healthy', waitingFor, remedy: releaseCommand(ledger.node) }, until);
}

function explainDeadEnd({ ledger }: Case, { unrepairable, exhausted }: RepairChoice): Explanation {
  const last = lastRepair(ledger);
  const asked = clip(printable([...new Set(unrepairable.map(({ event }) => actionAskedBy(event)))].join(', ')), 100);
  const failure = last?.state === 'failed' ? ` (${last.action} failed: ${last.why ?? 'no reason given'})` : '';
  const reasons = [
    ...(unrepairable.length > 0
      ? [`no repair is configured for ${asked}, which ${nameFaults(unrepairable)} asks for`]
      : []),
    ...(exhausted.length > 0 ? [`every repair for ${nameFaults(exhausted)} has been tried${failure}`] : []),
  ];
  const again =
    exhausted.length > 0
      ? `lazaret retry ${ledger.node} --reset-attempts`
      : `lazaret repair ${ledger.node} --action NAME --reason TEXT`;
  return {
    phase: 'needs-attention',
    waitingFor: `a person: ${reasons.join('; ')}`,
    remedy: `${again}, or ${releaseCommand(ledger.node)}`,
  };
}

/** A person is needed whatever the drain does, so the node says that at once, and then what the drain waits for. */
function alongside(explanation: Explanation, step: Step): Step {
  const also = step.explanation ? `; meanwhile ${step.explanation.waitingFor}` : '';
  return {
    ...step,
    explanation: { ...explanation, waitingFor: explanation.waitingFor + also, place: step.explanation?.place },
  };
}

function awaitPersonAfterRefusal({ ledger }: Case, plan: OrderPlan): Step | undefined {
  const refused = orderSinceRepair(ledger, 'repair');
  if (refused?.action !== plan.action || wasRetried(ledger, refused)) return undefined;
  const waitingFor = `a person: ${plan.action} cannot be requested: ${refused.why ?? 'no reason given'}`;
  return park({ phase: 'needs-attention', waitingFor, remedy: `lazaret retry ${ledger.node}` });
}

function outwaitRelease({ episode, now }: Case): Step | undefined {
  const until = episode.releaseLeaseUntil ?? 0;
  return now < until ? wait({ phase: 'quarantined', waitingFor: 'an interrupted release to lapse' }, until) : undefined;
}

/** Logs are collected once before each attempt. Failing to get them stops no repair. */
function collectLogs({ ledger, policy }: Case, { faultIds }: OrderPlan): Step | undefined {
  const task = policy.remediation.collectLogs;
  if (!task || orderSinceRepair(ledger, 'collect-logs')) return undefined;
  const plan: OrderPlan = { purpose: 'collect-logs', action: 'collect-logs', task, faultIds };
  return { kind: 'order', plan, explanation: { phase: 'remediating', waitingFor: 'logs to be collected' } };
}
