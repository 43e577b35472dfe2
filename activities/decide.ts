import { toDecision, withStatus, type Decision } from '../core/decision.js';
import { requestFor } from '../core/limits/breaker-state.js';
import type { StepKind } from '../core/steps/step.js';
import { retryOnConflict } from '../platform/store/documents.js';
import { assess, type Assessment } from './plan-step.js';
import type { Job } from './context.js';

/** Works out the next step, and writes down what the node waits for. */
export function decide(job: Job, completed?: StepKind): Promise<Decision> {
  return retryOnConflict(async () => {
    const { situation, step, save, handOver } = await withPermitAsked(job, await assess(job), completed);
    const ledger = withStatus(situation.ledger, step, completed, situation.now);
    // This status would not last until anyone read it, and the cordon should not wait for the write.
    const hurried = step.kind === 'quarantine' && situation.ledger.urgent && situation.ledger.status;
    if (!hurried) await save(ledger);
    if (step.kind === 'quarantine') handOver();
    return toDecision(ledger, step, Date.now());
  });
}

/** The breaker's answer is part of the decision. Only if there is none does asking become a step of its own. */
async function withPermitAsked(job: Job, assessment: Assessment, completed?: StepKind): Promise<Assessment> {
  const { situation, step, save, handOver } = assessment;
  if (step.kind !== 'askPermit' || situation.ledger.problem || completed === 'askPermit') return assessment;
  const { ledger } = await save(withStatus(situation.ledger, step, completed, situation.now));
  const request = requestFor(ledger, step.gate);
  const breaker = request && (await job.breaker.askInHaste(request).catch(() => undefined));
  handOver(breaker ? { breaker } : await job.store.fleet.seenBy(job.node));
  return assess(job);
}
