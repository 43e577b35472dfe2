import type { Context } from '../../activities/context.js';
import { wakeOutOfDate } from '../../activities/sweep.js';
import { activeSilences } from '../../core/controls.js';
import type { Policy } from '../../core/policy.js';
import { canonical } from '../../core/text.js';
import type { NodeChanges } from './node-changes.js';

/** At a worker's start, and when the config, a pause or a silence changes, wakes the breaker and the nodes concerned. */
export class PolicyChanges {
  private seen?: { policy: Policy; controls: string };

  constructor(
    private readonly context: Context,
    private readonly nodeChanges: NodeChanges,
  ) {}

  async wakeAffected(): Promise<void> {
    const { context, seen } = this;
    const policy = context.policy();
    const stored = await context.store.fleet.controls();
    const controls = canonical([stored.pauses, activeSilences(stored, Date.now())]);
    const isNewConfig = seen?.policy !== policy;
    if (!isNewConfig && seen.controls === controls) return;

    if (isNewConfig) for (const node of context.nodes.objects.values()) this.nodeChanges.noteShowing(node);
    context.breaker.nudge();
    const change = isNewConfig ? 'the config has changed' : 'a pause or a silence has changed';
    await wakeOutOfDate(context, seen ? change : 'a worker has started');
    this.seen = { policy, controls };
  }
}
