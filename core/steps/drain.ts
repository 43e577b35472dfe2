import { progressFor, type DrainScope } from '../drain/progress.js';
import { episodeRequests, wasRetried } from '../repair/episode-requests.js';
import type { RequestPlan } from '../repair/request.js';
import { selects } from '../selector.js';
import type { OpenSituation } from '../situation.js';
import { listSome, plural } from '../text.js';
import { passGate } from './permits.js';
import { forceCommand } from './remedies.js';
import { tidyUp } from './requests.js';
import { park, type Step } from './step.js';

const BURST_SIZE = 20;
const GIVE_WAY_PER_NODE_MS = 40;
const GIVE_WAY_AT_MOST_MS = 60_000;

/** The next step of the drain, or undefined once it is done. */
export function drain(current: OpenSituation, scope: DrainScope): Step | undefined {
  if (!current.policy.drain.enabled || scope.skip) return undefined;
  const step = drainExternally(current) ?? drainPods(current, scope);
  const disrupts = step?.kind === 'drain' || step?.kind === 'order';
  return disrupts ? (giveWay(current) ?? passGate('disrupt', current) ?? step) : step;
}

/** In a burst, protecting the other nodes comes before draining this one. */
function giveWay({ episode, urgentNodes, now }: OpenSituation): Step | undefined {
  const since = episode.quarantinedAt ?? now;
  const limit = since + GIVE_WAY_AT_MOST_MS;
  if (urgentNodes < BURST_SIZE || episode.drain || now >= limit) return undefined;
  // Each look is work that delays those cordons, so a guess that was too short is followed by a much longer one.
  const until = Math.min(limit, now + Math.max(urgentNodes * GIVE_WAY_PER_NODE_MS, now - since));
  const explanation = { phase: 'quarantined', waitingFor: 'other faulty nodes to be cordoned first' } as const;
  return { kind: 'wait', parked: false, brief: true, explanation, until };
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
  if (last && last.state !== 'succeeded' && !wasRetried(ledger, last)) {
    const waitingFor = `a person: the external drain failed: ${last.why ?? 'no reason given'}`;
    return park({
      phase: 'needs-attention',
      waitingFor,
      remedy: `lazaret retry ${ledger.node}, or ${forceCommand(ledger.node)}`,
    });
  }
  const faultIds = findings.cordoning.map(({ fault }) => fault.id);
  const plan: RequestPlan = { purpose: 'external-drain', action: 'external-drain', task: external.task, faultIds };
  const explanation = { phase: 'draining', waitingFor: 'the external drain to be requested' } as const;
  return tidyUp(current, 'external-drain') ?? { kind: 'order', plan, explanation };
}

function drainPods({ ledger, episode, now }: OpenSituation, scope: DrainScope): Step | undefined {
  const report = progressFor(episode, scope)?.report;
  if (!report) return { kind: 'drain', scope, explanation: { phase: 'draining', waitingFor: 'the drain to start' } };
  if (report.blockers.length === 0) return undefined;

  const pods = `${plural(report.blockers.length, 'pod')}: ${listSome(report.blockers, 10, '; ')}`;
  const remedy = forceCommand(ledger.node);
  const { overdueAt = Infinity } = report;
  if (now >= overdueAt) {
    return {
      kind: 'drain',
      scope,
      explanation: { phase: 'needs-attention', waitingFor: `an overdue drain of ${pods}`, remedy },
    };
  }
  return {
    kind: 'drain',
    scope,
    explanation: { phase: 'draining', waitingFor: pods, remedy },
    until: report.overdueAt,
  };
}
