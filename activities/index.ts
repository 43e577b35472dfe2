import { Context as Activity } from '@temporalio/activity';
import { LRUCache } from 'lru-cache';
import type { NodeInput } from '../contract/node.js';
import type { Decision } from '../core/decision.js';
import type { Gate } from '../core/limits/books.js';
import type { StepKind } from '../core/steps/step.js';
import { READING_LIFETIME_MS, type Reading } from './assess.js';
import { keepBooks, type Agenda, type Minutes } from './breaker.js';
import { close } from './close.js';
import type { Context, Job } from './context.js';
import { decide } from './decide.js';
import { drain, startDrain } from './drain.js';
import { reportFailure } from './failures.js';
import { quarantine, release } from './marks.js';
import { followOrder, placeOrder } from './orders.js';
import { askPermit, givePermitsBack } from './permits.js';
import { sweep } from './sweep.js';

export interface StepInput extends NodeInput {
  /** The `readAt` of the decision that called for this step. */
  readAt?: number;
}

export interface Decided extends Decision {
  /** Set if the worker has kept what it read for the step. */
  readAt?: number;
}

export interface StepResult {
  /** For people who read the history. */
  did?: string;
  /** A local activity decides what follows it, which spares the workflow one call. */
  next?: Decided;
}

type StepActivity<Input = StepInput> = (input: Input) => Promise<StepResult>;

export interface NodeActivities {
  decide: (input: NodeInput & { completed?: StepKind }) => Promise<Decided>;
  askPermit: StepActivity<StepInput & { gate: Gate }>;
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

const HEARTBEAT_MS = 2000;

export function createActivities(context: Context): NodeActivities & FleetActivities {
  const running = new Map<string, AbortController>();
  const readings = new LRUCache<string, Reading>({ max: 500, ttl: READING_LIFETIME_MS });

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

  async function decideAndKeepReading(job: Job, completed?: StepKind): Promise<Decided> {
    const decision = await decide(job, completed);
    if (!job.handedOver) return decision;
    readings.set(job.node, job.handedOver);
    return { ...decision, readAt: job.handedOver.now };
  }

  function step<Input extends StepInput>(
    kind: StepKind,
    work: (job: Job, input: Input) => Promise<string | void>,
  ): StepActivity<Input> {
    return (input) =>
      run(kind, input, async (job) => {
        const { isLocal } = Activity.current().info;
        const reading = readings.get(job.node);
        readings.delete(job.node);
        if (isLocal && reading?.now === input.readAt) job.handedOver = reading;
        const did = (await work(job, input)) ?? undefined;
        // If deciding fails, the workflow tries it by itself.
        return { did, next: isLocal ? await decideAndKeepReading(job, kind).catch(() => undefined) : undefined };
      });
  }

  return {
    decide: (input) => run('decide', input, (job) => decideAndKeepReading(job, input.completed)),
    askPermit: step('askPermit', (job, { gate }) => askPermit(job, gate)),
    givePermitsBack: step('givePermitsBack', givePermitsBack),
    quarantine: step('quarantine', quarantine),
    startDrain: step('drain', startDrain),
    drain: step('drain', drain),
    placeOrder: step('order', placeOrder),
    followOrder: step('follow', followOrder),
    withdrawOrder: step('withdraw', followOrder),
    release: step('release', release),
    close: step('close', close),
    keepBooks: (agenda) => keepBooks(context, agenda),
    sweep: () => sweep(context),
  };
}
