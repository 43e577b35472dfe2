/** Compares repairs. Lazaret's are taken to have the outcome that NVSentinel's had. */
import { actionAskedBy } from '../../core/event.js';
import type { Counted } from '../../core/faults/findings.js';
import type { Action } from '../../core/policy.js';
import { episodeRequests } from '../../core/repair/episode-requests.js';
import { ladderFor, type RepairChoice } from '../../core/repair/ladder.js';
import type { RequestPlan } from '../../core/repair/request.js';
import type { Finding } from './causes.js';
import type { TheirRequest } from './difference.js';
import { faultsFrom, whyOnlyOurs } from './fault-causes.js';
import type { Mismatch } from './notes.js';
import type { Shadow } from './shadow.js';
import { takenNow, whyUntreated, type Sides, type Verdict } from './sides.js';
import type { Reported, TheirQuarantine } from './their-quarantine.js';

const NO_REPAIR = 'no repair';

/** Their log collector may take ten minutes before the request is made. */
const REQUEST_PATIENCE_MS = 15 * 60_000;

/**
 * Holds a request of theirs against the repair that Lazaret would make at that time, which then counts as an attempt.
 * A request that has since been deleted is taken to be the first rung for its event.
 */
export function judgeTheirRepair(
  fault: Reported,
  request: TheirRequest | undefined,
  sides: Sides,
): Mismatch | undefined {
  const { shadow, theirs } = sides;
  const event = fault.sent ?? fault.event;
  const firstRung = event && ladderFor({ event }, shadow.policy, shadow.node)[0];
  const isTheirs = (task: RequestPlan['task']): boolean =>
    request ? isAlike(request, task) : task === firstRung?.action;
  const nvsentinel = request?.kind ?? `a repair for ${event ? actionAskedBy(event) : 'it'}`;
  const mismatch = (cause: Finding, plan?: RequestPlan): Mismatch => {
    return {
      decision: 'repair',
      nvsentinel,
      lazaret: plan ? nameOf(plan) : NO_REPAIR,
      about: fault,
      findings: [cause],
    };
  };
  if (shadow.isOptedOut) return mismatch('opt-out');
  if (!shadow.policy.remediation.enabled) return mismatch('remediation-off');

  const own = faultsFrom(fault, shadow.findings.cordoning, shadow);
  const earlier = episodeRequests(shadow.ledger, 'repair').findLast(
    ({ createdAt, faultIds }) => createdAt >= fault.at && own.some((counted) => faultIds.includes(counted.fault.id)),
  );
  if (earlier) {
    // Lazaret made it for another fault, a moment before they came to this one.
    const isFirstOfKind = theirs.requests.find(({ kind }) => kind === request?.kind) === request;
    return isTheirs(earlier.task) && isFirstOfKind ? undefined : mismatch('one-repair');
  }

  const choice = shadow.repairChoice();
  const { plan } = choice;
  const waitsForDrain = shadow.drainScope() && (theirs.drainEndsAt ?? 0) > shadow.now;
  if (plan) shadow.attempt(plan);
  if (!plan || !isTheirs(plan.task)) {
    const untreated = whyUntreated(fault, sides);
    const isFirstRung = firstRung !== undefined && isTheirs(firstRung.action);
    return mismatch(untreated ? untreated.cause : isFirstRung ? whyNotFirstRung(fault, own, choice) : 'ladders', plan);
  }
  if (!waitsForDrain || !fault.event?.drainOverrides?.skip) return undefined;
  return { ...mismatch('drain-skip'), decision: 'drain', nvsentinel: `${nvsentinel} first`, lazaret: 'drain first' };
}

/** For a request that they made after they had released the node. A person's uncordon is dated too roughly for this. */
export function judgeLateRepair(
  fault: Reported,
  { kind }: TheirRequest,
  ended: TheirQuarantine,
  shadow: Shadow,
): Mismatch | undefined {
  if (ended.isCancelled || faultsFrom(fault, shadow.findings.cordoning, shadow).length > 0) return undefined;
  return { decision: 'repair', nvsentinel: kind, lazaret: NO_REPAIR, about: fault, findings: ['cleared-fault'] };
}

