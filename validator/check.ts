import type { ClusterRole, ValidationSettings } from '../core/validation.js';
import type { Kube } from '../platform/kube/api.js';
import type { Cluster } from './cluster.js';
import type { Finding } from './finding.js';

/** What to validate, and with what. */
export interface Request {
  kube: Kube;
  settings: ValidationSettings;
  /** Lazaret's own. */
  namespace: string;
  signal: AbortSignal;
  /** Limits the run to the per-node checks of this node, even if it is out of service. */
  node?: string;
  /** Adds the per-node checks to either role, and the nodes that Lazaret has quarantined to those checks. */
  forEvents?: boolean;
  /** Names a task that may be tried again. Each try removes at once what a killed one left. */
  task?: string;
}

export interface Run extends Request {
  cluster: Cluster;
}

export interface Check {
  /** Both, if not given. */
  role?: ClusterRole;
  /** Whether the cluster is not ready if it fails or is unknown. */
  critical: boolean | ((settings: ValidationSettings) => boolean);
  /** Whether its findings name the nodes that pass and fail. */
  perNode?: true;
  /** An error makes the result unknown. */
  inspect(run: Run): Promise<Finding | Finding[]>;
}
