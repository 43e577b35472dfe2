import { toDecision, withStatus, type Decision } from '../core/decision.js';
import { nameLeadingFault } from '../core/faults/describe.js';
import type { StepKind } from '../core/steps/step.js';
import { retryOnConflict } from '../platform/store/documents.js';
import type { NodeContext } from './context.js';
import { shareSymptoms } from './incidents.js';
import { planStep } from './plan-step.js';

/** Works out the next step, and writes down what the node waits for. */
export function decide(ctx: NodeContext, completed?: StepKind): Promise<Decision> {
  return retryOnConflict(async () => {
    const { before, situation, step, save } = await planStep(ctx);
    const { ledger } = await save(withStatus(situation.ledger, step, completed, situation.now));
    await shareSymptoms(ctx, before, ledger);
    const fault = ctx.hasFaultAttribute?.() ? nameLeadingFault(situation.findings) : undefined;
    return { ...toDecision(ledger, step, Date.now()), fault };
  });
}
