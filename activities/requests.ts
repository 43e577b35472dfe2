import { drainContext, planDrain, podsInTheWay } from '../core/drain/plan.js';
import { podName } from '../core/drain/pods.js';
import { WHOLE_NODE, type DrainScope } from '../core/drain/progress.js';
import type { Node, Pod } from '../core/kubernetes.js';
import { withEpisode, type Ledger } from '../core/ledger.js';
import { episodeRequests, withoutIntent, withRequest } from '../core/repair/episode-requests.js';
import { afterObservation, finish, intend, REQUEST_DEADLINE_MS } from '../core/repair/lifecycle.js';
import { isInFlight, lingers, type ProviderRequest } from '../core/repair/request.js';
import { openSituation } from '../core/steps/next-step.js';
import { messageOf } from '../core/text.js';
import { withDeadline } from '../platform/deadline.js';
import { nodePath } from '../platform/kube/paths.js';
import { podsOn } from '../platform/kube/pods.js';
import { retryOnConflict } from '../platform/store/documents.js';
import { WebhookError } from '../platform/webhook.js';
import type { NodeContext } from './context.js';
import { isLasting } from './failures.js';
import { planStep, planStepAfterFolding } from './plan-step.js';
import { providerFor } from './providers/index.js';
import { Refused } from './providers/provider.js';

const MAX_LISTED_PODS = 200;

/** Stores the intent, and only then asks the provider. */
export async function sendRequest(ctx: NodeContext): Promise<string> {
  const { ledger } = await ctx.store.ledgers.read(ctx.node);
  const unanswered = ledger.orders.find((request) => request.state === 'intended');
  if (unanswered && (await hasLanded(ctx, unanswered))) return `${unanswered.name} had arrived`;
  await confirmExternalDrain(ctx, ledger);

  const intent = await retryOnConflict(() => storeIntent(ctx));
  if (!intent) return 'no longer wanted';
  const { request, signal } = intent;
  try {
    await providerFor(request).send(request, { ...ctx, signal });
  } catch (error) {
    const harmless = isLasting(error) || (error instanceof WebhookError && error.harmless);
    if (error instanceof Refused || (harmless && request.purpose === 'collect-logs')) {
      await amend(ctx, request, (stored) => finish(stored, 'refused', messageOf(error), Date.now()));
      return `refused: ${messageOf(error)}`;
    }
    // If an earlier call may still land, the request stays intended, whatever this one was told.
    if (harmless && request.number !== unanswered?.number)
      await ctx.store.ledgers.update(ctx.node, (stored) => withoutIntent(stored, request));
    throw error;
  }
  await amend(ctx, request, (stored) => ({ ...stored, state: 'running', leaseUntil: undefined }));
  return `${request.name} requested`;
}

/** One look at the request in flight. Undefined if nothing has changed. */
export function followOnce(ctx: NodeContext): Promise<string | undefined> {
  return retryOnConflict(() => advance(ctx));
}

async function advance(ctx: NodeContext): Promise<string | undefined> {
  const { situation, step, save } = await planStep(ctx);
  if (step.kind !== 'follow' && step.kind !== 'withdraw') return 'no longer wanted';
  const { ledger, now } = situation;
  let { request } = step;

  if (step.kind === 'withdraw' && !request.withdrawal) {
    // It may have ended while nobody looked, as when an outage outlasted its timeout.
    const runsUnwatched = request.task.provider !== 'validator';
    const ended = runsUnwatched && request.state === 'running' && (await look(ctx, request));
    if (ended && !isInFlight(ended(request))) return record(ctx, request, ended);
    request = { ...request, state: step.verdict, why: step.why, withdrawal: { since: now, done: false } };
  }
  await save(withRequest(ledger, request));
  if (request.withdrawal && now < (request.echoUntil ?? 0)) return undefined;
  if (request.withdrawal) await providerFor(request).withdraw(request, ctx);
  const change = await look(ctx, request);
  const next = change(request);
  // Returning also tells the workflow that a failure is over.
  return next.state !== request.state || !isInFlight(next) || ledger.problem ? record(ctx, request, change) : undefined;
}

async function storeIntent(ctx: NodeContext): Promise<{ request: ProviderRequest; signal: AbortSignal } | undefined> {
  const pods = await podsOn(ctx.kube, ctx.node, ctx.signal);
  const { situation, step, save } = await planStepAfterFolding(ctx);
  const current = openSituation(situation);
  if (step.kind !== 'order' || !current) return undefined;
  const inTheWay = (scope: DrainScope): Pod[] =>
    podsInTheWay(planDrain(pods, drainContext(current, scope, pods, ctx.namespace)));

  if (step.scope && !step.scope.skip && inTheWay(step.scope).length > 0) {
    const { drain } = current.episode;
    await save(withEpisode(current.ledger, { drain: drain && { ...drain, report: undefined } }));
    return undefined;
  }
  const listed = inTheWay(WHOLE_NODE).slice(0, MAX_LISTED_PODS).map(podName);
  // The deadline starts before the lease does, so the request cannot outlast it.
  const signal = withDeadline(ctx.signal, REQUEST_DEADLINE_MS);
  const request = intend(current, step.plan, { namespace: ctx.namespace, pods: listed }, Date.now());
  await save(withRequest(current.ledger, request));
  return { request, signal };
}

/** Whether a request that got no answer has turned out to have had an effect. */
async function hasLanded(ctx: NodeContext, request: ProviderRequest): Promise<boolean> {
  const change = await look(ctx, request);
  if (['intended', 'dropped'].includes(change(request).state)) return false;
  await amend(ctx, request, change);
  return true;
}

/** If someone has deleted the external drain's resource, the other scheduler may be running work again. */
async function confirmExternalDrain(ctx: NodeContext, ledger: Ledger): Promise<void> {
  const done = episodeRequests(ledger, 'external-drain').find(
    (request) => request.state === 'succeeded' && lingers(request),
  );
  if (done && (await providerFor(done).observe(done, ctx)).state === 'absent')
    await amend(ctx, done, (stored) => finish(stored, 'failed', 'its request was deleted', Date.now()));
}

/** Asks the provider, and returns what its answer does to the request. */
async function look(
  ctx: NodeContext,
  request: ProviderRequest,
): Promise<(request: ProviderRequest) => ProviderRequest> {
  const askedAt = Date.now();
  const seen = await providerFor(request).observe(request, ctx);
  // Only the Node can tell why a request is gone, and only if it is read afterwards.
  const node =
    seen.state === 'absent' ? await ctx.kube.find<Node>(nodePath(ctx.node), { signal: ctx.signal }) : undefined;
  return (stored) => afterObservation(stored, seen, node, askedAt);
}

async function record(
  ctx: NodeContext,
  request: ProviderRequest,
  change: (stored: ProviderRequest) => ProviderRequest,
): Promise<string> {
  await amend(ctx, request, change);
  return `${request.name} is ${change(request).state}`;
}

/** Changes a request, unless someone else has moved it on since we read it. */
async function amend(
  ctx: NodeContext,
  read: ProviderRequest,
  change: (stored: ProviderRequest) => ProviderRequest,
): Promise<void> {
  await ctx.store.ledgers.update(ctx.node, (ledger) => {
    const stored = ledger.orders.find(({ number }) => number === read.number);
    const unmoved = stored?.state === read.state && stored.withdrawal?.since === read.withdrawal?.since;
    return unmoved ? withRequest(ledger, change(stored)) : ledger;
  });
}
