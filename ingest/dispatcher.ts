import type { IncomingEvent } from '../core/event.js';
import type { Policy } from '../core/policy.js';
import { foldPending } from '../store/fold-pending.js';
import type { Store } from '../store/store.js';
import { metrics } from '../telemetry/metrics.js';
import { failureLog } from '../telemetry/repeat.js';
import { KeyedQueue } from './keyed-queue.js';
import type { Signaller } from './signaller.js';

const CONCURRENCY = 8;
const MAX_WAITING_NODES = 200_000;
const ABANDONED_AFTER_MS = 1000;

/** The way in for every source of events: journal, then ledger, then signal. */
export class Dispatcher {
  private readonly folds: KeyedQueue<undefined>;

  constructor(
    private readonly store: Store,
    private readonly signaller: Signaller,
    private readonly policy: () => Policy,
  ) {
    this.folds = new KeyedQueue(CONCURRENCY, (node) => this.foldTurn(node), failureLog('fold'));
  }

  get overloaded(): boolean {
    return this.folds.size >= MAX_WAITING_NODES;
  }

  /** Once this returns, the events take effect whatever crashes. It returns how many of them were new. */
  async accept(events: IncomingEvent[], idempotencyKey?: string): Promise<number> {
    const stored = await this.store.journal.append(events, idempotencyKey);
    metrics.events.inc({ result: 'stored' }, stored);
    metrics.events.inc({ result: 'repeat' }, events.length - stored);
    for (const node of new Set(events.map((event) => event.nodeName))) this.folds.add(node, undefined);
    return stored;
  }

  /** Takes up what a crash, here or in another replica, has left unfolded. */
  async foldAbandoned(): Promise<void> {
    for (const { node, oldest } of await this.store.journal.backlog()) {
      if (Date.now() - oldest.getTime() >= ABANDONED_AFTER_MS && !this.folds.has(node)) this.folds.add(node, undefined);
    }
  }

  close(): Promise<void> {
    return this.folds.close();
  }

  private async foldTurn(node: string): Promise<void> {
    const more = await foldPending(this.store, node, this.policy(), (owed) => this.signaller.send(owed));
    if (more) this.folds.add(node, undefined);
  }
}
