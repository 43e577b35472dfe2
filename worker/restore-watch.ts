import type { RestoreGuard } from '../activities/restore-guard.js';
import type { Ledger } from '../core/ledger.js';
import { describeStandstill } from '../core/reasons/restores.js';
import { repeat } from '../platform/repeat.js';
import { happenings } from '../platform/telemetry/happenings.js';
import { log } from '../platform/telemetry/log.js';

const TICK_MS = 250;
const COMPARE_EVERY_MS = 1000;

/** Notices a restore while no step is due, and has the counter raised as episodes begin and end. */
export class RestoreWatch {
  isStandingStill = false;
  private changes = 0;
  private mirrored = 0;
  private comparedAt = 0;

  constructor(private readonly guard: RestoreGuard) {}

  async run(signal: AbortSignal): Promise<void> {
    const count = (before: Ledger, after: Ledger): void => {
      if (outlineOf(before) !== outlineOf(after)) this.changes++;
    };
    happenings.on('ledgerSaved', count);
    await repeat('restore watch', TICK_MS, signal, () => this.compare());
    happenings.off('ledgerSaved', count);
  }

  private async compare(): Promise<void> {
    const { changes } = this;
    if (changes === this.mirrored && Date.now() - this.comparedAt < COMPARE_EVERY_MS) return;
    this.comparedAt = Date.now();
    const restore = await this.guard.compare(changes !== this.mirrored);
    this.mirrored = changes;
    if (!!restore === this.isStandingStill) return;
    this.isStandingStill = !!restore;
    if (restore) log.error(`standing still: ${describeStandstill(restore)}`);
    else log.info('the restored database has been reconciled');
  }
}

function outlineOf({ episode }: Ledger): string {
  return `${episode?.number} ${episode?.quarantinedAt}`;
}
