import * as commands from '../core/commands.js';
import { requestFor, sameRequest, type Gate } from '../core/limits/breaker-state.js';
import { MAX_TICKETS_PER_GATE } from '../core/limits/queue.js';
import { messageOf } from '../core/text.js';
import { retryOnConflict } from '../platform/store/documents.js';
import { assess } from './plan-step.js';
import type { Job } from './context.js';

/** The answer is for readers of the history. The permit itself is in the breaker's books. */
export async function askPermit(job: Job, gate: Gate): Promise<string> {
  const request = await retryOnConflict(async () => {
    const { situation, step, save } = await assess(job);
    const wanted = step.kind === 'askPermit' && step.gate === gate;
    return wanted ? requestFor((await save(situation.ledger)).ledger, gate) : undefined;
  });
  if (!request) return 'no longer wanted';
  const answer = await job.breaker.ask(request).catch((cause: unknown) => {
    throw new Error(`the breaker gave no answer: ${messageOf(rootOf(cause))}`, { cause });
  });
  if (answer?.granted) return 'granted';
  if (answer?.why) return `refused: ${answer.why}`;
  // The breaker ignores a request that a later one has overtaken.
  const { ledger } = await job.store.ledgers.read(job.node);
  if (!sameRequest(request, requestFor(ledger, gate))) return 'no longer wanted';
  throw new Error(`the breaker gave no place in line; it keeps at most ${MAX_TICKETS_PER_GATE} nodes at a gate`);
}

export function givePermitsBack(job: Job): Promise<void> {
  return retryOnConflict(async () => {
    const { situation, step, save } = await assess(job);
    if (step.kind !== 'givePermitsBack') return;
    await save(commands.givePermitsBack(situation.ledger, step.gates));
    job.breaker.nudge(job.node);
  });
}

/** Temporal wraps the error that says what happened in several that do not. */
function rootOf(error: unknown): unknown {
  return error instanceof Error && error.cause ? rootOf(error.cause) : error;
}
