import type { Context } from '../../activities/context.js';
import { activeSilences } from '../../core/controls.js';
import type { Policy } from '../../core/policy.js';
import { canonical } from '../../core/text.js';
import { OF_INTEREST } from '../../platform/store/ledgers.js';
import type { Store } from '../../platform/store/store.js';
import type { NodeChanges } from './node-changes.js';

const SUMMARIES = { config: 'the config has changed', controls: 'a pause or a silence has changed' };

type Waker = (policy: Policy, controls?: string) => Promise<keyof typeof SUMMARIES | undefined>;

/** For a worker: wakes the nodes and the breaker at the start, and when the config, a pause or a silence changes. */
export class PolicyChanges {
  private readonly wakeIfChanged: Waker;

  constructor(
    private readonly context: Context,
    private readonly nodeChanges: NodeChanges,
  ) {
    this.wakeIfChanged = wakerOnChange(context.store, 'a worker has started');
  }

  async wakeAffected(): Promise<void> {
    const { store, nodes, breaker } = this.context;
    const policy = this.context.policy();
    const stored = await store.fleet.controls();
    const change = await this.wakeIfChanged(policy, canonical([stored.pauses, activeSilences(stored, Date.now())]));
    if (change === 'config') for (const node of nodes.objects.values()) this.nodeChanges.noteShowing(node);
    if (change) breaker.nudge();
  }
}

/** An ingest replica may get a new config after the workers. Until then it has sent no signal for the new rules' faults. */
export function wakeAfterLateRules(store: Store, policy: () => Policy): () => Promise<void> {
  const wakeIfChanged = wakerOnChange(store, 'an ingest replica has started');
  return async () => void (await wakeIfChanged(policy()));
}

/** Wakes every node with a fault or an episode, if the arguments differ from those of the last call that succeeded. */
function wakerOnChange(store: Store, atStart: string): Waker {
  let seen: { policy: Policy; controls?: string } | undefined;
  return async (policy, controls) => {
    if (seen?.policy === policy && seen.controls === controls) return undefined;
    const change = seen?.policy === policy ? 'controls' : 'config';
    await store.wakes.addWhere(OF_INTEREST, seen ? SUMMARIES[change] : atStart);
    seen = { policy, controls };
    return change;
  };
}
