import { scopeOf } from '../drain/progress.js';
import { actionAskedBy } from '../event.js';
import { nameFaults } from '../faults/describe.js';
import { isOwn } from '../faults/own-faults.js';
import { isReady } from '../kubernetes.js';
import type { DeadEnd } from '../reasons/request-waits.js';
import { isBeingReplaced } from '../repair/aftermath.js';
import { episodeRequests, lastRepair, requestSinceRepair, wasRetried } from '../repair/episode-requests.js';
import { chooseRepair, ladderFor, type RepairChoice } from '../repair/ladder.js';
import { isAttempt, isSkipped, type RequestPlan } from '../repair/request.js';
import type { OpenSituation } from '../situation.js';
import { clip, printable } from '../text.js';
import { awaitLastRepair } from './after-repair.js';
import { drain } from './drain.js';
import { passGateFor } from './permits.js';
import { tidyUp } from './requests.js';
import { park, send, wait, type Step } from './step.js';

/** For a node with faults that cordon it: wait for the last repair to tell, else drain and request the next. */
export function repair(current: OpenSituation): Step | undefined {
  const { ledger, node, policy, findings, now } = current;
  const faults = findings.cordoning.map(({ fault }) => fault);
  if (faults.length === 0) return undefined;

  if (!policy.remediation.enabled) {
    const scope = scopeOf(undefined, [], faults);
    return drain(current, scope) ?? park({ code: 'remediation-off', faults: nameFaults(faults) });
  }

  const choice = chooseRepair(faults, ledger, policy, now, node);
  // A remediator's taint keeps the monitors off the node for as long as its request exists.
  const awaiting = tidyUp(current, 'repair') ?? awaitDeletion(current) ?? awaitLastRepair(current, choice);
  if (awaiting) return awaiting;
  if (!choice.plan) return awaitProof(choice) ?? deadEnd(current, choice);

  const scope = scopeOf(choice.plan.effect, choice.served, choice.unrepairable);
  return (
    awaitPersonAfterRefusal(current, choice.plan) ??
    outwaitRelease(current) ??
    drain(current, scope) ??
    passGateFor(choice.plan, current) ??
    collectLogs(current, choice.plan) ??
    send(choice.plan, scope)
  );
}

/** Whoever is removing the machine drains it as they see fit. */
export function awaitDeletion({ ledger, node }: OpenSituation): Step | undefined {
  if (!node.metadata.deletionTimestamp) return undefined;
  // Parking would give back the disrupt permit, which a machine that we replace keeps through the cool-down.
  return (isBeingReplaced(ledger, node) ? wait : park)({ code: 'node-deletion' });
}

/** A node that is not Ready proves its fault by staying so. */
function awaitProof({ unproven }: RepairChoice): Step | undefined {
  const [first] = unproven.toSorted((a, b) => a.provenAt - b.provenAt);
  if (!first || first.provenAt === Infinity) return undefined;
  return wait({ code: 'node-down', action: first.next.name, until: first.provenAt }, first.provenAt);
}

/** With no repair to request, the node is drained all the same, unless a repair of this episode has seen to that. */
function deadEnd(current: OpenSituation, choice: RepairChoice): Step {
  const { unrepairable } = choice;
  const main = { code: 'dead-end', ...describeDeadEnd(current, choice) } as const;
  if (unrepairable.length === 0 && lastRepair(current.ledger)) return park(main);

  const stopped = [...choice.exhausted, ...choice.unproven.map(({ fault }) => fault)];
  const rungs = stopped.flatMap((fault) => ladderFor(fault, current.policy, current.node));
  const onlyResets = rungs.length > 0 && rungs.every(({ action }) => action.effect === 'gpu-reset');
  const draining = drain(current, scopeOf(onlyResets ? 'gpu-reset' : undefined, stopped, unrepairable));
  if (!draining) return park(main);
  // A person is needed whatever the drain does, so the node says that at once.
  return { ...draining, reason: draining.reason ? { code: 'alongside', main, meanwhile: draining.reason } : main };
}

function describeDeadEnd(
  { ledger }: OpenSituation,
  { unrepairable, exhausted, unproven, unfit }: RepairChoice,
): DeadEnd {
  const last = episodeRequests(ledger).findLast((request) => isAttempt(request) || isSkipped(request));
  const asked = clip(printable([...new Set(unrepairable.map(({ event }) => actionAskedBy(event)))].join(', ')), 100);
  // Lazaret's own faults never name a device, and there is nothing that a monitor could do about that.
  const lacking = unfit.find(({ fault }) => !isOwn(fault));
  const untried = lacking && !last && exhausted.every((fault) => unfit.some((one) => one.fault === fault));
  return {
    unfit: lacking && { faults: nameFaults([lacking.fault]), action: lacking.action, needs: lacking.needs },
    unrepairable: unrepairable[0] && { faults: nameFaults(unrepairable), asked },
    exhausted: exhausted.length === 0 || untried ? undefined : { faults: nameFaults(exhausted) },
    unproven: unproven[0] && { faults: nameFaults(unproven.map(({ fault }) => fault)), action: unproven[0].next.name },
    last: last && last.state !== 'succeeded' ? { action: last.action, ran: isAttempt(last), why: last.why } : undefined,
  };
}

function awaitPersonAfterRefusal({ ledger }: OpenSituation, plan: RequestPlan): Step | undefined {
  const last = requestSinceRepair(ledger, 'repair');
  const refused = last?.state === 'refused' && !isSkipped(last) && last.action === plan.action;
  return refused && !wasRetried(ledger, last)
    ? park({ code: 'refused', action: last.action, why: last.why })
    : undefined;
}

function outwaitRelease({ episode, now }: OpenSituation): Step | undefined {
  const until = episode.releaseLeaseUntil ?? 0;
  return now < until ? wait({ code: 'release-may-land' }, until) : undefined;
}

/** Logs are collected once before each attempt. Failing to get them stops no repair. */
function collectLogs({ ledger, node, policy }: OpenSituation, { faultIds }: RequestPlan): Step | undefined {
  const task = policy.remediation.collectLogs;
  if (!task || requestSinceRepair(ledger, 'collect-logs')) return undefined;
  if (task.provider === 'job' && !isReady(node)) return undefined;
  return send({ purpose: 'collect-logs', action: 'collect-logs', task, faultIds });
}
