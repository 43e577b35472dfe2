import { progressFor, type DrainScope } from '../drain/progress.js';
import { kindOfBlockers } from '../reasons/pods.js';
import { episodeRequests, wasRetried } from '../repair/episode-requests.js';
import type { RequestPlan } from '../repair/request.js';
import { selects } from '../selector.js';
import type { OpenSituation, Situation } from '../situation.js';
import { passGate } from './permits.js';
import { tidyUp } from './requests.js';
import { park, send, wait, type Step } from './step.js';

const BLOCKERS_SHOWN = 10;

/** The next step of the drain, or undefined once it is done. */
export function drain(current: OpenSituation, scope: DrainScope): Step | undefined {
  if (!current.policy.drain.enabled || scope.skip) return undefined;
  const step = drainExternally(current) ?? drainPods(current, scope);
  const disrupts = step?.kind === 'drain' || step?.kind === 'order';
  return disrupts ? (passGate('disrupt', current) ?? step) : step;
}

function drainExternally(current: OpenSituation): Step | undefined {
  const { ledger, node, episode, policy, findings } = current;
  const { external } = policy.drain;
  if (!external || episode.drainForcedAt || !selects(external.nodeSelector, node.metadata.labels)) return undefined;

  const last = episodeRequests(ledger, 'external-drain').findLast(
    ({ state }) => state !== 'intended' && state !== 'dropped',
  );
  // Once its resource is deleted, the other scheduler may put work on the node again.
  if (last?.state === 'succeeded' && !last.withdrawal) return undefined;
  if (last && last.state !== 'succeeded' && !wasRetried(ledger, last))
    return park({ code: 'external-drain-failed', why: last.why });
  const faultIds = findings.cordoning.map(({ fault }) => fault.id);
  const plan: RequestPlan = { purpose: 'external-drain', action: 'external-drain', task: external.task, faultIds };
  return tidyUp(current, 'external-drain') ?? send(plan);
}

function drainPods({ episode, now }: OpenSituation, scope: DrainScope): Step | undefined {
  const report = progressFor(episode, scope)?.report;
  if (!report) return { kind: 'drain', scope, reason: { code: 'drain-start' } };
  const { blockers, codes, overdueAt } = report;
  if (blockers.length === 0) return undefined;
  const overdue = now >= (overdueAt ?? Infinity);
  const shown = blockers.slice(0, BLOCKERS_SHOWN);
  const reason = { code: 'blockers', what: kindOfBlockers(codes), shown, count: blockers.length, overdue } as const;
  return { kind: 'drain', scope, reason, until: overdue ? undefined : overdueAt };
}

/** No release overtakes an eviction that may still land. */
export function outwaitDrain(step: Step, { ledger, now }: Situation): Step {
  const until = ledger.episode?.drainLeaseUntil ?? 0;
  return step.kind === 'release' && now < until ? wait({ code: 'drain-may-land' }, until) : step;
}
