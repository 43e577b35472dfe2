import type { DrainScope } from '../drain/progress.js';
import type { Gate } from '../limits/gates.js';
import type { NodePatch } from '../marks/patch.js';
import type { Outcome } from '../phases.js';
import type { Ending } from '../reasons/endings.js';
import type { Explanation, WaitReason } from '../reasons/waits.js';
import type { ProviderRequest, RequestPlan, RequestState } from '../repair/request.js';

type Work =
  | { kind: 'askPermit'; gate: Gate }
  | { kind: 'givePermitsBack'; gates: Gate[] }
  /** A `rehearsal` changes nothing, and tells whether admission control lets the patch through. */
  | { kind: 'quarantine'; patch: NodePatch; rehearsal?: true }
  | { kind: 'drain'; scope: DrainScope }
  /** With a scope, the pods are checked once more just before the request. */
  | { kind: 'order'; plan: RequestPlan; scope?: DrainScope }
  | { kind: 'follow'; request: ProviderRequest }
  | { kind: 'withdraw'; request: ProviderRequest; verdict: RequestState; ending?: Ending }
  | { kind: 'release'; patch: NodePatch }
  /** A parked node has nothing under way, and keeps no permit that another node could use. */
  | { kind: 'wait'; parked: boolean }
  | { kind: 'close'; outcome: Outcome }
  | { kind: 'finish' };

/** One thing to do next. Without a reason the last one stands. At `until` the node is due another look. */
export type Step = Work & { reason?: WaitReason; until?: number };

export type ExplainedStep = Step & { explanation?: Explanation };

export type StepKind = Step['kind'];

export function wait(reason: WaitReason, until?: number): Step {
  return { kind: 'wait', parked: false, reason, until };
}

export function park(reason: WaitReason, until?: number): Step {
  return { kind: 'wait', parked: true, reason, until };
}

export function send(plan: RequestPlan, scope?: DrainScope): Step {
  return { kind: 'order', plan, scope, reason: { code: 'requesting', purpose: plan.purpose, action: plan.action } };
}
