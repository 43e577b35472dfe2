import { sameValue } from '../core/equality.js';
import type { Node } from '../core/kubernetes.js';
import type { Ledger } from '../core/ledger.js';
import { horizon, observe } from '../core/observe.js';
import type { Facts, Situation } from '../core/situation.js';
import { nextStep } from '../core/steps/next-step.js';
import type { Step } from '../core/steps/step.js';
import { nodePath } from '../platform/kube/paths.js';
import { foldPending } from '../platform/store/fold-pending.js';
import type { Stored } from '../platform/store/ledgers.js';
import type { Store } from '../platform/store/store.js';
import type { Job } from './context.js';

/** The state that one decision rests on. */
export interface Reading extends Omit<Facts, 'ledger' | 'policy'> {
  stored: Stored;
}

/** The Node, and what the breaker and the operators say of it. */
export type Surroundings = Omit<Reading, 'stored' | 'urgentNodes'>;

export interface Assessment {
  situation: Situation;
  step: Step;
  /** Stores a ledger that is derived from `situation.ledger`. Throws `Conflict` if that is out of date. */
  save: (ledger: Ledger) => Promise<Stored>;
  /** Spares the next `assess` its reading. Whatever else has changed meanwhile owes the workflow a signal. */
  handOver: (news?: Partial<Reading>) => void;
}

const READING_LIFETIME_MS = 3000;
const URGENT_COUNT_LIFETIME_MS = 250;

/** Reads the present state and works out the next step. Every activity starts here, so a late one does no harm. */
export async function assess(job: Job): Promise<Assessment> {
  const { handedOver } = job;
  job.handedOver = undefined;
  const reading = handedOver && Date.now() - handedOver.now < READING_LIFETIME_MS ? handedOver : await read(job);
  const { stored, ...facts } = reading;
  const situation = observe({ ...facts, ledger: stored.ledger, policy: job.policy() });
  let latest = stored;

  async function save(ledger: Ledger): Promise<Stored> {
    const changed = !sameValue({ ...ledger, faults: 0 }, { ...stored.ledger, faults: 0 });
    const machine = ledger.machine && { ...ledger.machine, ...(changed && { seenAt: horizon(ledger, facts.now) }) };
    const repeatable = commitsNothing(stored.ledger, ledger);
    return (latest = await job.store.ledgers.save(stored, { ...ledger, machine }, { repeatable }));
  }

  const handOver: Assessment['handOver'] = (news) => void (job.handedOver = { ...reading, stored: latest, ...news });
  return { situation, step: nextStep(situation), save, handOver };
}

async function read(job: Job): Promise<Reading> {
  const stored = await job.store.ledgers.read(job.node);
  const [surroundings, urgentNodes] = await Promise.all([
    readSurroundings(job),
    stored.ledger.faulty ? countUrgent(job.store) : 0,
  ]);
  return { stored, ...surroundings, urgentNodes };
}

export async function readSurroundings({ store, kube, node: name, signal }: Job): Promise<Surroundings> {
  const now = Date.now();
  const [node, fleet] = await Promise.all([kube.find<Node>(nodePath(name), { signal }), store.fleet.seenBy(name)]);
  return { node, ...fleet, now };
}

/** For steps that cannot be undone: events that are acknowledged but not yet folded count too. */
export async function assessAfterFolding(job: Job): Promise<Assessment> {
  job.handedOver = undefined;
  await foldPending(job.store, job.node, job.policy());
  return assess(job);
}

/** Whether the change would be made again from the Node if a crash of MongoDB lost it. */
function commitsNothing(before: Ledger, after: Ledger): boolean {
  const commitments = ({ orders, lastEpisode, episode }: Ledger): unknown[] => [
    orders,
    lastEpisode,
    episode?.ending,
    episode?.stoodAside,
    episode?.releaseLeaseUntil,
    episode?.drain,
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
