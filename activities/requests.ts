import { drainContext, planDrain, podsInTheWay } from '../core/drain/plan.js';
import { podName } from '../core/drain/pods.js';
import { WHOLE_NODE, type DrainScope } from '../core/drain/progress.js';
import type { Node, Pod } from '../core/kubernetes.js';
import { withEpisode, type Ledger } from '../core/ledger.js';
import { afterObservation, finish, intend, REQUEST_DEADLINE_MS } from '../core/repair/lifecycle.js';
import { episodeOrders, isInFlight, lingers, withOrder, withoutIntent, type Order } from '../core/repair/request.js';
import { caseOf } from '../core/steps/next-step.js';
import { messageOf } from '../core/text.js';
import { withDeadline } from '../platform/deadline.js';
import { nodePath } from '../platform/kube/paths.js';
import { podsOn } from '../platform/kube/pods.js';
import { retryOnConflict } from '../platform/store/documents.js';
import { WebhookError } from '../platform/webhook.js';
import { assess, assessAfterFolding } from './plan-step.js';
import type { Job } from './context.js';
import { isLasting } from './failures.js';
import { providerFor } from './providers/index.js';
import { Refused } from './providers/provider.js';

const MAX_LISTED_PODS = 200;

/** Stores the intent, and only then asks the provider. */
export async function placeOrder(job: Job): Promise<string> {
  const { ledger } = await job.store.ledgers.read(job.node);
  const unanswered = ledger.orders.find((order) => order.state === 'intended');
  if (unanswered && (await hasLanded(job, unanswered))) return `${unanswered.name} had arrived`;
  await confirmExternalDrain(job, ledger);

  const intent = await retryOnConflict(() => storeIntent(job));
  if (!intent) return 'no longer wanted';
  const { order, signal } = intent;
  try {
    await providerFor(order).request(order, { ...job, signal });
  } catch (error) {
    const harmless = isLasting(error) || (error instanceof WebhookError && error.harmless);
    if (error instanceof Refused || (harmless && order.purpose === 'collect-logs')) {
      await amend(job, order, (stored) => finish(stored, 'refused', messageOf(error), Date.now()));
      return `refused: ${messageOf(error)}`;
    }
    // If an earlier request may still land, the order stays intended, whatever this one was told.
    if (harmless && order.number !== unanswered?.number)
      await job.store.ledgers.update(job.node, (stored) => withoutIntent(stored, order));
    throw error;
  }
  await amend(job, order, (stored) => ({ ...stored, state: 'running', leaseUntil: undefined }));
  return `${order.name} requested`;
}

/** One look at the order in flight. Undefined if there is no news. */
export function followOnce(job: Job): Promise<string | undefined> {
  return retryOnConflict(() => advance(job));
}

async function advance(job: Job): Promise<string | undefined> {
  const { situation, step, save } = await assess(job);
  if (step.kind !== 'follow' && step.kind !== 'withdraw') return 'no longer wanted';
  const { ledger, now } = situation;
  let { order } = step;

  if (step.kind === 'withdraw' && !order.withdrawal) {
    // It may have ended while nobody looked, as when an outage outlasted its timeout.
    const runsUnwatched = order.task.provider !== 'validator';
    const ended = runsUnwatched && order.state === 'running' && (await look(job, order));
    if (ended && !isInFlight(ended(order))) return record(job, order, ended);
    order = { ...order, state: step.verdict, why: step.why, withdrawal: { since: now, done: false } };
  }
  await save(withOrder(ledger, order));
  if (order.withdrawal && now < (order.echoUntil ?? 0)) return undefined;
  if (order.withdrawal) await providerFor(order).withdraw(order, job);
  const change = await look(job, order);
  const next = change(order);
  // Returning also tells the workflow that a failure is over.
  return next.state !== order.state || !isInFlight(next) || ledger.problem ? record(job, order, change) : undefined;
}

async function storeIntent(job: Job): Promise<{ order: Order; signal: AbortSignal } | undefined> {
  const pods = await podsOn(job.kube, job.node, job.signal);
  const { situation, step, save } = await assessAfterFolding(job);
  const current = caseOf(situation);
  if (step.kind !== 'order' || !current) return undefined;
  const inTheWay = (scope: DrainScope): Pod[] =>
    podsInTheWay(planDrain(pods, drainContext(current, scope, pods, job.namespace)));

  if (step.scope && !step.scope.skip && inTheWay(step.scope).length > 0) {
    const { drain } = current.episode;
    await save(withEpisode(current.ledger, { drain: drain && { ...drain, report: undefined } }));
    return undefined;
  }
  const listed = inTheWay(WHOLE_NODE).slice(0, MAX_LISTED_PODS).map(podName);
  // The deadline starts before the lease does, so the request cannot outlast it.
  const signal = withDeadline(job.signal, REQUEST_DEADLINE_MS);
  const order = intend(current, step.plan, { namespace: job.namespace, pods: listed }, Date.now());
  await save(withOrder(current.ledger, order));
  return { order, signal };
}

/** Whether a request that got no answer has turned out to have had an effect. */
async function hasLanded(job: Job, order: Order): Promise<boolean> {
  const change = await look(job, order);
  if (['intended', 'dropped'].includes(change(order).state)) return false;
  await amend(job, order, change);
  return true;
}

/** If someone has deleted the external drain's resource, the other scheduler may be running work again. */
async function confirmExternalDrain(job: Job, ledger: Ledger): Promise<void> {
  const done = episodeOrders(ledger, 'external-drain').find((order) => order.state === 'succeeded' && lingers(order));
  if (done && (await providerFor(done).observe(done, job)).state === 'absent')
    await amend(job, done, (stored) => finish(stored, 'failed', 'its request was deleted', Date.now()));
}

/** Asks the provider, and returns what its answer does to the order. */
async function look(job: Job, order: Order): Promise<(order: Order) => Order> {
  const askedAt = Date.now();
  const seen = await providerFor(order).observe(order, job);
  // Only the Node can tell why a request is gone, and only if it is read afterwards.
  const node =
    seen.state === 'absent' ? await job.kube.find<Node>(nodePath(job.node), { signal: job.signal }) : undefined;
  return (stored) => afterObservation(stored, seen, node, askedAt);
}

async function record(job: Job, order: Order, change: (stored: Order) => Order): Promise<string> {
  await amend(job, order, change);
  return `${order.name} is ${change(order).state}`;
}

/** Changes an order, unless someone else has moved it on since we read it. */
async function amend(job: Job, read: Order, change: (stored: Order) => Order): Promise<void> {
  await job.store.ledgers.update(job.node, (ledger) => {
    const stored = ledger.orders.find(({ number }) => number === read.number);
    const unmoved = stored?.state === read.state && stored.withdrawal?.since === read.withdrawal?.since;
    return unmoved ? withOrder(ledger, change(stored)) : ledger;
  });
}
