import { close } from '../../../activities/close.js';
import type { NodeContext, StoredSnapshot } from '../../../activities/context.js';
import { decide } from '../../../activities/decide.js';
import { drainOnce } from '../../../activities/drain-pass.js';
import { reportFailure } from '../../../activities/failures.js';
import { quarantine, release } from '../../../activities/marks.js';
import { askPermit, givePermitsBack } from '../../../activities/permits.js';
import { protectAndDecide } from '../../../activities/protect.js';
import { followOnce, sendRequest } from '../../../activities/requests.js';
import type { Decision } from '../../../core/decision.js';
import type { StepKind } from '../../../core/steps/step.js';
import { canonical } from '../../../core/text.js';
import { retryOnConflict } from '../../../platform/store/documents.js';
import type { WakeReason } from '../../../platform/store/wakes.js';
import { Bell } from './clock.js';
import type { World } from './world.js';

/** What an activity that waits returns while there is nothing new. */
class NotYet {
  constructor(readonly changesAt = Infinity) {}
}

interface HandOver {
  storedSnapshot?: StoredSnapshot;
  since: number;
}

type Activity = (ctx: NodeContext, step: Decision) => Promise<unknown>;

const follow: Activity = async (ctx) => (await followOnce(ctx)) ?? new NotYet();

const drain: Activity = async (ctx) => {
  const pass = await retryOnConflict(() => drainOnce(ctx));
  const same = pass?.report.blockers[0] && !pass.wasFailing && canonical(pass.report) === canonical(pass.earlier);
  return same && new NotYet(Math.min(...pass.plans.map((plan) => plan.changesAt ?? Infinity)));
};

export const ACTIVITIES: Record<Exclude<StepKind, 'wait' | 'finish'>, Activity> = {
  askPermit: (ctx, { gate = 'quarantine' }) => askPermit(ctx, gate),
  givePermitsBack: (ctx) => givePermitsBack(ctx),
  quarantine: (ctx) => quarantine(ctx),
  drain,
  order: (ctx) => sendRequest(ctx),
  follow,
  withdraw: follow,
  release: (ctx) => release(ctx),
  close: (ctx) => close(ctx),
};

const DAY_MS = 86_400_000;
const RETRY_MS = 2000;
const FIRST_POLL_MS = 8000;

/** The loop of `workflows/node.ts` and `node-run.ts`, which cannot run without Temporal. The activities are real. */
export class NodeWorkflow {
  /** The decision that it is waiting on, if it is. */
  waitingOn?: Decision;
  terminated = false;
  private readonly bell: Bell;
  private poll?: { bell: Bell; stirred: boolean };
  private begun = false;
  private woken = false;
  private retryAsked = false;
  private completed?: StepKind;
  private handOver?: HandOver;

  constructor(
    private readonly world: World,
    private readonly node: string,
  ) {
    this.bell = new Bell(world.clock);
  }

  signal(name: WakeReason['signal']): void {
    this.woken = true;
    this.retryAsked ||= name === 'retry';
    this.bell.ring();
  }

  /** Stands in for quick polling, which would make long waits slow to simulate. */
  stir(): void {
    if (this.poll) this.poll.stirred = true;
    this.poll?.bell.ring();
  }

  async run(): Promise<void> {
    for (let step = await this.decide(); step; step = await this.decide()) {
      if (step.kind === 'wait') await this.wait(step);
      else if (step.kind !== 'finish') await this.perform(step, ACTIVITIES[step.kind]);
      else if (!this.woken) return;
    }
  }

  private async decide(): Promise<Decision | undefined> {
    const { completed, begun } = this;
    this.completed = undefined;
    this.begun = true;
    await this.world.clock.sleep(1);
    let from = completed && !this.woken ? this.handOver : undefined;
    while (!this.terminated) {
      this.woken = this.retryAsked = false;
      const decided = await (begun ? this.attempt('decide', (ctx) => decide(ctx, completed), from) : this.protect());
      from = undefined;
      if (decided) return decided.result;
      await this.world.clock.sleep(RETRY_MS);
    }
    return undefined;
  }

  private async protect(): Promise<{ result: Decision } | undefined> {
    const { headStart, since = Date.now() } = this.world.headStarts.get(this.node) ?? {};
    const storedSnapshot = await headStart?.take(this.node);
    return this.attempt('decide', (ctx) => protectAndDecide(ctx, storedSnapshot), storedSnapshot && { since });
  }

  /** Each signal and timer brings a new decision, which may end the step. A pass that is under way runs on. */
  private async perform(step: Decision, activity: Activity): Promise<void> {
    const waits = ['drain', 'follow', 'withdraw'].includes(step.kind) && !step.firstPass;
    const tried = waits ? undefined : await this.attempt(step.kind, (ctx) => activity(ctx, step));
    this.handOver = tried?.handOver;
    const task = { done: tried !== undefined, cancelled: false };
    if (!task.done) this.world.clock.after(0, () => this.keepTrying(step, activity, task));
    for (let latest: Decision | undefined = step; !task.done && latest?.key === step.key;) {
      await this.wait(latest, () => task.done);
      latest = task.done || this.retryAsked ? undefined : await this.decide();
    }
    task.cancelled = true;
    if (task.done) this.completed = step.kind;
  }

  private async keepTrying(
    step: Decision,
    activity: Activity,
    task: { done: boolean; cancelled: boolean },
  ): Promise<void> {
    const { clock } = this.world;
    for (let pause = FIRST_POLL_MS; !task.cancelled && !this.terminated;) {
      const poll = (this.poll = { bell: new Bell(clock), stirred: false });
      const tried = await this.attempt(step.kind, (ctx) => activity(ctx, step));
      if (tried?.result instanceof NotYet) {
        await poll.bell.until(() => poll.stirred, Math.min(pause, tried.result.changesAt - clock.now));
        pause = Math.min(pause * 2, DAY_MS);
      } else if (tried) {
        task.done = true;
        return this.bell.ring();
      } else await clock.sleep(RETRY_MS);
    }
  }

  private async wait(step: Decision, done = (): boolean => false): Promise<void> {
    this.waitingOn = step;
    const least = step.phase === 'held' ? this.world.options.leastWaitWhileHeld : 0;
    await this.bell.until(() => this.woken || done(), Math.max(least, Math.min(step.waitMs ?? DAY_MS, DAY_MS)));
    this.waitingOn = undefined;
  }

  /** A first try may start from what the last one read, which then is as old as that one. */
  private attempt<T>(
    step: string,
    work: (ctx: NodeContext) => Promise<T>,
    from?: HandOver,
  ): Promise<{ result: T; handOver?: HandOver } | undefined> {
    const link = this.world.options.network.connect(this.node);
    link.since = from?.since ?? link.since;
    const tried = this.world.attempt(async (context) => {
      const ctx: NodeContext = {
        ...context,
        node: this.node,
        signal: new AbortController().signal,
        handedOver: from?.storedSnapshot,
      };
      try {
        return {
          result: await work(ctx),
          handOver: ctx.handedOver && { storedSnapshot: ctx.handedOver, since: link.since },
        };
      } catch (error) {
        await reportFailure(ctx, step, error);
        throw error;
      }
    }, link);
    return tried.then((outcome) => outcome?.result);
  }
}
