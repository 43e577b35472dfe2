import type { Policy, ProviderName, Task } from '../../core/policy.js';
import type { Observation } from '../../core/repair/lifecycle.js';
import type { ProviderRequest } from '../../core/repair/request.js';
import type { Kube } from '../../platform/kube/api.js';
import type { Collection } from '../../platform/kube/paths.js';

export type RequestFor<Name extends ProviderName> = ProviderRequest & { task: Task<Name> };

export interface Tools {
  kube: Kube;
  signal: AbortSignal;
  policy: () => Policy;
}

/** A way to get work done on a node. Each method may be called any number of times, by any worker. */
export interface Provider<Name extends ProviderName = ProviderName> {
  /** Asks for the work under `request.name`. Asking again must not start it again. */
  send(request: RequestFor<Name>, tools: Tools): Promise<void>;
  observe(request: RequestFor<Name>, tools: Tools): Promise<Observation>;
  /** Asks for the work to stop. It counts as in flight until `observe` finds it finished or absent. */
  withdraw(request: RequestFor<Name>, tools: Tools): Promise<void>;
  /** Where the object `request.name` lives, if `observe` reads nothing else. It is then watched instead of polled. */
  homeOf?(request: RequestFor<Name>, tools: Tools): Promise<Collection>;
}

/** The request cannot be made for this node. Nothing has happened, and it is not tried again until a person says so. */
export class Refused extends Error {
  override readonly name = 'Refused';
}

/** The work gave no result. That is not a failure: it is shown to a person, and tried again slowly. */
export class Inconclusive extends Error {
  override readonly name = 'Inconclusive';
}
