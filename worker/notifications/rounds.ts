import { failureLog } from '../../platform/telemetry/failure-log.js';
import { WebhookError } from '../../platform/webhook.js';

const FIRST_PAUSE_MS = 500;
export const LONGEST_PAUSE_MS = 30_000;

/** One round of work at a time for each webhook, and none waits for another's. A failure brings a growing pause. */
export class Rounds {
  readonly report = failureLog('notifications');
  private readonly running = new Map<string, Promise<void>>();
  private readonly rests = new Map<string, { pause?: number; until: number }>();

  isFree(webhook: string): boolean {
    return !this.running.has(webhook) && Date.now() >= (this.rests.get(webhook)?.until ?? 0);
  }

  /** The round may return how long to rest before the next. */
  start(webhook: string, signal: AbortSignal, round: () => Promise<number | void>): void {
    if (!this.isFree(webhook)) return;
    const ended = round().then(
      (rest) => void this.rests.set(webhook, { until: Date.now() + (rest ?? 0) }),
      (error: unknown) => void (signal.aborted || this.backOff(webhook, error)),
    );
    this.running.set(
      webhook,
      ended.finally(() => this.running.delete(webhook)),
    );
  }

  async idle(): Promise<void> {
    await Promise.all(this.running.values());
  }

  private backOff(webhook: string, error: unknown): void {
    this.report(error);
    const pause = Math.min(2 * (this.rests.get(webhook)?.pause ?? FIRST_PAUSE_MS / 2), LONGEST_PAUSE_MS);
    const asked = error instanceof WebhookError ? error.retryAfter : 0;
    this.rests.set(webhook, { pause, until: Date.now() + Math.max(pause, asked) });
  }
}
