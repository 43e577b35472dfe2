import type { Effect, Task } from '../policy.js';
import { describeEnding, type Ending } from '../reasons/endings.js';
import type { Stamp } from '../stamp.js';
import type { TemplateValues } from '../template.js';

export type Purpose = 'repair' | 'external-drain' | 'collect-logs' | 'verify';

/** What is to be requested. */
export interface RequestPlan {
  purpose: Purpose;
  /** The configured action for a repair, else the purpose. */
  action: string;
  /** A copy of the settings, so that a change of config cannot strand work in flight. */
  task: Task;
  effect?: Effect;
  ladder?: string;
  faultIds: string[];
  /** The stamp of the `lazaret repair` that it answers. It is from their clock, so it names and does not order. */
  request?: Stamp;
}

/**
 * `intended` is stored before the provider is asked, and becomes `running` once it is known to have heard.
 * `dropped` and `refused` never happened, and spend no attempt.
 */
export type RequestState = 'intended' | 'running' | 'succeeded' | 'failed' | 'dropped' | 'refused';

/** Why a provider that has a request has not begun it. */
export interface Stall {
  /** `busy` is someone else's maintenance of the node. */
  state: 'not-begun' | 'busy';
  why?: string;
  /** Only a person can end it. */
  lasting?: boolean;
  /** It cannot begin while the node is not Ready. */
  needsKubelet?: boolean;
  /** Nobody has answered it yet. */
  silent?: boolean;
  /** It had still not begun after the node had rebooted, so that reboot was someone else's. */
  outlastedBoot?: boolean;
}

export interface Withdrawal {
  since: number;
  done: boolean;
  /** Whether the provider uncordons the node in response. Version 1 took every medik8s remediator to. */
  lendsCordon?: boolean;
  /** Why the last try was turned down. */
  refusal?: string;
}

/** One request to a provider. */
export interface ProviderRequest extends RequestPlan {
  number: number;
  name: string;
  episode: number;
  values: TemplateValues;
  state: RequestState;
  ending?: Ending['code'];
  /** The ending in words. */
  why?: string;
  createdAt: number;
  stall?: Stall;
  /** When a stall ended. The timeout runs from then. */
  begunAt?: number;
  /** What the provider says of work that runs. */
  note?: string;
  /** It was sent, and only the machine can tell what became of it. `claimed` if the provider has reported success. */
  unconfirmed?: { claimed?: boolean; lasting?: boolean };
  /** A person wants it withdrawn and made anew, unless it has begun. */
  restart?: true;
  /** Who has asked for another repair in its place. */
  overruledBy?: string;
  /** When the maintenance that made it `busy` was seen to be over. */
  othersEndedAt?: number;
  /** When the first was made of the requests before it that were all turned away as busy. */
  busySince?: number;
  /** It has finished, and its object is ours to delete. */
  leftover?: boolean;
  /** It failed in a way that says nothing about the machine. */
  inconclusive?: boolean;
  /** Set when verification turns it into a failure. */
  rejected?: { tookEffect: boolean; machineFailed: boolean };
  /** When a new boot ID was first seen after it. */
  bootSeenAt?: number;
  newBootId?: string;
  /** When that boot came up, as far as the Node tells. What was reported earlier may be from the old one. */
  bootedAt?: number;
  /** The last change of the Ready condition that was seen under the old boot ID. */
  oldBootChangedAt?: number;
  /** An adopted reset is an attempt on these GPUs alone, as it was for NVSentinel. */
  onlyGpus?: string[];
  wasReady: boolean;
  /** Until then a request that got no answer may still land. */
  leaseUntil?: number;
  /** It was asked for twice, so until then the other copy may land. Its resource keeps that out, and so must stay. */
  echoUntil?: number;
  /** When the node went down for it, else when it finished. */
  effectAt?: number;
  /** Whether `effectAt` is the time that the node went down. */
  wentDown?: true;
  /** When a fault was first reported after that. */
  relapsedAt?: number;
  finishedAt?: number;
  withdrawal?: Withdrawal;
  /** Whether the node has been seen cordoned since the withdrawal was done. */
  cordonBack?: true;
}

/** Whether it can still happen to the node. */
export function isInFlight({ state, withdrawal, unconfirmed }: ProviderRequest): boolean {
  return !!unconfirmed || (withdrawal ? !withdrawal.done : state === 'intended' || state === 'running');
}

export const SLOW_WITHDRAWAL_MS = 60_000;

/** Whether there is no telling when it will cease to be in flight. */
export function isSlowToEnd({ unconfirmed, withdrawal }: ProviderRequest, now: number): boolean {
  if (unconfirmed) return true;
  return !!withdrawal && !withdrawal.done && (!!withdrawal.refusal || now >= withdrawal.since + SLOW_WITHDRAWAL_MS);
}

/** Whether it is a repair that ran, or may have. */
export function isAttempt({ purpose, state, stall }: ProviderRequest): boolean {
  const ran = state === 'succeeded' || (!stall && (state === 'running' || state === 'failed'));
  return purpose === 'repair' && ran;
}

/** Whether its rung is passed over, with no attempt spent. */
export function isSkipped({ purpose, ending, stall }: ProviderRequest): boolean {
  return purpose === 'repair' && (ending === 'unfit' || (ending === 'node-down' && stall !== undefined));
}

export function takesNodeDown({ effect }: { effect?: Effect }): boolean {
  return effect === 'reboot' || effect === 'replace';
}

export function deadlineOf({ begunAt, createdAt, task }: ProviderRequest): number {
  return (begunAt ?? createdAt) + task.timeout;
}

/** Gives it a state, and the reason for that. */
export function withState(request: ProviderRequest, state: RequestState, ending?: Ending): ProviderRequest {
  // One that has outlasted a reboot can still begin.
  const stall = state === 'succeeded' && !request.stall?.outlastedBoot ? undefined : request.stall;
  return { ...request, state, stall, ending: ending?.code, why: ending && describeEnding(ending) };
}

export function finish(
  request: ProviderRequest,
  state: RequestState,
  ending: Ending | undefined,
  now: number,
): ProviderRequest {
  return {
    ...withState(request, state, ending),
    finishedAt: now,
    leaseUntil: undefined,
    unconfirmed: undefined,
    note: undefined,
  };
}

/** Whether it has finished and its object is still ours to delete. */
export function lingers(request: ProviderRequest): boolean {
  const { purpose, task, state, leftover, withdrawal } = request;
  const always =
    (purpose === 'external-drain' || task.provider === 'template') && ['succeeded', 'failed'].includes(state);
  return (always || !!leftover) && !withdrawal && !isInFlight(request);
}
