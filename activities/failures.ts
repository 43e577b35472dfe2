import { ApplicationFailure } from '@temporalio/activity';
import { withProblem } from '../core/decision.js';
import type { Ledger } from '../core/ledger.js';
import { clip, messageOf } from '../core/text.js';
import { KubeError } from '../platform/kube/errors.js';
import { log } from '../platform/telemetry/log.js';
import { metrics } from '../platform/telemetry/metrics.js';
import { WebhookError } from '../platform/webhook.js';
import type { NodeContext } from './context.js';
import { Inconclusive } from './providers/provider.js';

const SLOW_RETRY = '1m';
const LONGEST_BACKOFF_MS = 30_000;

/** Whether only a person can end this error. */
export function isLasting(error: unknown): error is Error {
  if (error instanceof Inconclusive) return true;
  return (error instanceof KubeError || error instanceof WebhookError) && error.lasting;
}

/** Shows a failure in the node's status, and returns it as Temporal should see it. No failure is final. */
export async function reportFailure(
  { store, node }: NodeContext,
  step: string,
  error: unknown,
): Promise<ApplicationFailure> {
  const message = clip(messageOf(error), 600);
  const lasting = isLasting(error);
  const { ledger } = (await store.ledgers.read(node).catch(() => undefined)) ?? {};
  log.warn({ node, episode: ledger?.episode?.number, step, lasting }, message);
  metrics.stepFailures.inc({ step });
  // MongoDB may be the very thing that is down. Temporal still shows the failure.
  if (ledger) {
    // The workflow shows the failure and the new phase. It cannot while `decide` is what fails.
    // A new problem always wakes it, since this may be the failure of a step that it no longer waits for.
    const isNew = !ledger.problem || (step !== 'decide' && lasting !== ledger.problem.lasting);
    const wake = isNew ? ({ signal: 'wake', summary: `${step} is failing` } as const) : undefined;
    const change = (stored: Ledger): Ledger =>
      isNew || stored.problem ? withProblem(stored, step, message, lasting, Date.now()) : stored;
    await store.ledgers.update(node, change, { wake, repeatable: true }).catch(() => undefined);
  }
  const type = error instanceof Error ? error.name : undefined;
  const nextRetryDelay = lasting ? SLOW_RETRY : pauseAskedBy(error, ledger);
  return ApplicationFailure.create({
    message,
    type,
    details: [{ lasting }],
    nextRetryDelay,
  });
}

/** A `Retry-After` replaces Temporal's back-off, so the pause has to grow here. */
function pauseAskedBy(error: unknown, ledger: Ledger | undefined): number | undefined {
  if (!(error instanceof KubeError) || !error.retryAfterMs) return undefined;
  const failingFor = ledger?.problem ? Date.now() - ledger.problem.since : 0;
  return Math.max(error.retryAfterMs, Math.min(failingFor, LONGEST_BACKOFF_MS));
}
