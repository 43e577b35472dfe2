import type { Node } from '../../core/kubernetes.js';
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

/** How a provider turns a request down. Nothing has happened to the machine. */
export interface Declined extends Observation {
  state: 'refused' | 'unfit' | 'busy';
  why: string;
}

/** A way to get work done on a node. Each method may be called any number of times, by any worker. */
export interface Provider<Name extends ProviderName = ProviderName> {
  /** Asks for the work under `request.name`. Asking again must not start it again. */
  send(request: RequestFor<Name>, tools: Tools): Promise<Declined | undefined>;
  /** Throws if it cannot tell. While something that it withdraws can still act, that is `running` or `not-begun`. */
  observe(request: RequestFor<Name>, tools: Tools): Promise<Observation>;
  /** Asks for the work to stop, or for what is left of it to go. */
  withdraw(request: RequestFor<Name>, tools: Tools): Promise<void>;
  /** Has the API server check what `send` would create, and throws what it objects to. A decline is about this node alone. */
  rehearse?(request: RequestFor<Name>, tools: Tools): Promise<Declined | void>;
  /** Where the object `request.name` lives, if it alone tells how begun work goes. It is then watched. */
  homeOf?(request: RequestFor<Name>, tools: Tools): Promise<Collection>;
  /** Whether withdrawing the request makes its controller uncordon the node. */
  uncordonsOnWithdrawal?(request: RequestFor<Name>, node: Node): boolean;
}

/** The work gave no result. That is not a failure: it is shown to a person, and tried again slowly. */
export class Inconclusive extends Error {
  override readonly name = 'Inconclusive';
}
