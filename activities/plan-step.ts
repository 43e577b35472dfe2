import { sameValue } from '../core/equality.js';
import type { Ledger } from '../core/ledger.js';
import { horizon, observe } from '../core/observe.js';
import type { Situation } from '../core/situation.js';
import { nextStep } from '../core/steps/next-step.js';
import type { ExplainedStep } from '../core/steps/step.js';
import { readNodeSnapshot } from '../platform/snapshot.js';
import { foldPending } from '../platform/store/fold-pending.js';
import type { Stored } from '../platform/store/ledgers.js';
import type { Store } from '../platform/store/store.js';
import type { NodeContext, StoredSnapshot } from './context.js';

export interface PlannedStep {
  situation: Situation;
  step: ExplainedStep;
  /** Stores a ledger that is derived from `situation.ledger`. Throws `Conflict` if that is out of date. */
  save: (ledger: Ledger) => Promise<Stored>;
  /** Spares the next `planStep` its reads. Whatever else has changed meanwhile owes the workflow a signal. */
  handOver: (update?: Partial<StoredSnapshot>) => void;
}

const SNAPSHOT_LIFETIME_MS = 3000;
const URGENT_COUNT_LIFETIME_MS = 250;

/** Reads the present state and works out the next step. Every activity starts here, so a late one does no harm. */
export async function planStep(ctx: NodeContext): Promise<PlannedStep> {
  const { handedOver } = ctx;
  ctx.handedOver = undefined;
  const storedSnapshot =
    handedOver && Date.now() - handedOver.now < SNAPSHOT_LIFETIME_MS ? handedOver : await read(ctx);
  const { stored, ...snapshot } = storedSnapshot;
  const situation = observe({ ...snapshot, ledger: stored.ledger, policy: ctx.policy() });
  let latest = stored;

  async function save(ledger: Ledger): Promise<Stored> {
    const changed = !sameValue({ ...ledger, faults: 0 }, { ...stored.ledger, faults: 0 });
    const machine = ledger.machine && { ...ledger.machine, ...(changed && { seenAt: horizon(ledger, snapshot.now) }) };
    const repeatable = commitsNothing(stored.ledger, ledger);
    return (latest = await ctx.store.ledgers.save(stored, { ...ledger, machine }, { repeatable }));
  }

  const handOver: PlannedStep['handOver'] = (update) =>
    void (ctx.handedOver = { ...storedSnapshot, stored: latest, ...update });
  return { situation, step: nextStep(situation), save, handOver };
}

async function read(ctx: NodeContext): Promise<StoredSnapshot> {
  const stored = await ctx.store.ledgers.read(ctx.node);
  const [nodeSnapshot, urgentNodes] = await Promise.all([
    readNodeSnapshot(ctx),
    stored.ledger.faulty ? countUrgent(ctx.store) : 0,
  ]);
  return { stored, ...nodeSnapshot, urgentNodes };
}

/** For steps that cannot be undone: events that are acknowledged but not yet folded count too. */
export async function planStepAfterFolding(ctx: NodeContext): Promise<PlannedStep> {
  ctx.handedOver = undefined;
  await foldPending(ctx.store, ctx.node, ctx.policy());
  return planStep(ctx);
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

const urgentCounts = new WeakMap<Store, { count: Promise<number>; at: number }>();

function countUrgent(store: Store): Promise<number> {
  const known = urgentCounts.get(store);
  if (known && Date.now() - known.at < URGENT_COUNT_LIFETIME_MS) return known.count;
  const count = store.ledgers.countUrgent();
  urgentCounts.set(store, { count, at: Date.now() });
  return count;
}
