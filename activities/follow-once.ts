import { sameValue } from '../core/equality.js';
import { providerText } from '../core/reasons/endings.js';
import { withRequest } from '../core/repair/episode-requests.js';
import { withState, type ProviderRequest } from '../core/repair/request.js';
import type { Step } from '../core/steps/step.js';
import { KubeError } from '../platform/kube/errors.js';
import { retryOnConflict } from '../platform/store/documents.js';
import type { NodeContext } from './context.js';
import { planStep, type PlannedStep } from './plan-step.js';
import { providerFor } from './providers/index.js';
import { amend, look, progressOf, type Change } from './request-records.js';

type Withdrawing = Extract<Step, { kind: 'withdraw' }>;

/** Any provider needs a moment to take a request up. To record that would only cost each repair a decision. */
export const TAKE_UP_MS = 2000;

/** One look at the request that the node waits for. Undefined if nothing has changed. */
export function followOnce(ctx: NodeContext): Promise<string | undefined> {
  return retryOnConflict(async () => {
    const planned = await planStep(ctx);
    const { situation, step, save } = planned;
    if (step.kind === 'withdraw') return withdraw(ctx, step, planned);
    if (step.kind !== 'follow') return 'no longer wanted';
    await save(situation.ledger);
    const change = await look(ctx, step.request);
    // Returning also tells the workflow that a failure is over.
    return isWorthRecording(step.request, change) || situation.ledger.problem
      ? record(ctx, step.request, change)
      : undefined;
  });
}

export function isWorthRecording(request: ProviderRequest, change: Change): boolean {
  const next = change(request);
  const isYoung = Date.now() < request.createdAt + Math.min(TAKE_UP_MS, request.task.timeout / 2);
  const justSent = isYoung && request.state === 'running' && next.stall?.state === 'not-begun' && !next.stall.lasting;
  return !justSent && !sameValue(next, request);
}

async function withdraw(
  ctx: NodeContext,
  step: Withdrawing,
  { situation, save }: PlannedStep,
): Promise<string | undefined> {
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
  if (now < (request.echoUntil ?? 0)) return undefined;

  const refusal = await provider.withdraw(request, ctx).then(() => undefined, explainRefusal);
  const observed = await look(ctx, request);
  const change: Change = (stored) =>
    observed({ ...stored, withdrawal: stored.withdrawal && { ...stored.withdrawal, refusal } });
  return !sameValue(change(request), request) || ledger.problem ? record(ctx, request, change) : undefined;
}

/** A webhook that is down refuses deletions. Temporal's back-off would then lose the race with its controller's return. */
function explainRefusal(error: unknown): string {
  if (error instanceof KubeError && error.fromAdmission) return providerText(error.detail);
  throw error;
}

async function record(ctx: NodeContext, request: ProviderRequest, change: Change): Promise<string> {
  await amend(ctx, request, change);
  const { state, stall, unconfirmed } = change(request);
  return `${request.name} is ${unconfirmed ? 'unconfirmed' : state === 'running' ? (stall?.state ?? state) : state}`;
}
