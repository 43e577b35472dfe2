import { isReady, type Node } from '../kubernetes.js';
import { describeEnding, type Ending } from '../reasons/endings.js';
import { subjectOf } from '../reasons/request-waits.js';
import { isDrainedForHold } from '../recovery/hold.js';
import { episodeRequests } from '../repair/episode-requests.js';
import { downTooLongAt, hasRebooted } from '../repair/machine.js';
import {
  deadlineOf,
  isInFlight,
  lingers,
  SLOW_WITHDRAWAL_MS,
  takesNodeDown,
  type ProviderRequest,
  type Purpose,
  type RequestState,
  type Stall,
} from '../repair/request.js';
import type { OpenSituation, Situation } from '../situation.js';
import { wait, type Step } from './step.js';

interface Verdict {
  verdict: RequestState;
  ending?: Ending;
}

/** A remediator keeps its finalizer for three minutes, and a GPU reset's waits up to ten for the GPU's services. */
const SLOW_CLEAN_UP_MS = 15 * 60_000;

/** Sees the request in flight to its end, and withdraws it if it runs too long or has lost its point. */
export function followRequests(current: OpenSituation): Step | undefined {
  const request = episodeRequests(current.ledger).find((one) => isInFlight(one) && one.state !== 'intended');
  if (!request) return undefined;
  if (request.unconfirmed) return awaitLanding(request, current.node, current.now);
  if (request.withdrawal) return withdraw(request, current);
  const verdict =
    verdictOnOverruled(request, current) ??
    (request.stall ? verdictOnStalled(request, request.stall, current) : verdictOnBegun(request, current));
  return verdict ? withdraw(request, current, verdict) : follow(request, current);
}

/** On a node that is no longer ours to repair, a request that has not begun must not stay to fire one day. */
export function withdrawUnbegun(current: OpenSituation): Step | undefined {
  const request = episodeRequests(current.ledger).find(
    ({ state, stall, unconfirmed, withdrawal }) => state === 'running' && stall && !unconfirmed && !withdrawal,
  );
  return request && withdraw(request, current, { verdict: 'dropped', ending: { code: 'not-needed' } });
}

export function followIntent(request: ProviderRequest): Step {
  return { kind: 'follow', request, reason: { code: 'unanswered', ...subjectOf(request) } };
}

/** Deletes a finished request's object, where that is up to us. */
export function tidyUp(situation: Situation, purpose?: Purpose): Step | undefined {
  const request = episodeRequests(situation.ledger, purpose).find(lingers);
  return request && withdraw(request, situation);
}

export function withdrawEverything(situation: Situation, ending: 'overridden' | 'node-gone'): Step | undefined {
  const request = episodeRequests(situation.ledger).find(isInFlight);
  if (!request) return tidyUp(situation);
  // To delete it unseen would hide whether it had begun.
  if (request.state === 'intended') return followIntent(request);
  if (request.unconfirmed) {
    const hangsAt = situation.node && hangingAt(request, situation.node);
    return wait({ code: 'lands-in-service', ...subjectOf(request) }, hangsAt);
  }
  if (request.withdrawal) return withdraw(request, situation);
  if (ending === 'node-gone' && request.effect === 'replace')
    return withdraw(request, situation, { verdict: 'succeeded' });
  const code = ending === 'node-gone' ? ending : 'taken-back';
  return withdraw(request, situation, { verdict: request.stall ? 'dropped' : 'failed', ending: { code } });
}

function verdictOnOverruled(request: ProviderRequest, { node }: OpenSituation): Verdict | undefined {
  const { overruledBy: by, effect, stall } = request;
  if (by === undefined) return undefined;
  if (effect === 'reboot' && hasRebooted(request, node)) return { verdict: 'succeeded' };
  return { verdict: stall ? 'dropped' : 'failed', ending: { code: 'abandoned', by } };
}

function verdictOnStalled(request: ProviderRequest, stall: Stall, current: OpenSituation): Verdict | undefined {
  const { node, ledger, findings, now } = current;
  const { purpose, task } = request;
  // Left in the queue it would fire as soon as theirs ends, before any monitor could speak.
  if (stall.state === 'busy') return { verdict: 'dropped', ending: { code: 'busy', said: stall.why } };
  if (request.effect === 'reboot' && hasRebooted(request, node)) return { verdict: 'succeeded' };
  const wanted = purpose === 'repair' ? findings.cordoning.length > 0 && !ledger.hold : isNeeded(request, current);
  if (!wanted) return { verdict: 'dropped', ending: { code: 'not-needed' } };
  if (request.restart) return { verdict: 'dropped', ending: { code: 'restarted' } };
  if (purpose === 'collect-logs' && (stall.lasting || now >= deadlineOf(request)))
    return { verdict: 'failed', ending: { code: 'never-ran', said: stall.why } };
  const hangs = purpose === 'repair' && stall.needsKubelet && now >= downTooLongAt(request, node);
  return hangs ? { verdict: 'failed', ending: { code: 'node-down', timeout: task.timeout } } : undefined;
}

