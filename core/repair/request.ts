import type { Effect, Task } from '../policy.js';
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

/** One request to a provider. */
export interface ProviderRequest extends RequestPlan {
  number: number;
  name: string;
  episode: number;
  values: TemplateValues;
  state: RequestState;
  why?: string;
  createdAt: number;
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
  withdrawal?: { since: number; done: boolean };
  /** Whether the node has been seen cordoned since the withdrawal was done. */
  cordonBack?: true;
}

/** Whether it can still happen to the node. */
export function isInFlight(request: ProviderRequest): boolean {
  return request.withdrawal ? !request.withdrawal.done : request.state === 'intended' || request.state === 'running';
}

export function isAttempt(request: ProviderRequest): boolean {
  return request.purpose === 'repair' && !['intended', 'dropped', 'refused'].includes(request.state);
}

/** Whether it has finished and its resource is still ours to delete. */
export function lingers(request: ProviderRequest): boolean {
  const oursToDelete = request.purpose === 'external-drain' || request.task.provider === 'template';
  return oursToDelete && !request.withdrawal && (request.state === 'succeeded' || request.state === 'failed');
}
