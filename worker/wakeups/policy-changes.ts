import type { Context } from '../../activities/context.js';
import { activeSilences } from '../../core/controls.js';
import type { Policy } from '../../core/policy.js';
import { canonical } from '../../core/text.js';
import { OF_INTEREST } from '../../platform/store/ledgers.js';
import type { Store } from '../../platform/store/store.js';
import type { NodeChanges } from './node-changes.js';

/** Wakes every node with a fault or an episode at the start, and when the config, a pause or a silence changes. */
export class PolicyChanges {
  private seen?: { policy: Policy; controls: string };

  constructor(
    private readonly context: Context,
    private readonly nodeChanges: NodeChanges,
  ) {}

  async wakeAffected(): Promise<void> {
    const { store, nodes, breaker } = this.context;
    const policy = this.context.policy();
    const stored = await store.fleet.controls();
    const controls = canonical([stored.pauses, activeSilences(stored, Date.now())]);
    if (this.seen?.policy === policy && this.seen.controls === controls) return;

    const changed = this.seen?.policy === policy ? 'a pause or a silence has changed' : 'the config has changed';
    await store.wakes.addWhere(OF_INTEREST, this.seen ? changed : 'a worker has started');
    if (this.seen?.policy !== policy) for (const node of nodes.objects.values()) this.nodeChanges.noteShowing(node);
    breaker.nudge();
    this.seen = { policy, controls };
  }
}

/** An ingest replica may get a new config after the workers. Until then it has sent no signal for the new rules' faults. */
export function wakeAfterLateRules(store: Store, policy: () => Policy): () => Promise<void> {
  let seen: Policy | undefined;
  return async () => {
    const current = policy();
    if (current !== seen) await store.wakes.addWhere(OF_INTEREST, 'the rules have changed');
    seen = current;
  };
}
