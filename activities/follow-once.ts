import { sameValue } from '../core/equality.js';
import { providerText } from '../core/reasons/endings.js';
import { withRequest } from '../core/repair/episode-requests.js';
import { withState, type ProviderRequest } from '../core/repair/request.js';
import { worthRecordingAt } from '../core/repair/take-up.js';
import type { Step } from '../core/steps/step.js';
import { KubeError } from '../platform/kube/errors.js';
import { retryOnConflict } from '../platform/store/documents.js';
import type { NodeContext } from './context.js';
import { planStep, type PlannedStep } from './plan-step.js';
import { providerFor } from './providers/index.js';
import { amend, look, progressOf, type Change } from './request-records.js';

type Withdrawing = Extract<Step, { kind: 'withdraw' }>;

/** What a look has come to: a change, for the workflow's history, or a request that has to be waited for. */
export type Followed = { change: string } | { change?: undefined; request: ProviderRequest; lookAgainAt: number };

/** One look at the request that the node waits for. `beforeLook` can begin to watch it, so that no change is missed. */
export function followOnce(
  ctx: NodeContext,
  beforeLook?: (request: ProviderRequest) => Promise<void>,
): Promise<Followed> {
  return retryOnConflict(async () => {
    const planned = await planStep(ctx);
    const { situation, step, save } = planned;
    if (step.kind === 'withdraw') return withdraw(ctx, step, planned);
    if (step.kind !== 'follow') return { change: 'no longer wanted' };
    const { request } = step;
    const { ledger } = await save(situation.ledger);
    await beforeLook?.(request);
    const change = await look(ctx, request);
    // Returning also tells the workflow that a failure is over.
    const lookAgainAt = ledger.problem ? 0 : worthRecordingAt(request, change(request), ledger);
    return lookAgainAt <= Date.now() ? record(ctx, request, change) : { request, lookAgainAt };
  });
}

async function withdraw(ctx: NodeContext, step: Withdrawing, { situation, save }: PlannedStep): Promise<Followed> {
  const { ledger, node, now } = situation;
  const provider = providerFor(step.request);
  let { request } = step;

  // Its object is the only witness of whether it has begun or ended, so that is read before each try to delete it.
  const isOpen = request.finishedAt === undefined && request.task.provider !== 'validator';
  if (isOpen && (!request.withdrawal || request.stall)) {
    const change = await look(ctx, request);
    if (!sameValue(progressOf(change(request)), progressOf(request))) return record(ctx, request, change);
  }
  if (!request.withdrawal) {
    await ctx.guard.checkIfPossible();
    const withdrawal = {
      since: now,
      done: false,
      lendsCordon: !!node && !!provider.uncordonsOnWithdrawal?.(request, node),
    };
    request = {
      ...(request.finishedAt === undefined ? withState(request, step.verdict, step.ending) : request),
      withdrawal,
    };
  }
  await save(withRequest(ledger, request));
  if (now < (request.echoUntil ?? 0)) return { request, lookAgainAt: now };

  const refusal = await provider.withdraw(request, ctx).then(() => undefined, explainRefusal);
  const observed = await look(ctx, request);
  const change: Change = (stored) =>
    observed({ ...stored, withdrawal: stored.withdrawal && { ...stored.withdrawal, refusal } });
  return !sameValue(change(request), request) || ledger.problem
    ? record(ctx, request, change)
    : { request, lookAgainAt: now };
}

/** A webhook that is down refuses deletions. Temporal's back-off would then lose the race with its controller's return. */
function explainRefusal(error: unknown): string {
  if (error instanceof KubeError && error.fromAdmission) return providerText(error.detail);
  throw error;
}

async function record(ctx: NodeContext, request: ProviderRequest, change: Change): Promise<Followed> {
  await amend(ctx, request, change);
  const { state, stall, unconfirmed } = change(request);
  const shown = unconfirmed ? 'unconfirmed' : state === 'running' ? (stall?.state ?? state) : state;
  return { change: `${request.name} is ${shown}` };
}
