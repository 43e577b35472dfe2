import { drainContext, planDrain, podsInTheWay } from '../core/drain/plan.js';
import { podName } from '../core/drain/pods.js';
import { WHOLE_NODE, type DrainScope } from '../core/drain/progress.js';
import type { Pod } from '../core/kubernetes.js';
import { withEpisode, type Ledger } from '../core/ledger.js';
import { because } from '../core/reasons/words.js';
import { episodeRequests, withoutIntent, withRequest } from '../core/repair/episode-requests.js';
import { intend, REQUEST_DEADLINE_MS } from '../core/repair/intent.js';
import type { Observation } from '../core/repair/lifecycle.js';
import { finish, lingers, type ProviderRequest } from '../core/repair/request.js';
import { openSituation } from '../core/steps/next-step.js';
import { messageOf } from '../core/text.js';
import { withDeadline } from '../platform/deadline.js';
import { podsOn } from '../platform/kube/pods.js';
import { retryOnConflict } from '../platform/store/documents.js';
import { WebhookError } from '../platform/webhook.js';
import type { NodeContext } from './context.js';
import { isDrained } from './drain-check.js';
import { isLasting } from './failures.js';
import { planStepAfterFolding } from './plan-step.js';
import { providerFor } from './providers/index.js';
import { Inconclusive } from './providers/provider.js';
import { amend, changeBy, look } from './request-records.js';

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
  const seen = await providerFor(request)
    .send(request, { ...ctx, signal })
    .catch(async (error: unknown): Promise<Observation> => {
      const harmless = isLasting(error) || (error instanceof WebhookError && error.harmless);
      if (harmless && request.purpose === 'collect-logs') return { state: 'refused', why: messageOf(error) };
      // If an earlier call may still land, the request stays intended, whatever this one was told.
      if (harmless && request.number !== unanswered?.number)
        await ctx.store.ledgers.update(ctx.node, (stored) => withoutIntent(stored, request));
      const overdue = Date.now() >= (ledger.problem?.since ?? Infinity) + request.task.timeout;
      throw overdue && !isLasting(error) ? new Inconclusive(messageOf(error), { cause: error }) : error;
    });
  await amend(ctx, request, await changeBy(ctx, seen ?? { state: 'running' }, Date.now()));
  return seen ? `${seen.state}${because(seen.why)}` : `${request.name} requested`;
}

async function storeIntent(ctx: NodeContext): Promise<{ request: ProviderRequest; signal: AbortSignal } | undefined> {
  const pods = await podsOn(ctx.kube, ctx.node, ctx.signal);
  const { situation, step, save } = await planStepAfterFolding(ctx);
  const current = openSituation(situation);
  if (step.kind !== 'order' || !current) return undefined;
  const inTheWay = (scope: DrainScope): Pod[] =>
    podsInTheWay(planDrain(pods, drainContext(current, scope, pods, ctx.namespace)));

  if (step.scope && !step.scope.skip && !(await isDrained(ctx, current, step.scope, pods))) {
    const { drain } = current.episode;
    await save(withEpisode(current.ledger, { drain: drain && { ...drain, report: undefined } }));
    return undefined;
  }
  const listed = inTheWay(WHOLE_NODE).slice(0, MAX_LISTED_PODS).map(podName);
  // The deadline starts before the lease does, so the request cannot outlast it.
  const signal = withDeadline(ctx.signal, REQUEST_DEADLINE_MS);
  const request = intend(current, step.plan, { namespace: ctx.namespace, pods: listed }, Date.now());
  await save(withRequest(current.ledger, request));
  try {
    await ctx.guard.checkpoint();
    // Once a call is cut off, nobody can tell that it never left.
    signal.throwIfAborted();
  } catch (error) {
    if (!request.echoUntil) await ctx.store.ledgers.update(ctx.node, (stored) => withoutIntent(stored, request));
    throw error;
  }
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
    await amend(ctx, done, (stored) => finish(stored, 'failed', { code: 'deleted', said: undefined }, Date.now()));
}
