import { scopeOf } from '../drain/progress.js';
import { actionAskedBy } from '../event.js';
import { nameFaults } from '../faults/describe.js';
import { isReady } from '../kubernetes.js';
import { awaitsNewBoot, isBeingReplaced } from '../repair/aftermath.js';
import { lastRepair, requestSinceRepair, wasRetried } from '../repair/episode-requests.js';
import { chooseRepair, ladderFor, type RepairChoice } from '../repair/ladder.js';
import type { RequestPlan } from '../repair/request.js';
import type { OpenSituation } from '../situation.js';
import { timeText, type Explanation } from '../status.js';
import { clip, printable } from '../text.js';
import { drain } from './drain.js';
import { passGate } from './permits.js';
import { releaseCommand } from './remedies.js';
import { awaitPersonAfter, tidyUp } from './requests.js';
import { park, wait, type Step } from './step.js';

/** For a node with faults that cordon it: wait for the last repair to tell, else drain and request the next. */
export function repair(current: OpenSituation): Step | undefined {
  const { ledger, policy, findings, now } = current;
  const faults = findings.cordoning.map(({ fault }) => fault);
  if (faults.length === 0) return undefined;

  if (!policy.remediation.enabled) {
    const waitingFor = `a healthy event for ${nameFaults(faults)}; remediation is switched off`;
    const scope = scopeOf(undefined, [], faults);
    return drain(current, scope) ?? park({ phase: 'quarantined', waitingFor, remedy: releaseCommand(ledger.node) });
  }

  const choice = chooseRepair(faults, ledger, policy, now);
  const awaiting = awaitDeletion(current) ?? awaitVerdict(current, choice);
  if (awaiting) return awaiting;
  if (!choice.plan) return deadEnd(current, choice);

  const scope = scopeOf(choice.plan.effect, choice.served, choice.unrepairable);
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

/** Whoever is removing the machine drains it as they see fit. */
export function awaitDeletion({ ledger, node }: OpenSituation): Step | undefined {
  const { name, deletionTimestamp } = node.metadata;
  if (!deletionTimestamp) return undefined;
  const remedy = `if it lasts, look at the finalizers: kubectl get node ${name} -o yaml`;
  const explanation: Explanation = { phase: 'quarantined', waitingFor: 'the deletion of the Node to finish', remedy };
  // Parking would give back the disrupt permit, which a machine that we replace keeps through the cool-down.
  return isBeingReplaced(ledger, node) ? wait(explanation) : park(explanation);
}

/** With no repair to request, the node is drained all the same, unless a repair of this episode has seen to that. */
function deadEnd(current: OpenSituation, choice: RepairChoice): Step {
  const { exhausted, unrepairable } = choice;
  const explanation = explainDeadEnd(current, choice);
  if (unrepairable.length === 0 && lastRepair(current.ledger)) return park(explanation);
  const rungs = exhausted.flatMap((fault) => ladderFor(fault, current.policy));
  const onlyResets = rungs.length > 0 && rungs.every(({ action }) => action.effect === 'gpu-reset');
  const draining = drain(current, scopeOf(onlyResets ? 'gpu-reset' : undefined, exhausted, unrepairable));
  return draining ? alongside(explanation, draining) : park(explanation);
}

/** After a repair that succeeded, the monitors get time to say so. After one that failed, there is a pause. */
function awaitVerdict({ ledger, node, policy, findings, now }: OpenSituation, choice: RepairChoice): Step | undefined {
  const last = lastRepair(ledger);
  if (last?.finishedAt === undefined) return undefined;
  if (choice.plan?.request && choice.plan.request !== last.request) return undefined;

  if (last.state !== 'succeeded') {
    const until = last.finishedAt + policy.remediation.backoff;
    if (!choice.plan || now >= until || wasRetried(ledger, last)) return undefined;
    const waitingFor = `the next attempt at ${timeText(until)}; ${last.action} failed: ${last.why ?? 'no reason given'}`;
    return wait({ phase: 'remediating', waitingFor, remedy: `lazaret retry ${ledger.node}` }, until);
  }

  // A GPU reset cannot have mended faults that it was not for, so those get no more than the grace.
  const mayHaveHelped =
    last.effect !== 'gpu-reset' || findings.cordoning.some(({ fault }) => last.faultIds.includes(fault.id));
  const graceEnds =
    Math.max(last.relapsedAt ?? (mayHaveHelped ? Infinity : 0), last.finishedAt) + policy.recovery.grace;
  const until = Math.min(graceEnds, last.finishedAt + policy.recovery.timeout);
  if (now >= until) return undefined;
  const faults = nameFaults(findings.cordoning.map(({ fault }) => fault));
  const doubt = awaitsNewBoot(last, node) ? ' (the boot ID has not changed)' : '';
  const waitingFor = `a healthy event for ${faults} after ${last.action}${doubt}, until ${timeText(until)}`;
  return wait({ phase: 'awaiting-healthy', waitingFor, remedy: releaseCommand(ledger.node) }, until);
}

function explainDeadEnd({ ledger }: OpenSituation, { unrepairable, exhausted }: RepairChoice): Explanation {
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

function awaitPersonAfterRefusal({ ledger }: OpenSituation, plan: RequestPlan): Step | undefined {
  const refused = requestSinceRepair(ledger, 'repair');
  return refused?.action === plan.action && !wasRetried(ledger, refused) ? awaitPersonAfter(refused) : undefined;
}

function outwaitRelease({ episode, now }: OpenSituation): Step | undefined {
  const until = episode.releaseLeaseUntil ?? 0;
  return now < until ? wait({ phase: 'quarantined', waitingFor: 'an interrupted release to lapse' }, until) : undefined;
}

/** Logs are collected once before each attempt. Failing to get them stops no repair. */
function collectLogs({ ledger, node, policy }: OpenSituation, { faultIds }: RequestPlan): Step | undefined {
  const task = policy.remediation.collectLogs;
  if (!task || requestSinceRepair(ledger, 'collect-logs')) return undefined;
  if (task.provider === 'job' && !isReady(node)) return undefined;
  const plan: RequestPlan = { purpose: 'collect-logs', action: 'collect-logs', task, faultIds };
  return { kind: 'order', plan, explanation: { phase: 'remediating', waitingFor: 'logs to be collected' } };
}
