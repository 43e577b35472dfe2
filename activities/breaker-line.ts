import type { BreakerHandle } from '../contract/breaker-handle.js';
import type { Answer } from '../contract/breaker.js';
import type { PermitRequest } from '../core/limits/books.js';
import type { Store } from '../store/store.js';
import { failureLog } from '../telemetry/repeat.js';

const MAX_BATCH = 500;
const NUDGE_DELAY_MS = 200;

/** This worker's line to the breaker. One call is under way at a time, and what comes up meanwhile shares the next. */
export class BreakerLine {
  private readonly report = failureLog('breaker review');
  private readonly returners = new Set<string>();
  private gathering?: { requests: PermitRequest[]; answers: Promise<Answer[]> };
  private lastCall: Promise<unknown> = Promise.resolve();
  private nudging?: NodeJS.Timeout;

  constructor(
    readonly handle: BreakerHandle,
    private readonly store: Store,
  ) {}

  async ask(request: PermitRequest): Promise<Answer | undefined> {
    if (!this.gathering || this.gathering.requests.length >= MAX_BATCH) {
      const requests: PermitRequest[] = [];
      const answers = this.lastCall.then(() => {
        if (this.gathering?.requests === requests) this.gathering = undefined;
        return this.handle.ask(requests);
      });
      this.lastCall = answers.catch(() => undefined);
      this.gathering = { requests, answers };
    }
    const index = this.gathering.requests.push(request) - 1;
    return (await this.gathering.answers)[index];
  }

  /**
   * Says that room may have come free, and which node has given permits back, if one has.
   * The breaker also looks on a timer, so a nudge may be lost.
   */
  nudge(node?: string): void {
    if (node) this.returners.add(node);
    this.nudging ??= setTimeout(() => void this.review().catch(this.report), NUDGE_DELAY_MS).unref();
  }

  private async review(): Promise<void> {
    const nodes = [...this.returners];
    this.returners.clear();
    this.nudging = undefined;
    if (nodes.length > 0 || (await this.store.fleet.awaitsChange())) await this.handle.review(nodes);
  }
}
