import type { Node } from '../kubernetes.js';
import { providerText, type Ending } from '../reasons/endings.js';
import { awaitingNextBoot, hasRebooted, judgeByMachine, showsOnMachine } from './machine.js';
import { finish, isInFlight, takesNodeDown, withState, type ProviderRequest, type Withdrawal } from './request.js';

/** What a provider says of a request. docs/repair.md has what follows from each state. */
export interface Observation {
  state:
    /** The provider has no such request. */
    | 'absent'
    /** It has it, and nothing has happened to the machine. */
    | 'not-begun'
    /** Someone else's maintenance of the node is under way. */
    | 'busy'
    /** This action cannot apply to this fault. */
    | 'unfit'
    /** It has ended without having begun, and only a person can help. */
    | 'refused'
    | 'running'
    | 'succeeded'
    /** It ran, and can no longer take effect. */
    | 'failed'
    /** The signal went out, and the provider will not learn what became of it. */
    | 'unconfirmed';
  why?: string;
  /** With `not-begun` and `unconfirmed`: only a person can end it. */
  lasting?: boolean;
  /** With `not-begun`: it cannot begin while the node is not Ready. */
  needsKubelet?: boolean;
  /** With `not-begun`: nobody has answered it yet. */
  silent?: boolean;
  /** With `busy`: ours is still there, and would begin by itself. */
  queued?: boolean;
  /** With `failed`: that says nothing about the machine. */
  inconclusive?: boolean;
  /** With an end: its object must be deleted. */
  leftover?: boolean;
}

/** The request after its provider was asked about it at `askedAt`. `node` was read after that. */
export function afterObservation(
  request: ProviderRequest,
  seen: Observation,
  node: Node | undefined,
  askedAt: number,
): ProviderRequest {
  if (!isInFlight(request)) {
    const othersEnded = awaitsOthers(request) && seen.state !== 'busy';
    return othersEnded ? { ...request, othersEndedAt: askedAt } : request;
  }
  if (request.unconfirmed) return request;
  const next = request.withdrawal
    ? whileWithdrawn(request, request.withdrawal, seen, askedAt)
    : whileWanted(request, seen, node, askedAt);
  return next.unconfirmed || !isInFlight(next) ? judgeByMachine(next, node, askedAt) : next;
}

export function hasBegun({ state }: Observation): boolean {
  return ['running', 'succeeded', 'failed', 'unconfirmed'].includes(state);
}

/** Whether it gave way to someone else's maintenance, which has not been seen to end. */
function awaitsOthers({ ending, othersEndedAt, state }: ProviderRequest): boolean {
  return state === 'dropped' && ending === 'busy' && othersEndedAt === undefined;
}

function whileWanted(
  request: ProviderRequest,
  seen: Observation,
  node: Node | undefined,
  now: number,
): ProviderRequest {
  const { state, why: said, lasting, needsKubelet, silent, leftover, inconclusive } = seen;
  const heard: ProviderRequest = { ...request, state: 'running', leaseUntil: undefined, leftover };
  const ran = asBegun(heard, seen, now);
  switch (state) {
    case 'not-begun':
    case 'busy': {
      const stall = { state, why: said && providerText(said), lasting, needsKubelet, silent };
      return noteOutlasting({ ...heard, note: undefined, stall }, now);
    }
    case 'unfit':
    case 'refused':
      return finish(heard, 'refused', { code: state, said }, now);
    case 'running':
      return { ...ran, note: said && providerText(said) };
    case 'succeeded':
      if (!showsOnMachine(request)) return finish(ran, 'succeeded', { code: 'reported', said }, now);
      return { ...ran, note: undefined, unconfirmed: { claimed: true } };
    case 'failed':
      return finish({ ...ran, inconclusive }, 'failed', { code: 'reported', said }, now);
    case 'unconfirmed':
      return loseTrack(ran, { code: 'reported', said }, now, lasting);
    case 'absent':
      // One that was turned away as busy may never have been there.
      if (now < (request.echoUntil ?? 0) || request.stall?.state === 'busy') return request;
      if (request.stall && !takesNodeDown(request)) return finish(request, 'dropped', { code: 'deleted', said }, now);
      // It may have begun since the last look, and deleting a request cancels nothing.
      if (request.state === 'running' || hasRebooted(request, node))
        return loseTrack(heard, { code: 'deleted', said }, now);
      return now < (request.leaseUntil ?? 0) ? request : finish(request, 'dropped', { code: 'never-arrived' }, now);
  }
}

function whileWithdrawn(
  request: ProviderRequest,
  withdrawal: Withdrawal,
  seen: Observation,
  now: number,
): ProviderRequest {
  const { state, queued, why } = seen;
  const wasOpen = request.finishedAt === undefined;
  const begins = wasOpen && request.stall && hasBegun(seen);
  const current: ProviderRequest = {
    ...(begins ? asBegun(request, seen, now) : request),
    // It won the race against its withdrawal, and so is an attempt.
    ...(begins && request.purpose === 'repair' && { state: 'failed' }),
    note: state === 'running' && why ? providerText(why) : undefined,
  };
  const stands = state === 'running' || state === 'not-begun' || queued;
  const mayStillArrive = now < (request.echoUntil ?? 0) || (state === 'absent' && now < (request.leaseUntil ?? 0));
  // One that has just begun was not deleted.
  if (begins || stands || mayStillArrive) return stands && !begins ? noteOutlasting(current, now) : current;

  const withdrawn = { ...current, withdrawal: { ...withdrawal, done: true, refusal: undefined } };
  const claimed = state === 'succeeded';
  const mayLand = claimed
    ? showsOnMachine(request)
    : takesNodeDown(request) && ['absent', 'unconfirmed'].includes(state);
  if (wasOpen && !current.stall && mayLand) return { ...withdrawn, unconfirmed: { claimed, lasting: seen.lasting } };
  return { ...withdrawn, finishedAt: request.finishedAt ?? now };
}

/** A kubelet may tell of a pod only after the reboot that the pod has caused. Other providers know at once. */
function noteOutlasting(request: ProviderRequest, askedAt: number): ProviderRequest {
  const { stall, bootSeenAt = Infinity } = request;
  const hasOutlasted = stall && !stall.needsKubelet && bootSeenAt <= askedAt;
  return hasOutlasted ? { ...request, stall: { ...stall, outlastedBoot: true } } : request;
}

function asBegun(request: ProviderRequest, seen: Observation, now: number): ProviderRequest {
  const { stall, bootSeenAt } = request;
  if (!stall) return request;
  const followsOthers = stall.state === 'busy' && bootSeenAt !== undefined && seen.state !== 'succeeded';
  const begun = { ...request, stall: undefined, begunAt: now };
  return stall.outlastedBoot || followsOthers ? awaitingNextBoot(begun) : begun;
}

function loseTrack(request: ProviderRequest, ending: Ending, now: number, lasting?: boolean): ProviderRequest {
  if (!takesNodeDown(request)) return finish({ ...request, inconclusive: true }, 'failed', ending, now);
  return { ...withState(request, 'running', ending), note: undefined, unconfirmed: { lasting } };
}
