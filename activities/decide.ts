import { toDecision, withStatus, type Decision } from '../core/decision.js';
import { permitRequestFor } from '../core/limits/breaker-state.js';
import type { StepKind } from '../core/steps/step.js';
import { retryOnConflict } from '../platform/store/documents.js';
import type { NodeContext } from './context.js';
import { planStep, type PlannedStep } from './plan-step.js';

/** Works out the next step, and writes down what the node waits for. */
export function decide(ctx: NodeContext, completed?: StepKind): Promise<Decision> {
  return retryOnConflict(async () => {
    const { situation, step, save, handOver } = await withPermitAsked(ctx, await planStep(ctx), completed);
    const ledger = withStatus(situation.ledger, step, completed, situation.now);
    // This status would not last until anyone read it, and the cordon should not wait for the write.
    const hurried = step.kind === 'quarantine' && situation.ledger.urgent && situation.ledger.status;
    if (!hurried) await save(ledger);
    if (step.kind === 'quarantine') handOver();
    return toDecision(ledger, step, Date.now());
  });
}

/** The breaker's answer is part of the decision. Only if there is none does asking become a step of its own. */
async function withPermitAsked(ctx: NodeContext, planned: PlannedStep, completed?: StepKind): Promise<PlannedStep> {
  const { situation, step, save, handOver } = planned;
  if (step.kind !== 'askPermit' || situation.ledger.problem || completed === 'askPermit') return planned;
  const { ledger } = await save(withStatus(situation.ledger, step, completed, situation.now));
  const request = permitRequestFor(ledger, step.gate);
  const breaker = request && (await ctx.breaker.askInHaste(request).catch(() => undefined));
  handOver(breaker ? { breaker } : await ctx.store.fleet.seenBy(ctx.node));
  return planStep(ctx);
}
