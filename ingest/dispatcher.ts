import { setTimeout as sleep } from 'node:timers/promises';
import type { HealthEvent, IncomingEvent } from '../core/event.js';
import type { Policy } from '../core/policy.js';
import { batched, UNHURRIED } from '../platform/batched.js';
import { checkFormat } from '../platform/store/documents.js';
import { foldArrivals } from '../platform/store/fold-pending.js';
import type { JournalEntry } from '../platform/store/journal.js';
import type { Stored } from '../platform/store/ledgers.js';
import type { Store } from '../platform/store/store.js';
import type { OwedSignal } from '../platform/store/wakes.js';
import { failureLog } from '../platform/telemetry/failure-log.js';
import { metrics } from '../platform/telemetry/metrics.js';
import { NodeTurns } from './node-turns.js';

/** Sizes of the events that wait in memory. Past the first, a sender waits for its own events to be folded. */
const SLOW_DOWN_AT = 8_000_000;
const REFUSE_AT = 128_000_000;
const ABANDONED_AFTER_MS = 1000;
/** The answer to a large batch waits this long after a new fault, so that its sender's next batch delays no cordon. */
const YIELD_MS = 50;
const LARGE_BATCH = 20;

/** Prepares for a node's workflow while that is being started. Nothing may depend on it. */
export interface Forerunner {
  /** These events are being stored. */
  lookAhead(events: IncomingEvent[]): void;
  /** The node's ledger, if it was read meanwhile. */
  ledgerOf(node: string): Promise<Stored> | undefined;
  /** This ledger has no episode, and a new fault that may count. */
  begin(stored: Stored): void;
}

/** The way in for every source of events: journal, then ledger, then signal. */
export class Dispatcher {
  private readonly report = failureLog('fold');
  private readonly inHand = new Map<JournalEntry['_id'], Promise<void>>();
  private readonly turns = new NodeTurns(async (node, events) => {
    const known = this.forerunner()?.ledgerOf(node);
    const { owed, newCase } = await foldArrivals(this.store, node, events, this.policy(), known);
    if (newCase) {
      this.yieldUntil = performance.now() + YIELD_MS;
      this.forerunner()?.begin(newCase);
    }
    if (owed) this.signaller.send(owed);
  });
  private readonly company = batched<void, void>(() => Promise.resolve([]), UNHURRIED);
  private waitingSize = 0;
  private yieldUntil = 0;

  constructor(
    private readonly store: Store,
    private readonly signaller: { send(owed: OwedSignal): void },
    private readonly policy: () => Policy,
    private readonly forerunner = (): Forerunner | undefined => undefined,
  ) {}

  get overloaded(): boolean {
    return this.waitingSize >= REFUSE_AT;
  }

  /** Once this returns, the events take effect whatever crashes. It returns how many of them were new. */
  async accept(events: IncomingEvent[], idempotencyKey?: string): Promise<number> {
    const appended = this.store.journal.append(events, idempotencyKey);
    this.forerunner()?.lookAhead(events);
    const entries = await appended;
    const stored = entries.reduce((sum, entry) => sum + entry.events.length, 0);
    metrics.events.inc({ result: 'stored' }, stored);
    metrics.events.inc({ result: 'repeat' }, events.length - stored);
    const folds = entries.filter(({ pending }) => pending).map((entry) => this.fold(entry));
    if (this.waitingSize >= SLOW_DOWN_AT) await Promise.all(folds);
    const pause = this.yieldUntil - performance.now();
    if (events.length >= LARGE_BATCH && pause > 0) await sleep(pause);
    return stored;
  }

  /** Takes up what a crash or an error, here or in another replica, has left unfolded. */
  async foldAbandoned(): Promise<void> {
    const inHand = [...this.inHand.keys()];
    for await (const entry of this.store.journal.pendingSince(new Date(Date.now() - ABANDONED_AFTER_MS), inHand)) {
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
    // Routine reports of health are in no hurry, and share their round trips if they are folded together.
    if (entry.events.length >= LARGE_BATCH && entry.events.every(({ isHealthy }) => isHealthy)) await this.company();
    const byNode = new Map(entry.nodes.map((node): [string, HealthEvent[]] => [node, []]));
    for (const event of entry.events) byNode.get(event.nodeName)?.push(event);
    await Promise.all([...byNode].map(([node, events]) => this.turns.add(node, events)));
  }
}
