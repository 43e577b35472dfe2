import { setTimeout as sleep } from 'node:timers/promises';
import type { BreakerHandle } from '../contract/breaker-handle.js';
import { isQueued, samePermit, type BreakerState, type PermitRequest } from '../core/limits/breaker-state.js';
import type { Snapshot } from '../core/situation.js';
import { batched } from '../platform/batched.js';
import type { Store } from '../platform/store/store.js';
import { failureLog } from '../platform/telemetry/failure-log.js';

/** An update costs about as much as starting a workflow, so in a burst it pays to wait for many requests. */
const BATCHING = { maxSize: 500, gatherMs: 300 };
const NUDGE_DELAY_MS = 200;
/** About the time from a permit to its cordon. */
const MAKE_WAY_MS = 25;

/** This worker's calls to the breaker. One is under way at a time, and what comes up meanwhile shares the next. */
export class BreakerClient {
  private readonly report = failureLog('breaker review');
  private readonly returners = new Set<string>();
  private readonly askers = new Set<(state: BreakerState) => void>();
  readonly ask = batched((requests: PermitRequest[]) => this.handle.ask(requests), BATCHING);
  private nudging?: NodeJS.Timeout;
  private cordonUnderWay?: Promise<void>;

  constructor(
    readonly handle: BreakerHandle,
    private readonly store: Store,
  ) {
    store.fleet.onStateSaved = (state) => this.askers.forEach((asker) => asker(state));
  }

  /**
   * Returns once the answer is stored. If the breaker runs in this process and grants the permit, that is before
   * its reply has come back through Temporal, and what its state says of the node is returned.
   */
  askInHaste(request: PermitRequest): Promise<Snapshot['breaker'] | undefined> {
    return new Promise((resolve, reject) => {
      const asker = ({ trip, permits: all }: BreakerState): void => {
        const permits = all.filter(({ node }) => node === request.node);
        if (!permits.some((permit) => samePermit(permit, request) && !isQueued(permit))) return;
        if (request.gate === 'quarantine') this.makeWay();
        resolve({ trip, permits });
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
