/** The wait between one repair and the next. */
import { nameFaults } from '../faults/describe.js';
import { isOwn } from '../faults/own-faults.js';
import { faultsToJudge } from '../repair/aftermath.js';
import { episodeRequests, lastRepair, wasRetried } from '../repair/episode-requests.js';
import type { RepairChoice } from '../repair/ladder.js';
import { deadlineOf, type ProviderRequest, type RequestPlan } from '../repair/request.js';
import type { OpenSituation } from '../situation.js';
import { millisecondsOf } from '../stamp.js';
import { park, wait, type Step } from './step.js';

/** Keeps a provider that calls itself busy, with nothing to show for it, from being asked without pause. */
const LEAST_PAUSE_MS = 1000;

export function awaitLastRepair(current: OpenSituation, { plan }: RepairChoice): Step | undefined {
  const latest = episodeRequests(current.ledger, 'repair').at(-1);
  if (latest?.state === 'dropped' && latest.ending === 'busy') return awaitOthers(latest, current, plan);

  const last = lastRepair(current.ledger);
  if (last?.finishedAt === undefined || (plan?.request && plan.request !== last.request)) return undefined;
  if (last.state === 'succeeded') return awaitMonitors(last, last.finishedAt, current);

  const until = last.finishedAt + current.policy.remediation.backoff;
  if (!plan || current.now >= until || wasRetried(current.ledger, last)) return undefined;
  return wait({ code: 'backoff', action: last.action, why: last.why, until }, until);
}

function awaitMonitors(
  repair: ProviderRequest,
  finishedAt: number,
  { policy, findings, now }: OpenSituation,
): Step | undefined {
  const { grace, bootGrace, timeout } = policy.recovery;
  const { newcomers } = faultsToJudge(repair, findings);
  // A GPU reset cannot have mended faults that it was not for, so there is no silence to wait out.
  const silentSince = newcomers && repair.effect === 'gpu-reset' ? 0 : Infinity;
  const graceEnds = Math.max(repair.relapsedAt ?? silentSince, finishedAt) + grace;
  const bootEnds = newcomers && repair.bootSeenAt !== undefined ? repair.bootSeenAt + bootGrace : 0;
  const until = Math.min(Math.max(graceEnds, bootEnds), finishedAt + timeout);
  const onlyOwn = findings.cordoning.every(({ fault }) => isOwn(fault));
  if (now >= until || (newcomers && onlyOwn)) return undefined;
  const faults = nameFaults(findings.cordoning.map(({ fault }) => fault));
  return wait({ code: 'monitors', faults, action: repair.action, until }, until);
}

/** Someone else's maintenance may mend the node, so the monitors are heard before we ask again. */
function awaitOthers(request: ProviderRequest, current: OpenSituation, plan?: RequestPlan): Step | undefined {
  const { ledger, policy, findings, now } = current;
  const { othersEndedAt, bootSeenAt, busySince = Infinity, why, task } = request;
  const isRetried = wasRetried(ledger, request);
  if (othersEndedAt === undefined) {
    if (isRetried) return undefined;
    const overdue = now >= deadlineOf(request);
    const until = overdue ? undefined : deadlineOf(request);
    return { kind: 'follow', request, reason: { code: 'busy', why, overdue }, until };
  }
  const faults = findings.cordoning.map(({ fault }) => fault);
  const reportedSince = (time: number): boolean =>
    faults.some(
      ({ id, sightings }) => request.faultIds.includes(id) && sightings.some((stamp) => millisecondsOf(stamp) > time),
    );
  const silent = bootSeenAt !== undefined && !reportedSince(bootSeenAt);
  const impatient = plan?.request !== undefined || isRetried;
  // A provider that forgets what it turns away seems to come free each time. It is then asked only once in each timeout.
  const askAgainAt = othersEndedAt + task.timeout;
  if (othersEndedAt >= busySince + task.timeout && bootSeenAt === undefined && !isRetried && now < askAgainAt)
    return park({ code: 'busy', why, overdue: true }, askAgainAt);
  const pause = impatient ? 0 : policy.recovery[silent ? 'timeout' : 'grace'];
  const until = othersEndedAt + Math.max(pause, LEAST_PAUSE_MS);
  return now < until ? wait({ code: 'after-others', faults: nameFaults(faults), until }, until) : undefined;
}
