import type { InputOf, NodeActivity, ResultOf } from '../../../contract/activities.js';
import type { NodeSignal } from '../../../contract/node.js';
import type { Decision } from '../../../core/decision.js';
import { seeNodeThrough } from '../../../workflows/node.js';
import { NodeRun } from '../../../workflows/node-run.js';
import type { Listing, NodeRuntime, Pending, Tried } from '../../../workflows/runtime.js';
import { activitiesOver, NotYet } from './activities.js';
import { Bell } from './clock.js';
import type { Host } from './host.js';

const DAY_MS = 86_400_000;
const RETRY_MS = 2000;
const FIRST_POLL_MS = 8000;
/** Where a terminated workflow stays. */
const never = (): Promise<never> => new Promise(() => undefined);

export interface NodeHost extends Host {
  /** A held node asks again every few minutes in case a call was lost. Where none can be, its timer may fire late. */
  leastWaitWhileHeld: number;
}

/** Runs the real node workflow, as Temporal would. */
export class SimulatedWorkflow implements NodeRuntime {
  /** The decision that it is waiting on, if it is. */
  waitingOn?: Decision;
  terminated = false;
  private readonly bell: Bell;
  private run: NodeRun;
  private handler?: (signal: NodeSignal) => void;
  private latest?: Decision;
  private listing?: Listing;
  private poll?: { bell: Bell; stirred: boolean };

  constructor(
    private readonly host: NodeHost,
    private readonly node: string,
  ) {
    this.bell = new Bell(host.clock);
    this.run = new NodeRun(node, this);
  }

  async untilItEnds(): Promise<void> {
    while (!(await seeNodeThrough(this.run))) this.run = new NodeRun(this.node, this);
  }

  signal(name: NodeSignal): void {
    this.handler?.(name);
    this.bell.ring();
  }

  /** Stands in for the watches of an activity that waits. */
  stir(): void {
    if (this.poll) this.poll.stirred = true;
    this.poll?.bell.ring();
  }

  onSignal(handler: (signal: NodeSignal) => void): void {
    this.handler = handler;
  }

  async waitUntil(isTrue: () => boolean, timeout = Infinity): Promise<void> {
    this.waitingOn = this.latest;
    await this.bell.until(isTrue, Math.max(timeout, this.latest?.phase === 'held' ? this.host.leastWaitWhileHeld : 0));
    this.waitingOn = undefined;
    if (this.terminated) await never();
  }

  async tryOnce<Name extends NodeActivity>(name: Name, input: InputOf<Name>): Promise<Tried<ResultOf<Name>>> {
    await this.host.clock.sleep(1);
    if (this.terminated) await never();
    return this.call(name, input, true).then(
      (result) => ({ result }),
      () => ({ lasting: false }),
    );
  }

  /** A try that is under way runs on after a cancellation. */
  keepTrying<Name extends NodeActivity>(name: Name, input: InputOf<Name>): Pending<ResultOf<Name>> {
    const { clock } = this.host;
    let cancelled = false;
    const tries = async (): Promise<ResultOf<Name>> => {
      await clock.sleep(0);
      for (let pause = FIRST_POLL_MS; !cancelled && !this.terminated;) {
        const poll = (this.poll = { bell: new Bell(clock), stirred: false });
        try {
          const result = await this.call(name, input, false);
          clock.after(0, () => this.bell.ring());
          return result;
        } catch (error) {
          if (error instanceof NotYet) {
            await poll.bell.until(() => poll.stirred, Math.min(pause, error.changesAt - clock.now));
            pause = Math.min(pause * 2, DAY_MS);
          } else await clock.sleep(RETRY_MS);
        }
      }
      return never();
    };
    return { result: tries(), cancel: () => (cancelled = true) };
  }

  showDetails(): void {}

  historyReaches(): boolean {
    return false;
  }

  published(): Partial<Listing> {
    return this.listing ?? {};
  }

  publish(listing: Listing): void {
    this.listing = listing;
  }

  private async call<Name extends NodeActivity>(
    name: Name,
    input: InputOf<Name>,
    isLocal: boolean,
  ): Promise<ResultOf<Name>> {
    const { host, node } = this;
    const activities = activitiesOver(host, host.network.connect(node), {
      isLocal,
    });
    const result = await activities[name](input);
    this.latest = ('kind' in result ? result : result.next) ?? this.latest;
    return result as ResultOf<Name>;
  }
}
