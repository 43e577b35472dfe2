import type { BreakerHandle } from '../contract/breaker-handle.js';
import type { PermitRequest } from '../core/limits/breaker-state.js';
import { batched } from '../platform/batched.js';
import type { Store } from '../platform/store/store.js';
import { failureLog } from '../platform/telemetry/failure-log.js';

const MOST_REQUESTS_PER_UPDATE = 500;
const NUDGE_DELAY_MS = 200;

/** This worker's calls to the breaker. One is under way at a time, and what comes up meanwhile shares the next. */
export class BreakerClient {
  private readonly report = failureLog('breaker review');
  private readonly returners = new Set<string>();
  readonly ask = batched((requests: PermitRequest[]) => this.handle.ask(requests), MOST_REQUESTS_PER_UPDATE);
  private nudging?: NodeJS.Timeout;

  constructor(
    readonly handle: BreakerHandle,
    private readonly store: Store,
  ) {}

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