function verdictOnBegun(request: ProviderRequest, current: OpenSituation): Verdict | undefined {
  const { node, findings, now } = current;
  const { purpose, task } = request;
  if (!isNeeded(request, current)) return { verdict: 'dropped', ending: { code: 'not-needed' } };
  // A medik8s remediator need not report an end. Its contract is that we delete the request once the node is well.
  const isWell = findings.cordoning.length === 0 && (!takesNodeDown(request) || hasRebooted(request, node));
  if (isWell && task.provider === 'template') return { verdict: 'succeeded' };
  // Withdrawing an external drain would let the other scheduler start new work.
  if (now < deadlineOf(request) || purpose === 'external-drain') return undefined;
  if (request.effect === 'reboot' && hasRebooted(request, node)) return { verdict: 'succeeded' };
  // The validator reports a broken node by itself. That it could not tell is no reason for another repair.
  if (task.provider === 'validator') return { verdict: 'refused', ending: { code: 'no-verdict' } };
  return { verdict: 'failed', ending: { code: 'timed-out', timeout: task.timeout } };
}

function isNeeded({ purpose }: ProviderRequest, { ledger, episode, findings }: OpenSituation): boolean {
  const faulty = findings.cordoning.length > 0;
  return {
    repair: true,
    // On hold the machine may be switched off, which would fail it.
    verify: !faulty && !episode.waived && !ledger.hold,
    'collect-logs': faulty,
    'external-drain': (faulty || isDrainedForHold(ledger)) && !episode.stoodAside,
  }[purpose];
}

function follow(request: ProviderRequest, { node, now }: OpenSituation): Step {
  const { stall, note, name, purpose } = request;
  const step = { kind: 'follow', request } as const;
  const awaitsNode = purpose === 'repair' && stall?.needsKubelet && !isReady(node);
  const until = awaitsNode ? downTooLongAt(request, node) : deadlineOf(request);
  if (!stall) {
    if (now >= until) return { ...step, reason: { code: 'external-drain-overdue', name } };
    return { ...step, reason: { code: 'running', ...subjectOf(request), why: note, until }, until };
  }
  if (now >= until || (stall.lasting && !awaitsNode))
    return { ...step, reason: { code: 'blocked', ...subjectOf(request), why: stall.why } };
  return { ...step, reason: { code: 'not-begun', ...subjectOf(request), why: stall.why, until }, until };
}

/** It keeps the disrupt permit all along, since the machine may go down at any moment. */
function awaitLanding(request: ProviderRequest, node: Node, now: number): Step {
  const about = { ...subjectOf(request), effect: request.effect, why: request.why };
  const until = hangingAt(request, node) ?? deadlineOf(request);
  if (now >= until || request.unconfirmed?.lasting) return wait({ code: 'fate-unknown', ...about });
  return wait({ code: 'landing', ...about, until }, until);
}

/** When a reboot will have failed for certain, if the node stays as it is. */
function hangingAt(request: ProviderRequest, node: Node): number | undefined {
  const mayHang = request.effect === 'reboot' && !request.unconfirmed?.lasting && !isReady(node);
  return mayHang ? downTooLongAt(request, node) : undefined;
}

function withdraw(request: ProviderRequest, { ledger, now }: Situation, given?: Verdict): Step {
  const { withdrawal, task, effect, finishedAt } = request;
  const { verdict = request.state, ending } = given ?? {};
  const step = { kind: 'withdraw', request, verdict, ending } as const;
  const finishing = verdict === 'succeeded' && (effect === 'replace' || finishedAt === undefined);
  const patience = task.provider === 'template' || effect === 'gpu-reset' ? SLOW_CLEAN_UP_MS : SLOW_WITHDRAWAL_MS;
  const slowAt = Math.max(
    (withdrawal?.since ?? now) + Math.min(patience, task.timeout),
    finishing && effect === 'replace' ? deadlineOf(request) : 0,
  );
  const slow = now >= slowAt;

  const refusal = finishedAt === undefined && request.purpose === 'repair' && withdrawal?.refusal;
  // Once the episode is ending, the node that it would hit is in service.
  if (refusal && (slow || ledger.episode?.ending))
    return { ...step, reason: { code: 'can-still-fire', ...subjectOf(request), refusal } };
  const why = ending ? describeEnding(ending) : request.why;
  const note = withdrawal?.refusal ?? request.note;
  const reason = {
    code: 'withdrawing',
    ...subjectOf(request),
    why,
    note,
    finishing,
    slow,
    provider: task.provider,
  } as const;
  return slow ? { ...step, reason } : { ...step, reason: finishedAt === undefined ? reason : undefined, until: slowAt };
}
