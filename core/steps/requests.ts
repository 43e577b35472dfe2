import { formatDuration } from '../duration.js';
import { markPatch } from '../marks/patch.js';
import { wantedMarks } from '../marks/wanted.js';
import { episodeRequests, isCordonLent } from '../repair/episode-requests.js';
import { isInFlight, lingers, type ProviderRequest, type Purpose, type RequestState } from '../repair/request.js';
import type { OpenSituation, Situation } from '../situation.js';
import { timeText, type Phase } from '../status.js';
import { abandonCommand, forceCommand, releaseCommand } from './remedies.js';
import { park, type Step } from './step.js';

const SLOW_WITHDRAWAL_MS = 60_000;

const PHASE_OF: Record<Purpose, Phase> = {
  'external-drain': 'draining',
  'collect-logs': 'remediating',
  repair: 'remediating',
  verify: 'verifying',
};

/** Sees the request in flight to its end, and withdraws it if it runs too long or has lost its point. */
export function followRequests({ ledger, episode, findings, now }: OpenSituation): Step | undefined {
  const request = episodeRequests(ledger).find((candidate) => isInFlight(candidate) && candidate.state !== 'intended');
  if (!request) return undefined;
  if (request.withdrawal) return withdraw(request, request.state, request.why, now);

  const faulty = findings.cordoning.length > 0;
  const needed = {
    repair: true,
    verify: !faulty && !episode.waived,
    'collect-logs': faulty,
    'external-drain': faulty && !episode.stoodAside,
  }[request.purpose];
  if (!needed) return withdraw(request, 'dropped', 'it is no longer needed', now);
  // A medik8s remediator need not report an end. Its contract is that we delete the request once the node is well.
  if (!faulty && request.task.provider === 'template') return withdraw(request, 'succeeded', undefined, now);
  if (now < deadlineOf(request)) return follow(request);
  // The validator reports a broken node by itself. That it could not tell is no reason for another repair.
  if (request.task.provider === 'validator') return withdraw(request, 'refused', 'the validator gave no result', now);
  if (request.purpose !== 'external-drain')
    return withdraw(request, 'failed', `it timed out after ${formatDuration(request.task.timeout)}`, now);

  // Withdrawing it would let the other scheduler start new work.
  const waitingFor = `an overdue external drain: ${request.name} has not finished`;
  return { kind: 'follow', request, explanation: { phase: 'needs-attention', waitingFor, remedy: remedyFor(request) } };
}

/** Leaves the cordon off for as long as a remediator needs that, and then puts it back. */
export function reclaimCordon(current: OpenSituation): Step | undefined {
  const { ledger, node, record } = current;
  if (!isCordonLent(ledger) || !record?.cordon || node.spec.unschedulable) return undefined;
  const patch = markPatch(node, wantedMarks(current, true));
  return followRequests(current) ?? (patch && { kind: 'quarantine', patch });
}

export function follow(request: ProviderRequest): Step {
  const until = request.state === 'intended' ? undefined : deadlineOf(request);
  const update = until === undefined ? 'to be confirmed' : `to finish, until ${timeText(until)}`;
  const waitingFor = `${request.action} ${request.name} ${update}`;
  const explanation = { phase: PHASE_OF[request.purpose], waitingFor, remedy: remedyFor(request) };
  return { kind: 'follow', request, explanation, until };
}

function remedyFor({ purpose, values }: ProviderRequest): string {
  if (purpose === 'external-drain') return forceCommand(values.node);
  return purpose === 'verify' ? releaseCommand(values.node) : 'wait; it is withdrawn if it takes longer';
}

export function awaitPersonAfter(refused: ProviderRequest): Step {
  const waitingFor = `a person: ${refused.action} cannot be requested: ${refused.why ?? 'no reason given'}`;
  return park({ phase: 'needs-attention', waitingFor, remedy: `lazaret retry ${refused.values.node}` });
}

/** Deletes a finished request's resource, where that is up to us. */
export function tidyUp({ ledger, now }: Situation, purpose?: Purpose): Step | undefined {
  const request = episodeRequests(ledger, purpose).find(lingers);
  return request && withdraw(request, request.state, request.why, now);
}

export function withdrawEverything(situation: Situation, ending: 'overridden' | 'node-gone'): Step | undefined {
  const { ledger, now } = situation;
  const request = episodeRequests(ledger).find(isInFlight);
  if (!request) return tidyUp(situation);
  if (request.withdrawal) return withdraw(request, request.state, request.why, now);
  if (ending === 'node-gone' && request.effect === 'replace') return withdraw(request, 'succeeded', undefined, now);
  return withdraw(request, 'failed', ending === 'node-gone' ? 'the node is gone' : 'someone took the node back', now);
}

function withdraw(request: ProviderRequest, verdict: RequestState, why: string | undefined, now: number): Step {
  const since = request.withdrawal?.since ?? now;
  const finishing = verdict === 'succeeded' && request.effect === 'replace';
  const slowAt = Math.max(
    since + Math.min(SLOW_WITHDRAWAL_MS, request.task.timeout),
    finishing ? deadlineOf(request) : 0,
  );
  const waitingFor = `${request.action} ${request.name} to ${finishing ? 'finish' : 'be withdrawn'}${why ? `: ${why}` : ''}`;
  const step = { kind: 'withdraw', request, verdict, why } as const;
  if (now >= slowAt) {
    const remedy = `check the ${request.task.provider} provider; once the request can no longer take effect, ${abandonCommand(request.values.node)}`;
    return { ...step, explanation: { phase: 'needs-attention', waitingFor, remedy } };
  }
  const explanation =
    isInFlight(request) && request.finishedAt === undefined
      ? { phase: PHASE_OF[request.purpose], waitingFor }
      : undefined;
  return { ...step, explanation, until: slowAt };
}

function deadlineOf(request: ProviderRequest): number {
  return request.createdAt + request.task.timeout;
}
