import type { Resource } from '../../core/kubernetes.js';
import type { Observation } from '../../core/repair/lifecycle.js';
import type { KubeError } from '../../platform/kube/errors.js';
import type { Declined, RequestFor, Tools } from './provider.js';

/** What we know of the controller behind a kind of resource, beyond the checks in the config. */
export interface KnownController {
  /** `checked` is what those checks make of the object. */
  read(
    found: Resource,
    checked: Observation,
    request: RequestFor<'resource'>,
    tools: Tools,
  ): Promise<Observation> | Observation;
  /** What is still going on once the object has gone. */
  afterDeletion?(request: RequestFor<'resource'>, tools: Tools): Promise<Observation | undefined>;
  /** The meaning of a refusal to create the object. `exists` if it is there from an earlier try. */
  readRefusal?(error: KubeError, request: RequestFor<'resource'>): Declined | 'exists' | undefined;
  /** Whether a refusal says that it is set to leave this one node alone. */
  excludesNode?(error: KubeError): boolean;
  uncordonsOnWithdrawal?: boolean;
}
