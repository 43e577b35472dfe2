import { toDecision, withStatus, type Decision } from '../core/decision.js';
import type { Ledger } from '../core/ledger.js';
import { requestFor } from '../core/limits/books.js';
import type { Outcome } from '../core/status.js';
import type { StepKind } from '../core/steps/step.js';
import { retryOnConflict } from '../store/documents.js';
import { assess, type Assessment } from './assess.js';
import type { Job } from './context.js';

const RECENT_MS = 60_000;

/** Works out the next step, and writes down what the node waits for. */
export function decide(job: Job, completed?: StepKind): Promise<Decision> {
  return retryOnConflict(async () => {
    let assessment = await assess(job);
    if (await askBreakerIfNeeded(job, assessment, completed)) {
      assessment.handOver(await job.store.fleet.seenBy(job.node));
      assessment = await assess(job);
    }
    const { situation, step, save, handOver } = assessment;
    const ledger = withStatus(situation.ledger, step, completed, situation.now);
    // Between the permit and the cordon there is nothing worth the time of a write.
    const hurried = step.kind === 'quarantine' && situation.ledger.urgent && situation.ledger.status;
    if (!hurried) await save(ledger);
    if (step.kind === 'quarantine') handOver();
    const decision = toDecision(ledger, step, Date.now());
    return step.kind === 'finish' ? { ...decision, outcome: recentOutcome(ledger, situation.now) } : decision;
  });
}

/** A signal that was under way when an episode ended starts one more run. The Temporal UI shows that run's result. */
function recentOutcome({ lastEpisode, faults }: Ledger, now: number): Outcome | undefined {
  return lastEpisode && faults.length === 0 && now - lastEpisode.endedAt < RECENT_MS ? lastEpisode.outcome : undefined;
}

/** The breaker's answer is part of the decision. Only if there is none does asking become a step of its own. */
async function askBreakerIfNeeded(job: Job, assessment: Assessment, completed?: StepKind): Promise<boolean> {
  const { situation, step, save } = assessment;
  if (step.kind !== 'askPermit' || situation.ledger.problem || completed === 'askPermit') return false;
  const { ledger } = await save(withStatus(situation.ledger, step, completed, situation.now));
  const request = requestFor(ledger, step.gate);
  if (request) await job.breaker.ask(request).catch(() => undefined);
  return true;
}
