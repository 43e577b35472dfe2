import type { BreakerHandle } from '../../contract/breaker-handle.js';
import type { Store } from '../../platform/store/store.js';

/** Asks the breaker for its pass. At most one call is in flight, so the faults that come meanwhile share the next. */
export class PassCaller {
  private isWanted = false;
  private isCalling = false;

  constructor(
    private readonly breaker: Pick<BreakerHandle, 'protect'>,
    private readonly store: Store,
    private readonly onError: (error: unknown) => void,
  ) {}

  ask(): void {
    this.isWanted = true;
    if (!this.isCalling) void this.callWhileWanted();
  }

  private async callWhileWanted(): Promise<void> {
    this.isCalling = true;
    while (this.isWanted) {
      this.isWanted = false;
      try {
        const { anyUrgent } = await this.breaker.protect();
        this.isWanted ||= anyUrgent;
      } catch (error) {
        this.onError(error);
        // The workflows can do without the pass.
        await this.store.wakes.bringForward('all').catch(this.onError);
      }
    }
    this.isCalling = false;
  }
}
