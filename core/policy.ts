import type { HealthEvent } from './event.js';
import type { IncidentRule } from './incidents/incident.js';
import type { Node, StatusCheck, Taint } from './kubernetes.js';
import type { Cloud } from './maintenance/cloud-notices.js';
import type { Pattern } from './patterns/pattern.js';
import type { RecordSettings } from './report/settings.js';
import type { Severity } from './sources/severity.js';
import type { ValidationSettings } from './validation.js';

/**
 * The settings that decisions read, as `config/` compiles them. docs/configuration.md describes each.
 * Durations are milliseconds. Selectors are Kubernetes label selectors, and '' selects everything.
 */
export interface Policy {
  dryRun: boolean;
  enforceSelector: string;
  quarantine: {
    labelPrefix: string;
    skipNodeLabels: Label[];
    serialEntityTypes: string[];
    /** The enabled ones, followed by one for each entry of `conditions`. */
    ruleSets: RuleSet[];
  };
  overrides: Override[];
  /** The config's own, followed by those of its packs. */
  patterns: Pattern[];
  incidents: IncidentRule[];
  conditions: ConditionPolicy[];
  breaker: BreakerSettings;
  budgets: Budget[];
  maintenanceWindows: MaintenanceWindow[];
  cloudNotices: { cloud: Cloud; action: string; selector: string }[];
  lifecycleConditions: boolean;
  drain: DrainSettings;
  remediation: {
    enabled: boolean;
    actions: Record<string, Action>;
    ladders: Ladders;
    pools: { selector: string; ladders: Ladders }[];
    attemptWindow: number;
    /** The wait after a failed attempt. */
    backoff: number;
    /** How long a replaced node keeps its disrupt permit. */
    replacementCooldown: number;
    collectLogs?: Task;
  };
  recovery: {
    grace: number;
    bootGrace: number;
    timeout: number;
    settle: number;
    requireGpus: boolean;
    verify?: Task;
    verifyOn: Occasion[];
    verifyGpuReset: boolean;
    probation?: { within: number; settle: number };
    repeatOffender?: { episodes: number; within: number };
  };
  records: RecordSettings;
  validation: ValidationSettings;
  karpenter: { repairTolerations: RepairToleration[] };
}

/** The ways back into service that can call for a verification. */
export const OCCASIONS = ['repair', 'self-clear', 'unhold'] as const;
export type Occasion = (typeof OCCASIONS)[number];

/** The names of actions, by recommended action or custom action name. */
export type Ladders = Record<string, string[]>;

export interface Label {
  key: string;
  value: string;
}

export interface RuleSet {
  name: string;
  priority: number;
  for: number;
  clearedBy: 'monitor' | 'repair';
  cordon: boolean;
  taint?: Taint;
  label?: Label;
  /** Without a Node, a result that depends on one is `unknown`. */
  evaluate(event: HealthEvent, node: Node | undefined): Verdict;
}

export interface Override extends Severity, Pick<RuleSet, 'name' | 'evaluate'> {
  readsNode: boolean;
}

export interface Verdict {
  result: 'match' | 'no-match' | 'unknown';
  why: string;
}

export interface ConditionPolicy {
  type: string;
  status: 'True' | 'False' | 'Unknown';
  for: number;
  /** With `repair`, a healthy status ends a fault that has lasted its `for` only after a repair. */
  clearedBy: 'monitor' | 'repair';
  /** The name of a ladder or of an action. */
  action: string;
}

/** How long Karpenter's own node repair bears a condition. */
export type RepairToleration = Pick<ConditionPolicy, 'type' | 'status' | 'for'>;

export interface BreakerSettings {
  enabled: boolean;
  percentage: number;
  maxNodes: number;
  duration: number;
  nodeSelector: string;
  longWindow: { enabled: boolean; percentage: number; minNodes: number; duration: number };
}

/** A number of nodes, or a share of the group that is rounded up. */
export type Limit = { count: number } | { percent: number };

export interface Budget {
  name: string;
  selector: string;
  topologyKey?: string;
  maxQuarantined?: Limit;
  maxDisrupting?: Limit;
  /** Counts the values of `topologyKey`, and not nodes. */
  maxGroupsDisrupting?: Limit;
  maxUnhealthy?: Limit;
}

export interface MaintenanceWindow {
  selector: string;
  /** The days on which it opens; 0 is Sunday. */
  days: number[];
  /** Minutes after local midnight. An end at or before the start is on the next day. */
  start: number;
  end: number;
  timeZone: string;
}

export type DrainMode = 'Immediate' | 'AllowCompletion' | 'DeleteAfterTimeout';

export interface DrainPolicy {
  /** A glob. */
  namespace: string;
  podSelector: string;
  /** Empty for any owner. */
  ownerKinds: string[];
  /** Empty for any workload, or none. */
  workloadKinds: string[];
  mode: DrainMode;
  timeout?: number;
  /** Whether a pod that has lost its GPU or its node is still waited for. */
  waitIfLost: boolean;
}

/** Pods of one namespace that agree in all of these labels, or annotations, are one workload. */
export interface WorkloadRule {
  kind: string;
  keys: string[];
}

export interface DrainSettings {
  enabled: boolean;
  policies: DrainPolicy[];
  /** They come before the built-in ones. */
  workloads: WorkloadRule[];
  timeout?: number;
  /** Globs. */
  systemNamespaces: string[];
  lifelines: Lifeline[];
  /** Whether a pod with an `emptyDir` volume may be removed, or is waited for. */
  emptyDir: 'evict' | 'wait';
  /** How long volumes get to detach once their pods have gone. */
  volumeTimeout: number;
  notice?: { period: number; webhook?: Endpoint };
  external?: { nodeSelector: string; task: Task };
}

/** Pods without which nobody could release a node. */
export interface Lifeline {
  name: string;
  namespace: string;
  podSelector: string;
  minAvailable: number;
}

/** Where the secret is, never the secret: tasks are stored in the ledger. */
export interface Endpoint {
  url: string;
  secretFile?: string;
  secretEnv?: string;
}

export type Manifest = { apiVersion: string; kind: string; [field: string]: unknown };

/** One of NVSentinel's templates, and those of its inputs that are settings. */
export interface GoTemplate {
  text: string;
  inputs: Record<string, string | string[]>;
}

export interface ProviderSettings {
  resource: { template: Manifest; goTemplate?: GoTemplate; success: StatusCheck[]; failure: StatusCheck[] };
  karpenter: { force: boolean };
  template: { templateRef: { apiVersion: string; kind: string; name: string; namespace?: string } };
  job: { template: Manifest };
  webhook: Endpoint;
  /** Only for verification. It takes its settings from `validation`. */
  validator: object;
}

export type ProviderName = keyof ProviderSettings;

/** Work that a provider does for us. */
export type Task<P extends ProviderName = ProviderName> = {
  [Name in P]: {
    provider: Name;
    timeout: number;
    impactedEntityScope?: string;
    needsPermit?: boolean;
  } & ProviderSettings[Name];
}[P];

/** From weakest to strongest. A `gpu-reset` drains only its GPUs, and a `reboot` changes the boot ID. */
export const EFFECTS = ['gpu-reset', 'other', 'reboot', 'replace'] as const;
export type Effect = (typeof EFFECTS)[number];

export type Action = Task & { effect: Effect };
