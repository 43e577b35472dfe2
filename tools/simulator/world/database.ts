import { EventEmitter } from 'node:events';
import type { Controls } from '../../../core/controls.js';
import type { HealthEvent } from '../../../core/event.js';
import { emptyLedger } from '../../../core/ledger.js';
import type { BreakerState } from '../../../core/limits/breaker-state.js';
import type { Member } from '../../../core/maintenance/maintenance.js';
import type { EpisodeRecord } from '../../../core/report/record.js';
import type { StoredState } from '../../../platform/store/fleet-state.js';
import type { StoredIncident } from '../../../platform/store/incidents.js';
import type { Stored } from '../../../platform/store/ledgers.js';
import type { StoredMaintenance } from '../../../platform/store/maintenances.js';
import type { WakeReason } from '../../../platform/store/wakes.js';

interface Changes {
  ledger: [before: Stored, after: Stored];
  breaker: [before: BreakerState | undefined, after: BreakerState];
  controls: [];
  folded: [node: string];
  wake: [node: string, signal: WakeReason['signal']];
  wakeDeferred: [node: string, dueInMs: number];
}

/** MongoDB syncs its journal at least this often. */
const FLUSH_MS = 100;

/** What MongoDB would hold. */
export class Database extends EventEmitter<Changes> {
  readonly ledgers = new Map<string, Stored>();
  readonly maintenances = new Map<string, StoredMaintenance>();
  readonly maintenanceNodes = new Map<string, Member[]>();
  readonly incidents = new Map<string, StoredIncident>();
  /** Of closed episodes, by ID. */
  readonly records = new Map<string, EpisodeRecord>();
  private readonly pending = new Map<string, HealthEvent>();
  /** The nodes whose wake awaits the breaker's pass. */
  readonly awaitingPass = new Set<string>();
  controls: Controls = { pauses: [], silences: [] };
  breaker: StoredState = {};
  private ids = 0;
  /** Undoes the writes that are not yet on disk. */
  private unflushed: { at: number; undo: () => void }[] = [];

  stored(node: string): Stored {
    return this.ledgers.get(node) ?? { ledger: emptyLedger(node), revision: 0 };
  }

  newId(): string {
    return String(++this.ids);
  }

  append(event: HealthEvent): void {
    this.pending.set(this.newId(), event);
    this.flush();
  }

  bringForward(node: string): void {
    if (this.awaitingPass.delete(node)) this.emit('wake', node, 'healthEvent');
  }

  /** By ID. */
  pendingFor(node: string): Map<string, HealthEvent> {
    return new Map([...this.pending].filter(([, event]) => event.nodeName === node));
  }

  markFolded(node: string, ids: string[]): void {
    for (const id of ids) this.write(this.pending, id, undefined);
    this.emit('folded', node);
  }

  /** A write that a restart loses, unless a durable one has followed it. */
  write<Value>(collection: Map<string, Value>, id: string, value: Value | undefined): void {
    const put = (next: Value | undefined): void => void (next ? collection.set(id, next) : collection.delete(id));
    const before = collection.get(id);
    this.unflushed.push({ at: Date.now(), undo: () => put(before) });
    put(value);
  }

  flush(): void {
    this.unflushed = [];
  }

  restart(): void {
    for (const { at, undo } of this.unflushed.splice(0).reverse()) if (Date.now() - at < FLUSH_MS) undo();
  }
}
