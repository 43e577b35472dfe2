import type { Client } from '@temporalio/client';
import { EMPTY_BOOKS } from '../core/limits/books.js';
import { breakerView, type BreakerView } from '../core/limits/summary.js';
import type { BreakerCommand } from '../core/limits/upkeep.js';
import type { Store } from '../store/store.js';

/** The breaker's books can always be read. Only its workflow changes them, so a worker has to be up for that. */
export class Breaker {
  constructor(
    private readonly store: Store,
    private readonly by: string,
    private readonly temporal?: { client: Client; taskQueue?: string },
  ) {}

  async status(): Promise<BreakerView> {
    const [{ books = EMPTY_BOOKS }, controls] = await Promise.all([
      this.store.fleet.books(),
      this.store.fleet.controls(),
    ]);
    return breakerView(books, controls, Date.now());
  }

  trip(reason: string): Promise<void> {
    return this.command({ kind: 'trip', by: this.by, at: Date.now(), reason });
  }

  /** With `dismissHeld`, the faults of the nodes that still wait for quarantine are dismissed. */
  reset(reason: string, { dismissHeld = false } = {}): Promise<void> {
    return this.command({ kind: 'reset', by: this.by, at: Date.now(), reason, dismissHeld });
  }

  private async command(command: BreakerCommand): Promise<void> {
    if (!this.temporal) throw new Error(`to ${command.kind} the breaker, give connect() a Temporal client`);
    const { BreakerHandle } = await import('../contract/breaker-handle.js');
    await new BreakerHandle(this.temporal.client, this.temporal.taskQueue ?? 'lazaret').command(command);
  }
}
