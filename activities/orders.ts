import { setTimeout as sleep } from 'node:timers/promises';
import { planDrain } from '../core/drain/plan.js';
import { podName } from '../core/drain/pods.js';
import type { DrainScope } from '../core/drain/progress.js';
import type { Pod } from '../core/kubernetes.js';
import { withEpisode, type Ledger } from '../core/ledger.js';
import { afterObservation, finish, intend, REQUEST_DEADLINE_MS } from '../core/repair/lifecycle.js';
import { isInFlight, withOrder, type Order } from '../core/repair/order.js';
import type { Case } from '../core/situation.js';
import { caseOf } from '../core/steps/next-step.js';
import { podsOn } from '../kube/pods.js';
import { retryOnConflict } from '../store/documents.js';
import { assess, assessAfterFolding } from './assess.js';
import type { Job } from './context.js';
import { drainContext } from './drain-pass.js';
import { isLasting } from './failures.js';
import { providerFor } from './providers/index.js';
import { Refused } from './providers/provider.js';

const FIRST_POLL_MS = 50;
const SLOWEST_POLL_MS = 5000;
const MAX_LISTED_PODS = 200;

/** Stores the intent, and only then asks the provider. */
export async function placeOrder(job: Job): Promise<string> {
  const { ledger } = await job.store.ledgers.read(job.node);
  const unanswered = ledger.orders.find((order) => order.state === 'intended');
  if (unanswered && (await hasLanded(job, unanswered))) return `${unanswered.name} had arrived`;

  const intent = await retryOnConflict(() => storeIntent(job));
  if (!intent) return 'no longer wanted';
  const { order, signal } = intent;
  try {
    await providerFor(order).request(order, { ...job, signal });
  } catch (error) {
    // If an earlier request may still land, the order stays intended, whatever this one was told.
    const final = order.number !== unanswered?.number;
    if (error instanceof Refused) {
      await amend(job, order, (stored) => finish(stored, 'refused', error.message, Date.now()));
      return `refused: ${error.message}`;
    }
    if (final && isLasting(error))
      await amend(job, order, (stored) => finish(stored, 'dropped', error.message, Date.now()));
    throw error;
  }
  await amend(job, order, (stored) => ({ ...stored, state: 'running', leaseUntil: undefined }));
  return `${order.name} requested`;
}

/** Waits for the order in flight to end, and withdraws it if that is what the node needs. */
export async function followOrder(job: Job): Promise<string> {
  for (let pause = FIRST_POLL_MS; ; pause = Math.min(pause * 1.5, SLOWEST_POLL_MS)) {
    const followed = await retryOnConflict(() => orderToFollow(job));
    if (!followed) return 'no longer wanted';
    const { order, node, wasFailing } = followed;
    const provider = providerFor(order);
    if (order.withdrawal) await provider.withdraw(order, job);
    const askedAt = Date.now();
    const seen = await provider.observe(order, job);
    const next = afterObservation(order, seen, node, askedAt);
    if (next.state !== order.state || !isInFlight(next) || wasFailing) {
      await amend(job, order, (stored) => afterObservation(stored, seen, node, askedAt));
      return `${order.name} is ${seen.state}`;
    }
    await sleep(pause, undefined, { signal: job.signal });
  }
}

async function storeIntent(job: Job): Promise<{ order: Order; signal: AbortSignal } | undefined> {
  const pods = await podsOn(job.kube, job.node, job.signal);
  const { situation, step, save } = await assessAfterFolding(job);
  const current = caseOf(situation);
  if (step.kind !== 'order' || !current) return undefined;

  if (step.scope && !step.scope.skip && podsInTheWay(job, current, step.scope, pods).length > 0) {
    const { drain } = current.episode;
    await save(withEpisode(current.ledger, { drain: drain && { ...drain, report: undefined } }));
    return undefined;
  }
  const wholeNode = { gpus: [], strict: false, evictAll: false, skip: false };
  const listed = podsInTheWay(job, current, wholeNode, pods).slice(0, MAX_LISTED_PODS).map(podName);
  // The deadline starts before the lease does, so the request cannot outlast it.
  const signal = AbortSignal.any([job.signal, AbortSignal.timeout(REQUEST_DEADLINE_MS)]);
  const order = intend(current, step.plan, { namespace: job.namespace, pods: listed }, Date.now());
  await save(withOrder(current.ledger, order));
  return { order, signal };
}

function podsInTheWay(job: Job, current: Case, scope: DrainScope, pods: Pod[]): Pod[] {
  const plans = planDrain(pods, drainContext(current, scope, pods, job.namespace));
  return plans.filter((plan) => plan.action !== 'leave').map((plan) => plan.pod);
}

/** Whether a request that got no answer has turned out to have had an effect. */
async function hasLanded(job: Job, order: Order): Promise<boolean> {
  const askedAt = Date.now();
  const seen = await providerFor(order).observe(order, job);
  const { node } = (await assess(job)).situation;
  if (['intended', 'dropped'].includes(afterObservation(order, seen, node, askedAt).state)) return false;
  await amend(job, order, (stored) => afterObservation(stored, seen, node, askedAt));
  return true;
}

async function orderToFollow(
  job: Job,
): Promise<{ order: Order; node?: Case['node']; wasFailing: boolean } | undefined> {
  const { situation, step, save } = await assess(job);
  if (step.kind !== 'follow' && step.kind !== 'withdraw') return undefined;
  const { ledger, node, now } = situation;
  const begins = step.kind === 'withdraw' && !step.order.withdrawal;
  const order = begins
    ? { ...step.order, state: step.verdict, why: step.why, withdrawal: { since: now, done: false } }
    : step.order;
  await save(withOrder(ledger, order));
  return { order, node, wasFailing: ledger.problem !== undefined };
}

/** Changes an order, unless someone else has moved it on since we read it. */
async function amend(job: Job, read: Order, change: (stored: Order) => Order): Promise<void> {
  await job.store.ledgers.update(job.node, (ledger: Ledger) => {
    const stored = ledger.orders.find(({ number }) => number === read.number);
    const unmoved = stored?.state === read.state && stored.withdrawal?.since === read.withdrawal?.since;
    return unmoved ? withOrder(ledger, change(stored)) : ledger;
  });
}
