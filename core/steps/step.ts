import type { DrainScope } from '../drain/progress.js';
import type { Gate } from '../limits/gates.js';
import type { NodePatch } from '../marks/patch.js';
import type { ProviderRequest, RequestPlan, RequestState } from '../repair/request.js';
import type { Explanation, Outcome } from '../status.js';

type Work =
  | { kind: 'askPermit'; gate: Gate }
  | { kind: 'givePermitsBack'; gates: Gate[] }
  | { kind: 'quarantine'; patch: NodePatch }
  | { kind: 'drain'; scope: DrainScope }
  /** With a scope, the pods are checked once more just before the request. */
  | { kind: 'order'; plan: RequestPlan; scope?: DrainScope }
  | { kind: 'follow'; request: ProviderRequest }
  | { kind: 'withdraw'; request: ProviderRequest; verdict: RequestState; why?: string }
  | { kind: 'release'; patch: NodePatch }
  /** A parked node has nothing under way, and keeps no permit that another node could use. */
  | { kind: 'wait'; parked: boolean; brief?: true }
  | { kind: 'close'; outcome: Outcome }
  | { kind: 'finish' };

/** One thing to do next. Without an explanation the last one stands. At `until` the node is due another look. */
export type Step = Work & { explanation?: Explanation; until?: number };

export type StepKind = Step['kind'];

export function wait(explanation: Explanation, until?: number): Step {
  return { kind: 'wait', parked: false, explanation, until };
}

export function park(explanation: Explanation, until?: number): Step {
  return { kind: 'wait', parked: true, explanation, until };
}
