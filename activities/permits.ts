import * as commands from '../core/commands.js';
import { permitRequestFor, samePermit } from '../core/limits/breaker-state.js';
import type { Gate } from '../core/limits/gates.js';
import { MAX_PERMITS_PER_GATE } from '../core/limits/queue.js';
import { messageOf } from '../core/text.js';
import { retryOnConflict } from '../platform/store/documents.js';
import type { NodeContext } from './context.js';
import { planStep } from './plan-step.js';

/** The answer is for readers of the history. The permit itself is in the breaker's state. */
export async function askPermit(ctx: NodeContext, gate: Gate | undefined): Promise<string> {
  const request = await retryOnConflict(async () => {
    const { situation, step, save } = await planStep(ctx);
    const wanted = step.kind === 'askPermit' && step.gate === gate;
    return wanted ? permitRequestFor((await save(situation.ledger)).ledger, step.gate) : undefined;
  });
  if (!request) return 'no longer wanted';
  const answer = await ctx.breaker.ask(request).catch((cause: unknown) => {
    throw new Error(`the breaker gave no answer: ${messageOf(rootOf(cause))}`, { cause });
  });
  if (answer?.granted) return 'granted';
  if (answer?.why) return `refused: ${answer.why}`;
  // The breaker ignores a request that a later one has overtaken.
  const { ledger } = await ctx.store.ledgers.read(ctx.node);
  if (!samePermit(request, permitRequestFor(ledger, request.gate))) return 'no longer wanted';
  throw new Error(`the breaker gave no place in its queue; it keeps at most ${MAX_PERMITS_PER_GATE} nodes at a gate`);
}

export function givePermitsBack(ctx: NodeContext): Promise<void> {
  return retryOnConflict(async () => {
    const { situation, step, save } = await planStep(ctx);
    if (step.kind !== 'givePermitsBack') return;
    await save(commands.givePermitsBack(situation.ledger, step.gates));
    ctx.breaker.nudge(ctx.node);
  });
}

/** Temporal wraps the error that says what happened in several that do not. */
function rootOf(error: unknown): unknown {
  return error instanceof Error && error.cause ? rootOf(error.cause) : error;
}
