import * as commands from '../core/commands.js';
import { requestFor, type Gate } from '../core/limits/books.js';
import { retryOnConflict } from '../store/documents.js';
import { assess } from './assess.js';
import type { Job } from './context.js';

/** The answer is for readers of the history. The permit itself is in the breaker's books. */
export async function askPermit(job: Job, gate: Gate): Promise<string> {
  const request = requestFor((await job.store.ledgers.read(job.node)).ledger, gate);
  const answer = request && (await job.breaker.ask(request));
  return answer?.granted ? 'granted' : `refused: ${answer?.why ?? 'the episode has moved on'}`;
}

export function givePermitsBack(job: Job): Promise<void> {
  return retryOnConflict(async () => {
    const { situation, step, save } = await assess(job);
    if (step.kind !== 'givePermitsBack') return;
    await save(commands.givePermitsBack(situation.ledger, step.gates));
    job.breaker.nudge();
  });
}