/** Finds a repair that Lazaret would make for faults that they have passed over. It then counts as an attempt. */
export function judgeOurRepair(sides: Sides): Mismatch | undefined {
  const { theirs, shadow } = sides;
  if (!mayRepair(shadow) || (theirs.drainEndsAt ?? 0) > shadow.now) return undefined;
  const { plan } = shadow.repairChoice();
  if (!plan || theirs.requests.some((request) => isAlike(request, plan.task))) return undefined;
  const tried = episodeRequests(shadow.ledger, 'repair').flatMap(({ faultIds }) => faultIds);
  const served = shadow.findings.cordoning.filter(({ fault }) => plan.faultIds.includes(fault.id));
  const reasons = served.map((counted) => whyUnrepaired(counted, sides));
  if (served.every(({ fault }) => tried.includes(fault.id)) || !reasons.every((one) => one !== undefined))
    return undefined;
  shadow.attempt(plan);
  return ourRepair(
    plan,
    served,
    shadow,
    reasons.map(({ cause }) => cause),
  );
}

/** For when the faults have outlasted a request of theirs, and they have made no other. */
export function judgeNextRung({ shadow }: Sides): Mismatch | undefined {
  const { plan } = shadow.repairChoice();
  const tried = episodeRequests(shadow.ledger, 'repair').flatMap(({ faultIds }) => faultIds);
  const served = shadow.findings.cordoning.filter(({ fault }) => plan?.faultIds.includes(fault.id));
  if (!plan || !mayRepair(shadow) || !served.some(({ fault }) => tried.includes(fault.id))) return undefined;
  shadow.attempt(plan);
  return { ...ourRepair(plan, served, shadow, ['attempts']), nvsentinel: 'no further repair' };
}

function mayRepair({ isOptedOut, policy }: Shadow): boolean {
  return !isOptedOut && policy.remediation.enabled;
}

function ourRepair(plan: RequestPlan, [first]: Counted[], shadow: Shadow, findings: Finding[]): Mismatch {
  const about = first && shadow.originOf(first);
  return { decision: 'repair', nvsentinel: NO_REPAIR, lazaret: nameOf(plan), about, findings };
}

function hasOtherAction({ event, sent }: Reported): boolean {
  return event !== undefined && sent !== undefined && actionAskedBy(event) !== actionAskedBy(sent);
}

function whyNotFirstRung(theirs: Reported, own: Counted[], { plan, exhausted, unproven }: RepairChoice): Finding {
  if (hasOtherAction(theirs)) return 'overrides';
  const asked = theirs.event && actionAskedBy(theirs.event);
  const asking = own.filter(({ fault }) => actionAskedBy(fault.event) === asked).map(({ fault }) => fault);
  if (asking.length === 0) return 'one-report';
  const isStopped = [...exhausted, ...unproven.map(({ fault }) => fault)].some((fault) => asking.includes(fault));
  return isStopped || plan?.ladder === asked ? 'attempts' : 'one-repair';
}

/** Undefined if they have repaired for the fault, or may yet. */
function whyUnrepaired(counted: Counted, sides: Sides): Verdict | undefined {
  const { theirs, shadow, setting } = sides;
  const origin = takenNow(counted, sides);
  if (!origin) return { cause: whyOnlyOurs(counted, shadow, setting) };
  if (origin.drain === 'Failed') return { cause: origin.lacksGpu ? 'no-gpu-uuid' : undefined };
  if (origin.status === 'Cancelled') return undefined;
  if (hasOtherAction(origin) && !origin.remediated && !theirs.isRepaired) return { cause: 'overrides' };
  if (origin.remediated === false) return { cause: origin.lacksGpu ? 'no-gpu-uuid' : 'ladders' };
  const isOverdue = (origin.drainedAt ?? Infinity) + REQUEST_PATIENCE_MS < setting.settledAt;
  return origin.remediated === undefined && isOverdue && !theirs.isRepaired ? { cause: undefined } : undefined;
}

/** A reboot is a reboot, whichever provider makes it. */
function isAlike({ kind, effect }: TheirRequest, task: RequestPlan['task'] & Partial<Pick<Action, 'effect'>>): boolean {
  return (
    (task.provider === 'resource' && task.template.kind === kind) || (effect !== undefined && effect === task.effect)
  );
}

function nameOf({ task, action }: RequestPlan): string {
  return task.provider === 'resource' ? task.template.kind : action;
}
