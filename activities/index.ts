import { Context as Activity } from '@temporalio/activity';
import type { NodeInput } from '../contract/node.js';
import type { Decision } from '../core/decision.js';
import type { Gate } from '../core/limits/breaker-state.js';
import type { StepKind } from '../core/steps/step.js';
import { keepBooks, type Agenda, type Minutes } from './breaker.js';
import { close } from './close.js';
import type { Context, Job } from './context.js';
import { decide } from './decide.js';
import { drain, startDrain } from './drain.js';
import { reportFailure } from './failures.js';
import { followOrder } from './follow.js';
import type { HeadStart } from './head-start.js';
import { quarantine, release } from './marks.js';
import { OrderWatch } from './request-watch.js';
import { placeOrder } from './requests.js';
import { askPermit, givePermitsBack } from './permits.js';
import { protectAndDecide } from './protect.js';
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
  keepBooks(agenda: Agenda): Promise<Minutes>;
  sweep(): Promise<string>;
}

const HEARTBEAT_MS = 5000;

export function createActivities(context: Context, headStart: HeadStart): NodeActivities & FleetActivities {
  const running = new Map<string, AbortController>();
  const orders = new OrderWatch(context.kube);

  /** Temporal tells an abandoned activity only by heartbeat. A node's next step ends it at once. */
  async function run<T>(step: StepKind | 'decide', { node }: NodeInput, work: (job: Job) => Promise<T>): Promise<T> {
    const activity = Activity.current();
    const own = new AbortController();
    activity.cancellationSignal.addEventListener('abort', () => own.abort(activity.cancellationSignal.reason));
    if (step !== 'decide') {
      running.get(node)?.abort(new Error('a later step has taken over'));
      running.set(node, own);
    }
    const heartbeats = activity.info.isLocal ? undefined : setInterval(() => activity.heartbeat(), HEARTBEAT_MS);
    const job = { ...context, node, signal: own.signal };
    try {
      return await work(job);
    } catch (error) {
      own.signal.throwIfAborted();
      throw await reportFailure(job, step, error);
    } finally {
      clearInterval(heartbeats);
      if (running.get(node) === own) running.delete(node);
    }
  }

  function step<Input extends NodeInput>(
    kind: StepKind,
    work: (job: Job, input: Input) => Promise<string | void>,
  ): StepActivity<Input> {
    return (input) =>
      run(kind, input, async (job) => {
        const { isLocal } = Activity.current().info;
        const did = (await work(job, input)) ?? undefined;
        // If deciding fails, the workflow tries it by itself.
        return { did, next: isLocal ? await decide(job, kind).catch(() => undefined) : undefined };
      });
  }

  return {
    decide: (input) =>
      run('decide', input, async (job) =>
        input.protect ? protectAndDecide(job, await headStart.take(job.node)) : decide(job, input.completed),
      ),
    askPermit: step('askPermit', (job, { gate }) => askPermit(job, gate)),
    givePermitsBack: step('givePermitsBack', givePermitsBack),
    quarantine: step('quarantine', async (job) => ((await quarantine(job)) ? 'quarantined' : 'no longer wanted')),
    startDrain: step('drain', startDrain),
    drain: step('drain', drain),
    placeOrder: step('order', placeOrder),
    followOrder: step('follow', (job) => followOrder(job, orders)),
    withdrawOrder: step('withdraw', (job) => followOrder(job, orders)),
    release: step('release', release),
    close: step('close', close),
    async keepBooks(agenda) {
      const minutes = await keepBooks(context, agenda);
      await context.breaker.letCordonPass();
      return minutes;
    },
    sweep: () => sweep(context),
  };
}
