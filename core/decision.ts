import { progressFor } from './drain/progress.js';
import type { Ledger } from './ledger.js';
import type { Gate } from './limits/gates.js';
import type { Outcome, Phase } from './phases.js';
import { wantsRepair } from './repair/take-up.js';
import { notePhase } from './report/notes.js';
import { noteStuckWork } from './steps/planned.js';
import type { ExplainedStep, Step, StepKind } from './steps/step.js';
import { digest } from './text.js';
import { detailsMarkdown, shownStatus } from './view.js';

const RECENT_MS = 60_000;

/** A step as the workflow gets it. It goes into workflow history, so it only ever gains fields. */
export interface Decision {
  kind: StepKind;
  /** While this stays the same, work that has begun goes on. */
  key: string;
  gate?: Gate;
  /** What is requested, followed or withdrawn. */
  subject?: string;
  /** The first pass of a drain, which often is the last. */
  firstPass?: true;
  /** How long until the node is due another look. */
  waitMs?: number;
  /** In histories of version 1: a wait during which no search attribute was set. */
  brief?: true;
  phase: Phase | 'healthy';
  since: number;
  /** The node's leading fault, if Temporal has a search attribute for it. */
  fault?: string;
  details: string;
  outcome?: Outcome;
}

/** Writes down what the node now waits for. `completed` is the step that has just succeeded. */
export function withStatus(ledger: Ledger, step: ExplainedStep, completed: StepKind | undefined, now: number): Ledger {
  const { status, problem } = ledger;
  const { explanation } = step;
  const stillFailing = problem?.step === step.kind && completed !== step.kind;
  const since = status && status.phase === explanation?.phase ? status.since : now;
  const isMarking = (step.kind === 'askPermit' && step.gate === 'quarantine') || step.kind === 'quarantine';
  const awaitsMarks = isMarking && explanation?.phase === 'pending' && ledger.episode?.quarantinedAt === undefined;
  return {
    ...notePhase(noteStuckWork(ledger, step), explanation?.phase, now),
    status: explanation ? { ...explanation, since } : status,
    problem: stillFailing ? problem : undefined,
    urgent: false,
    awaitsMarksSince: awaitsMarks ? (ledger.awaitsMarksSince ?? now) : undefined,
  };
}

/** In an outage a step and the next decision fail by turns. The clock runs from the first of them. */
export function withProblem(ledger: Ledger, step: string, message: string, lasting: boolean, now: number): Ledger {
  const since = ledger.problem?.since ?? now;
  return { ...ledger, urgent: false, problem: { step, message, lasting, since } };
}

export function toDecision(ledger: Ledger, step: Step, now: number): Decision {
  const status = shownStatus(ledger, now);
  const firstPass = step.kind === 'drain' && ledger.episode && !progressFor(ledger.episode, step.scope)?.report;
  return {
    kind: step.kind,
    key: `${step.kind} ${digest(JSON.stringify(essenceOf(step, ledger)), 8)}`,
    ...(step.kind === 'askPermit' && { gate: step.gate }),
    ...(step.kind === 'order' && { subject: step.plan.action }),
    ...('request' in step && { subject: step.request.action }),
    ...(firstPass && { firstPass: true }),
    ...(step.until !== undefined && { waitMs: Math.max(1, step.until - now) }),
    phase: status?.phase ?? 'healthy',
    since: status?.since ?? now,
    details: status ? detailsMarkdown(ledger, status) : '**healthy**',
    ...(step.kind === 'close' && { outcome: step.outcome }),
    ...(step.kind === 'finish' && { outcome: recentOutcome(ledger, now) }),
  };
}

/** A signal that was under way when an episode ended starts one more run. The Temporal UI shows that run's result. */
function recentOutcome({ lastEpisode, faults }: Ledger, now: number): Outcome | undefined {
  return lastEpisode && faults.length === 0 && now - lastEpisode.endedAt < RECENT_MS ? lastEpisode.outcome : undefined;
}

function essenceOf(step: Step, ledger: Ledger): unknown[] {
  switch (step.kind) {
    case 'askPermit':
      return [step.gate];
    case 'drain':
      return [step.scope, ledger.episode?.drainForcedAt];
    case 'order':
      return [step.plan.action];
    case 'follow':
      // The wait starts anew, with a look at whether the request has begun.
      return [step.request.name, wantsRepair(ledger)];
    case 'withdraw':
      return [step.request.name];
    default:
      return [];
  }
}
