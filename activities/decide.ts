import { toDecision, withStatus, type Decision } from '../core/decision.js';
import type { StepKind } from '../core/steps/step.js';
import { retryOnConflict } from '../store/documents.js';
import { assess } from './assess.js';
import type { Job } from './context.js';

/** Works out the next step, and writes down what the node waits for. */
export function decide(job: Job, completed?: StepKind): Promise<Decision> {
  return retryOnConflict(async () => {
    const { situation, step, save } = await assess(job);
    const { ledger } = await save(withStatus(situation.ledger, step, completed, situation.now));
    return toDecision(ledger, step, Date.now());
  });
}
