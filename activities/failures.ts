import { ApplicationFailure } from '@temporalio/activity';
import { withProblem } from '../core/decision.js';
import { clip, messageOf } from '../core/text.js';
import { KubeError } from '../kube/errors.js';
import { log } from '../telemetry/log.js';
import { metrics } from '../telemetry/metrics.js';
import type { Job } from './context.js';
import { WebhookError } from './webhook-call.js';

const SLOW_RETRY = '1m';

/** Whether only a person can end this error. */
export function isLasting(error: unknown): error is Error {
  return (error instanceof KubeError || error instanceof WebhookError) && error.lasting;
}

/** Shows a failure in the node's status, and returns it as Temporal should see it. No failure is final. */
export async function reportFailure({ store, node }: Job, step: string, error: unknown): Promise<ApplicationFailure> {
  const message = clip(messageOf(error), 600);
  const lasting = isLasting(error);
  log.warn({ node, step, lasting }, message);
  metrics.stepFailures.inc({ step });
  try {
    const { problem } = (await store.ledgers.read(node)).ledger;
    // The workflow shows the new phase. It cannot while `decide` is what fails.
    const news = step !== 'decide' && lasting !== (problem?.lasting ?? false);
    const wake = news ? ({ signal: 'wake', summary: `${step} is failing` } as const) : undefined;
    await store.ledgers.update(node, (ledger) => withProblem(ledger, step, message, lasting, Date.now()), {
      wake,
      repeatable: true,
    });
  } catch {
    // MongoDB may be the very thing that is down. Temporal still shows the failure.
  }
  const type = error instanceof Error ? error.name : undefined;
  return ApplicationFailure.create({ message, type, ...(lasting && { nextRetryDelay: SLOW_RETRY }) });
}
