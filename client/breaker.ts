import type { Client } from '@temporalio/client';
import { EMPTY_STATE } from '../core/limits/breaker-state.js';
import { breakerView, type BreakerView } from '../core/limits/summary.js';
import type { BreakerCommand } from '../core/limits/upkeep.js';
import type { Store } from '../platform/store/store.js';

/** The breaker's state can always be read. Only its workflow changes it, so a worker has to be up for that. */
export class Breaker {
  constructor(
    private readonly store: Store,
    private readonly by: string,
    private readonly temporal?: { client: Client; taskQueue?: string },
  ) {}

  async status(): Promise<BreakerView> {
    const { state = EMPTY_STATE, controls } = await this.store.fleet.breaker();
    return breakerView(state, controls, Date.now());
  }

  /** False if it was tripped already. */
  trip(reason: string): Promise<boolean> {
    return this.command({ kind: 'trip', by: this.by, at: Date.now(), reason });
  }

  /**
   * False if it was not tripped. A call that arrives late leaves a later trip alone, as does one that names another by `tripAt`.
   * With `dismissHeld`, the faults of the nodes that still wait for quarantine are dismissed.
   */
  async reset(
    reason: string,
    { dismissHeld = false, tripAt }: { dismissHeld?: boolean; tripAt?: number } = {},
  ): Promise<boolean> {
    const trip = (await this.store.fleet.tripOnly())?.trip;
    if (!trip || (tripAt ?? trip.at) !== trip.at) return false;
    return this.command({ kind: 'reset', by: this.by, at: Date.now(), reason, dismissHeld, tripAt: trip.at });
  }

  private async command(command: BreakerCommand): Promise<boolean> {
    if (!this.temporal) throw new Error(`to ${command.kind} the breaker, give connect() a Temporal client`);
    const { BreakerHandle } = await import('../contract/breaker-handle.js');
    return new BreakerHandle(this.temporal.client, this.temporal.taskQueue ?? 'lazaret').command(command);
  }
}
