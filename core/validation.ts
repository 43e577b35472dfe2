import type { StringMap } from './kubernetes.js';

export const ROLES = ['compute-plane', 'control-plane'] as const;
export type ClusterRole = (typeof ROLES)[number];

/** In the order of the report. The names are NVCF's wherever it has the check. */
export const CHECK_NAMES = [
  'control_plane',
  'worker_nodes_all_ready',
  'webhooks',
  'network_policies_supported',
  'endpoint_reachability',
  'configurable_netpol',
  'netpol_enforcement',
  'gpu_resources',
  'gpu_allocatable',
  'gpu_operator',
  'smb_csi',
  'default_storage_class',
  'gateway_api_crds',
  'envoy_gateway',
  'gateway_routes',
  'external_lb',
  'node_to_node',
  'tier1_deployments',
  'tier2_statefulsets',
] as const;
export type CheckName = (typeof CHECK_NAMES)[number];

/** The settings of `lazaret validate`, as `config/` compiles them. docs/validate.md describes each. */
export interface ValidationSettings {
  role: ClusterRole;
  skip: CheckName[];
  installed: boolean;
  namespaces: string[];
  /** Globs. */
  quorumComponents: string[];
  highAvailability: 'none' | 'preferred' | 'enforced';
  gpuOperatorNamespace: string;
  gateways: {
    /** Each is `namespace/name`. */
    names: string[];
    /** The values are globs. */
    routeLabels: StringMap;
    envoyNamespace: string;
    /** Each is `plural` or `version/plural`. */
    requiredKinds: string[];
    optionalKinds: string[];
  };
  endpoints: ReachableEndpoint[];
  networkPolicies: { pairs: PolicyPair[]; enforcement: { enabled: boolean; critical: boolean } };
  probe: ProbeSettings;
  summary: { name: string; namespace?: string };
  events: { action: string; confirmAfter: number };
}

export interface ReachableEndpoint {
  name: string;
  protocol: 'https' | 'tcp' | 'tcp+tls';
  host: string;
  port: number;
  timeout: number;
  critical: boolean;
}

/** Pods with these labels in this namespace. */
export interface PodGroup {
  namespace: string;
  podSelector: StringMap;
}

export interface PolicyPair {
  name: string;
  a: PodGroup;
  b: PodGroup;
  port: number;
  protocol: 'TCP' | 'UDP' | 'SCTP';
  critical: boolean;
}

export interface Toleration {
  key?: string;
  operator: 'Equal' | 'Exists';
  value?: string;
  effect?: string;
}

export interface ProbeSettings {
  namespace?: string;
  image: string;
  pullSecrets: string[];
  tolerations: Toleration[];
  port: number;
  timeout: number;
  dialTimeout: number;
}
