import type { HealthEvent, IncomingEvent } from '../core/event.js';
import type { Policy } from '../core/policy.js';
import { checkFormat } from '../platform/store/documents.js';
import { foldArrivals, idleUnder, type FindNode } from '../platform/store/fold-pending.js';
import { eventsOf, type JournalEntry } from '../platform/store/journal.js';
import type { Store } from '../platform/store/store.js';
import type { OwedSignal } from '../platform/store/wakes.js';
import { failureLog } from '../platform/telemetry/failure-log.js';
import { metrics } from '../platform/telemetry/metrics.js';
import { NodeTurns } from './node-turns.js';
import { noteSkew } from './skew.js';

/** How much may wait to be folded, in characters. Past that, a sender waits for its own events. */
const BACKLOG = { total: 16_000_000, lane: 2_000_000 };
/** A write of a ledger takes as long as folding this much does. */
const NODE_SIZE = 2000;
const ABANDONED = 'abandoned';

/** Who hears of a change of a ledger. If neither is reached, the stored wake still falls due. */
export interface Outlets {
  signal(owed: OwedSignal): void;
  askForPass(): void;
}

/** The way in for every source of events: journal, then ledger, then the breaker's pass or a signal. */
export class Dispatcher {
  private readonly report = failureLog('fold');
  private readonly inHand = new Map<JournalEntry['_id'], Promise<void>>();
  private readonly turns = new NodeTurns(async (node, events, options) => {
    const owed = await foldArrivals(this.store, node, events, this.policy(), { ...options, findNode: this.findNode });
    if (owed?.wake.awaitsPass) this.outlets.askForPass();
    else if (owed) this.outlets.signal(owed);
  });
  private readonly backlogs = new Map<string, number>();
  private backlog = 0;

  constructor(
    private readonly store: Store,
    private readonly outlets: Outlets,
    private readonly policy: () => Policy,
    private readonly findNode: FindNode,
  ) {}

  /**
   * Once this returns, the events take effect whatever crashes. It returns how many of them were new. Lanes share the
   * work of folding fairly.
   */
  async accept(events: IncomingEvent[], idempotencyKey?: string, lane = ''): Promise<number> {
    let stored = 0;
    for await (const entry of this.store.journal.append(events, idempotencyKey, idleUnder(this.policy()))) {
      stored += entry.events.length;
      metrics.events.inc({ result: 'stored' }, entry.events.length);
      noteSkew(entry);
      if (entry.pending) await this.fold(entry, lane);
    }
    metrics.events.inc({ result: 'repeat' }, events.length - stored);
    return stored;
  }

  /** Takes up what a crash or an error, here or in another replica, has left unfolded. */
  async foldAbandoned(): Promise<void> {
    for (;;) {
      const entry = await this.store.journal.claimAbandoned([...this.inHand.keys()]);
      if (!entry) return;
      await this.fold(entry, ABANDONED);
    }
  }

  /** Keeps other replicas from doing the same work, however long it takes. */
  renewClaims(): Promise<void> {
    return this.store.journal.renewClaims([...this.inHand.keys()]);
  }

  async close(): Promise<void> {
    await Promise.all(this.inHand.values());
  }

  /** Waits for the fold only if the lane is behind. The entry stays in hand until the journal knows of its end. */
  private async fold(entry: JournalEntry, lane: string): Promise<void> {
    const size = entry.size + NODE_SIZE * entry.nodes.length;
    const isBehind = this.book(lane, size) >= BACKLOG.lane || this.backlog >= BACKLOG.total;
    const folded = this.foldEachNode(entry, lane).finally(() => this.book(lane, -size));
    const marked = folded.then(() => this.store.journal.markFolded(entry._id)).catch(this.report);
    this.inHand.set(
      entry._id,
      marked.finally(() => this.inHand.delete(entry._id)),
    );
    if (isBehind) await folded.catch(() => undefined);
  }

  private book(lane: string, size: number): number {
    const backlog = (this.backlogs.get(lane) ?? 0) + size;
    if (backlog > 0) this.backlogs.set(lane, backlog);
    else this.backlogs.delete(lane);
    this.backlog += size;
    return backlog;
  }

  private async foldEachNode(entry: JournalEntry, lane: string): Promise<void> {
    checkFormat(entry, 'an entry of the journal');
    const byNode = new Map(entry.nodes.map((node): [string, HealthEvent[]] => [node, []]));
    for (const event of eventsOf(entry)) byNode.get(event.nodeName)?.push(event);
    await Promise.all([...byNode].map(([node, events]) => this.turns.add(node, events, lane)));
  }
}
