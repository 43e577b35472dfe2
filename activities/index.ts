import { Context as Activity } from '@temporalio/activity';
import type { NodeInput } from '../contract/node.js';
import type { Decision } from '../core/decision.js';
import type { Gate } from '../core/limits/gates.js';
import type { StepKind } from '../core/steps/step.js';
import { takeTurn, type TurnInput, type TurnResult } from './breaker.js';
import { close } from './close.js';
import type { Context, NodeContext } from './context.js';
import { decide } from './decide.js';
import { drain, startDrain } from './drain.js';
import { reportFailure } from './failures.js';
import { followRequest } from './follow.js';
import type { HeadStart } from './head-start.js';
import { quarantine, release } from './marks.js';
import { askPermit, givePermitsBack } from './permits.js';
import { protectAndDecide } from './protect.js';
import { RequestWatch } from './request-watch.js';
import { sendRequest } from './requests.js';
import { sweep } from './sweep.js';

export interface DecideInput extends NodeInput {
  /** The step that has just succeeded. */
  completed?: StepKind;
  /** Whether to put on the marks that are due, before deciding what follows. */
  protect?: boolean;
}

export interface StepResult {
  /** For people who read the history. */
  did?: string;
  /** A local activity decides what follows it, which spares the workflow one call. */
  next?: Decision;
}

type StepActivity<Input = NodeInput> = (input: Input) => Promise<StepResult>;

export interface NodeActivities {
  decide: (input: DecideInput) => Promise<Decision>;
  askPermit: StepActivity<NodeInput & { gate: Gate }>;
  givePermitsBack: StepActivity;
  quarantine: StepActivity;
  startDrain: StepActivity;
  drain: StepActivity;
  placeOrder: StepActivity;
  followOrder: StepActivity;
  withdrawOrder: StepActivity;
  release: StepActivity;
  close: StepActivity;
}

export interface FleetActivities {
  keepBooks(input: TurnInput): Promise<TurnResult>;
  sweep(): Promise<string>;
}

const HEARTBEAT_MS = 5000;

export function createActivities(context: Context, headStart: HeadStart): NodeActivities & FleetActivities {
  const running = new Map<string, AbortController>();
  const requests = new RequestWatch(context.kube);

  /** Temporal tells an abandoned activity only by heartbeat. A node's next step ends it at once. */
  async function run<T>(
    step: StepKind | 'decide',
    { node }: NodeInput,
    work: (ctx: NodeContext) => Promise<T>,
  ): Promise<T> {
    const activity = Activity.current();
    const own = new AbortController();
    activity.cancellationSignal.addEventListener('abort', () => own.abort(activity.cancellationSignal.reason));
    if (step !== 'decide') {
      running.get(node)?.abort(new Error('a later step has taken over'));
      running.set(node, own);
    }
    const heartbeats = activity.info.isLocal ? undefined : setInterval(() => activity.heartbeat(), HEARTBEAT_MS);
    const ctx = { ...context, node, signal: own.signal };
    try {
      return await work(ctx);
    } catch (error) {
      own.signal.throwIfAborted();
      throw await reportFailure(ctx, step, error);
    } finally {
      clearInterval(heartbeats);
      if (running.get(node) === own) running.delete(node);
    }
  }

  function step<Input extends NodeInput>(
    kind: StepKind,
    work: (ctx: NodeContext, input: Input) => Promise<string | void>,
  ): StepActivity<Input> {
    return (input) =>
      run(kind, input, async (ctx) => {
        const { isLocal } = Activity.current().info;
        const did = (await work(ctx, input)) ?? undefined;
        // If deciding fails, the workflow tries it by itself.
        return { did, next: isLocal ? await decide(ctx, kind).catch(() => undefined) : undefined };
      });
  }

  return {
    decide: (input) =>
      run('decide', input, async (ctx) =>
        input.protect ? protectAndDecide(ctx, await headStart.take(ctx.node)) : decide(ctx, input.completed),
      ),
    askPermit: step('askPermit', (ctx, { gate }) => askPermit(ctx, gate)),
    givePermitsBack: step('givePermitsBack', givePermitsBack),
    quarantine: step('quarantine', async (ctx) => ((await quarantine(ctx)) ? 'quarantined' : 'no longer wanted')),
    startDrain: step('drain', startDrain),
    drain: step('drain', drain),
    placeOrder: step('order', sendRequest),
    followOrder: step('follow', (ctx) => followRequest(ctx, requests)),
    withdrawOrder: step('withdraw', (ctx) => followRequest(ctx, requests)),
    release: step('release', release),
    close: step('close', close),
    async keepBooks(input) {
      const result = await takeTurn(context, input);
      await context.breaker.letCordonPass();
      return result;
    },
    sweep: () => sweep(context),
  };
}
