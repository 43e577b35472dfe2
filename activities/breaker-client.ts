import { setTimeout as sleep } from 'node:timers/promises';
import type { BreakerHandle } from '../contract/breaker-handle.js';
import { isWaiting, sameRequest, type Books, type PermitRequest } from '../core/limits/breaker-state.js';
import type { Facts } from '../core/situation.js';
import { batched } from '../platform/batched.js';
import { failureLog } from '../platform/repeat.js';
import type { Store } from '../platform/store/store.js';

/** An update costs about as much as starting a workflow, so in a burst it pays to wait for many requests. */
const BATCHING = { maxSize: 500, gatherMs: 300 };
const NUDGE_DELAY_MS = 200;
/** About the time from a permit to its cordon. */
const MAKE_WAY_MS = 25;

/** This worker's line to the breaker. One call is under way at a time, and what comes up meanwhile shares the next. */
export class BreakerLine {
  private readonly report = failureLog('breaker review');
  private readonly returners = new Set<string>();
  private readonly askers = new Set<(books: Books) => void>();
  readonly ask = batched((requests: PermitRequest[]) => this.handle.ask(requests), BATCHING);
  private nudging?: NodeJS.Timeout;
  private cordonUnderWay?: Promise<void>;

  constructor(
    readonly handle: BreakerHandle,
    private readonly store: Store,
  ) {
    store.fleet.onBooksSaved = (books) => this.askers.forEach((asker) => asker(books));
  }

  /**
   * Returns once the answer is in the books. If the breaker runs in this process and grants the permit, that is before
   * its reply has come back through Temporal, and what the books say of the node is returned.
   */
  askInHaste(request: PermitRequest): Promise<Facts['breaker'] | undefined> {
    return new Promise((resolve, reject) => {
      const asker = ({ trip, tickets: all }: Books): void => {
        const tickets = all.filter(({ node }) => node === request.node);
        if (!tickets.some((ticket) => sameRequest(ticket, request) && !isWaiting(ticket))) return;
        if (request.gate === 'quarantine') this.makeWay();
        resolve({ trip, tickets });
      };
      this.askers.add(asker);
      void this.ask(request)
        .then(() => resolve(undefined), reject)
        .finally(() => this.askers.delete(asker));
    });
  }

  /** The breaker's reply is work for Temporal, and would compete with a cordon that does not wait for it. */
  async letCordonPass(): Promise<void> {
    await this.cordonUnderWay;
  }

  /**
   * Says that room may have come free, and which node has given permits back, if one has.
   * The breaker also looks on a timer, so a nudge may be lost.
   */
  nudge(node?: string): void {
    if (node) this.returners.add(node);
    this.nudging ??= setTimeout(() => void this.review().catch(this.report), NUDGE_DELAY_MS).unref();
  }

  private makeWay(): void {
    this.cordonUnderWay ??= sleep(MAKE_WAY_MS).then(() => (this.cordonUnderWay = undefined));
  }

  private async review(): Promise<void> {
    const nodes = [...this.returners];
    this.returners.clear();
    this.nudging = undefined;
    if (nodes.length > 0 || (await this.store.fleet.awaitsChange())) await this.handle.review(nodes);
  }
}
