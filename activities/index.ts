import { Context as Activity } from '@temporalio/activity';
import type { NodeInput } from '../contract/node.js';
import type { Decision } from '../core/decision.js';
import type { Gate } from '../core/limits/books.js';
import type { StepKind } from '../core/steps/step.js';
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

export interface NodeActivities {
  decide(input: NodeInput & { completed?: StepKind }): Promise<Decision>;
  askPermit(input: NodeInput & { gate: Gate }): Promise<string>;
  givePermitsBack(input: NodeInput): Promise<void>;
  quarantine(input: NodeInput): Promise<void>;
  startDrain(input: NodeInput): Promise<string>;
  drain(input: NodeInput): Promise<string>;
  placeOrder(input: NodeInput): Promise<string>;
  followOrder(input: NodeInput): Promise<string>;
  withdrawOrder(input: NodeInput): Promise<string>;
  release(input: NodeInput): Promise<void>;
  close(input: NodeInput): Promise<void>;
}

export interface FleetActivities {
  keepBooks(agenda: Agenda): Promise<Minutes>;
  sweep(): Promise<string>;
}

const HEARTBEAT_MS = 2000;

export function createActivities(context: Context): NodeActivities & FleetActivities {
  const running = new Map<string, AbortController>();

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

  return {
    decide: (input) => run('decide', input, (job) => decide(job, input.completed)),
    askPermit: (input) => run('askPermit', input, (job) => askPermit(job, input.gate)),
    givePermitsBack: (input) => run('givePermitsBack', input, givePermitsBack),
    quarantine: (input) => run('quarantine', input, quarantine),
    startDrain: (input) => run('drain', input, startDrain),
    drain: (input) => run('drain', input, drain),
    placeOrder: (input) => run('order', input, placeOrder),
    followOrder: (input) => run('follow', input, followOrder),
    withdrawOrder: (input) => run('withdraw', input, followOrder),
    release: (input) => run('release', input, release),
    close: (input) => run('close', input, close),
    keepBooks: (agenda) => keepBooks(context, agenda),
    sweep: () => sweep(context),
  };
}
