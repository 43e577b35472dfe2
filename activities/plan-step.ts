import { sameValue } from '../core/equality.js';
import type { Ledger } from '../core/ledger.js';
import { horizon, observe } from '../core/observe.js';
import type { Situation, Snapshot } from '../core/situation.js';
import { nextStep } from '../core/steps/next-step.js';
import type { ExplainedStep } from '../core/steps/step.js';
import { catchUp, readSnapshot } from '../platform/snapshot.js';
import type { SaveOptions, Stored } from '../platform/store/ledgers.js';
import type { Store } from '../platform/store/store.js';
import type { NodeContext } from './context.js';
import { reviewIncidents } from './incidents.js';

export interface PlannedStep {
  /** As it was read. */
  before: Ledger;
  situation: Situation;
  step: ExplainedStep;
  /** Stores a ledger that is derived from `situation.ledger`. Throws `Conflict` if that is out of date. */
  save: (ledger: Ledger, options?: SaveOptions) => Promise<Stored>;
}

/** Reads the present state and works out the next step. Every activity starts here, so a late one does no harm. */
export async function planStep(ctx: NodeContext): Promise<PlannedStep> {
  // Whoever should have noticed an incident may have crashed first, so a node with a symptom always looks for itself.
  const { stored, snapshot } = await readSnapshot(ctx, ctx.policy(), (keys) => reviewIncidents(ctx, keys));
  return planFrom(ctx.store, stored, snapshot);
}

/** For steps that cannot be undone: events that are acknowledged but not yet folded count too. */
export async function planStepAfterFolding(ctx: NodeContext): Promise<PlannedStep> {
  await catchUp(ctx, ctx.policy());
  return planStep(ctx);
}

export function planFrom(store: Store, stored: Stored, snapshot: Omit<Snapshot, 'ledger'>): PlannedStep {
  const situation = observe({ ...snapshot, ledger: stored.ledger });

  function save(ledger: Ledger, options?: SaveOptions): Promise<Stored> {
    const changed = !sameValue({ ...ledger, faults: 0 }, { ...stored.ledger, faults: 0 });
    const machine = ledger.machine && { ...ledger.machine, ...(changed && { seenAt: horizon(ledger, snapshot.now) }) };
    const repeatable = commitsNothing(stored.ledger, ledger);
    return store.ledgers.save(stored, { ...ledger, machine }, { repeatable, ...options });
  }

  return { before: stored.ledger, situation, step: nextStep(situation), save };
}

/** Whether the change would be made again from the Node if a crash of MongoDB lost it. */
function commitsNothing(before: Ledger, after: Ledger): boolean {
  const commitments = ({ orders: requests, lastEpisode, episode }: Ledger): unknown[] => [
    requests,
    lastEpisode,
    episode?.ending,
    episode?.stoodAside,
    episode?.releaseLeaseUntil,
    episode?.drain,
    episode?.drainLeaseUntil,
    episode?.rounds,
  ];
  return sameValue(commitments(before), commitments(after));
}
