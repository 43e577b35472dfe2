import type { Node } from '../core/kubernetes.js';
import type { Ledger } from '../core/ledger.js';
import { horizon, observe } from '../core/observe.js';
import type { Situation } from '../core/situation.js';
import { nextStep } from '../core/steps/next-step.js';
import type { Step } from '../core/steps/step.js';
import { canonical } from '../core/text.js';
import { nodePath } from '../kube/paths.js';
import { foldPending } from '../store/fold-pending.js';
import type { Stored } from '../store/ledgers.js';
import type { Store } from '../store/store.js';
import type { Job } from './context.js';

export interface Assessment {
  situation: Situation;
  step: Step;
  /** Stores a ledger that is derived from `situation.ledger`. Throws `Conflict` if that is out of date. */
  save: (ledger: Ledger) => Promise<Stored>;
}

/** A flood of repeats never ends, so a step waits only for so many turns of it. */
const MAX_FOLD_TURNS = 200;
const URGENT_COUNT_LIFETIME_MS = 250;

/** Reads the present state and works out the next step. Every activity starts here, so a late one does no harm. */
export async function assess(job: Job): Promise<Assessment> {
  const { store, kube, signal } = job;
  const stored = await store.ledgers.read(job.node);
  const now = Date.now();
  const [node, fleet, urgentNodes] = await Promise.all([
    kube.find<Node>(nodePath(job.node), { signal }),
    store.fleet.seenBy(job.node),
    stored.ledger.episode && !stored.ledger.urgent ? countUrgent(store) : 0,
  ]);
  const situation = observe({ ledger: stored.ledger, node, policy: job.policy(), ...fleet, urgentNodes, now });

  const save = (ledger: Ledger): Promise<Stored> => {
    const changed = canonical({ ...ledger, faults: 0 }) !== canonical({ ...stored.ledger, faults: 0 });
    const machine = changed && ledger.machine ? { ...ledger.machine, seenAt: horizon(ledger, now) } : ledger.machine;
    return store.ledgers.save(stored, { ...ledger, machine }, { repeatable: commitsNothing(stored.ledger, ledger) });
  };
  return { situation, step: nextStep(situation), save };
}

/** For steps that cannot be undone: events that are acknowledged but not yet folded count too. */
export async function assessAfterFolding(job: Job): Promise<Assessment> {
  for (let turns = 0; turns < MAX_FOLD_TURNS && (await foldPending(job.store, job.node, job.policy())); turns++) {
    job.signal.throwIfAborted();
  }
  return assess(job);
}

/** Whether the change would be made again from the Node if a crash of MongoDB lost it. */
function commitsNothing(before: Ledger, after: Ledger): boolean {
  const commitments = ({ orders, lastEpisode, episode }: Ledger): string =>
    canonical([
      orders,
      lastEpisode,
      episode?.ending,
      episode?.stoodAside,
      episode?.releaseLeaseUntil,
      episode?.drain,
      before.episode && episode?.rounds,
    ]);
  return commitments(before) === commitments(after);
}

const urgentCounts = new WeakMap<Store, { count: Promise<number>; at: number }>();

function countUrgent(store: Store): Promise<number> {
  const known = urgentCounts.get(store);
  if (known && Date.now() - known.at < URGENT_COUNT_LIFETIME_MS) return known.count;
  const count = store.ledgers.countUrgent();
  urgentCounts.set(store, { count, at: Date.now() });
  return count;
}
