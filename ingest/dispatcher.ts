import type { HealthEvent, IncomingEvent } from '../core/event.js';
import type { Policy } from '../core/policy.js';
import { checkFormat } from '../platform/store/documents.js';
import { foldArrivals } from '../platform/store/fold-pending.js';
import type { JournalEntry } from '../platform/store/journal.js';
import type { Store } from '../platform/store/store.js';
import type { OwedSignal } from '../platform/store/wakes.js';
import { failureLog } from '../platform/telemetry/failure-log.js';
import { metrics } from '../platform/telemetry/metrics.js';
import { NodeTurns } from './node-turns.js';

/** Sizes of the events that wait in memory. Past the first, a sender waits for its own events to be folded. */
const SLOW_DOWN_AT = 8_000_000;
const REFUSE_AT = 128_000_000;
const ABANDONED_AFTER_MS = 1000;

/** Who hears of a change of a ledger. If neither is reached, the stored wake still falls due. */
export interface Outlets {
  signal(owed: OwedSignal): void;
  askForPass(): void;
}

/** The way in for every source of events: journal, then ledger, then the breaker's pass or a signal. */
export class Dispatcher {
  private readonly report = failureLog('fold');
  private readonly inHand = new Map<JournalEntry['_id'], Promise<void>>();
  private readonly turns = new NodeTurns(async (node, events) => {
    const owed = await foldArrivals(this.store, node, events, this.policy());
    if (owed?.wake.awaitsPass) this.outlets.askForPass();
    else if (owed) this.outlets.signal(owed);
  });
  private waitingSize = 0;

  constructor(
    private readonly store: Store,
    private readonly outlets: Outlets,
    private readonly policy: () => Policy,
  ) {}

  get overloaded(): boolean {
    return this.waitingSize >= REFUSE_AT;
  }

  /** Once this returns, the events take effect whatever crashes. It returns how many of them were new. */
  async accept(events: IncomingEvent[], idempotencyKey?: string): Promise<number> {
    const entries = await this.store.journal.append(events, idempotencyKey);
    const stored = entries.reduce((sum, entry) => sum + entry.events.length, 0);
    metrics.events.inc({ result: 'stored' }, stored);
    metrics.events.inc({ result: 'repeat' }, events.length - stored);
    const folds = entries.filter(({ pending }) => pending).map((entry) => this.fold(entry));
    if (this.waitingSize >= SLOW_DOWN_AT) await Promise.all(folds);
    return stored;
  }

  /** Takes up what a crash or an error, here or in another replica, has left unfolded. */
  async foldAbandoned(): Promise<void> {
    const before = new Date(Date.now() - ABANDONED_AFTER_MS);
    for (;;) {
      const entry = await this.store.journal.claimAbandoned(before, [...this.inHand.keys()]);
      if (!entry) return;
      const folded = this.fold(entry);
      if (this.waitingSize >= SLOW_DOWN_AT) await folded;
    }
  }

  async close(): Promise<void> {
    await Promise.all(this.inHand.values());
  }

  /** Returns once the ledgers have the events. The entry stays in hand until the journal knows that. */
  private fold(entry: JournalEntry): Promise<void> {
    this.waitingSize += entry.size;
    const folded = this.foldEachNode(entry).finally(() => (this.waitingSize -= entry.size));
    const marked = folded.then(() => this.store.journal.markFolded(entry._id)).catch(this.report);
    this.inHand.set(
      entry._id,
      marked.finally(() => this.inHand.delete(entry._id)),
    );
    return folded.catch(() => undefined);
  }

  private async foldEachNode(entry: JournalEntry): Promise<void> {
    checkFormat(entry, 'an entry of the journal');
    const byNode = new Map(entry.nodes.map((node): [string, HealthEvent[]] => [node, []]));
    for (const event of entry.events) byNode.get(event.nodeName)?.push(event);
    await Promise.all([...byNode].map(([node, events]) => this.turns.add(node, events)));
  }
}
