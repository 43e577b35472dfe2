import type { DecideInput, NodeActivity } from '../contract/activities.js';
import type { Decision } from '../core/decision.js';
import type { Listing, NodeRuntime, Pending } from './runtime.js';

type StepName = Exclude<NodeActivity, 'decide'>;

const DAY_MS = 86_400_000;
/** A worker that takes over replays every open run at once, and each replay must fit into one workflow task. */
const MAX_HISTORY_LENGTH = 120;
const REPEATS_BEFORE_SLOWING = 5;
const SLOWEST_REPEAT_MS = 30_000;

/** The machinery of one run of a node workflow: signals, timers, and interrupting a step that is no longer wanted. */
export class NodeRun {
  private readonly renewAt = Date.now() + DAY_MS;
  private woken = false;
  /** Counted, since a step and a decision made during it may both be waiting for the same one. */
  private retries = 0;
  private details = '';
  private completed?: Decision['kind'];
  private next?: Decision;
  private streak = { key: '', length: 0 };

  constructor(
    private readonly node: string,
    private readonly runtime: NodeRuntime,
  ) {
    runtime.onSignal((signal) => {
      this.woken = true;
      if (signal === 'retry') this.retries++;
    });
  }

  isDueForRenewal(): boolean {
    return this.runtime.historyReaches(MAX_HISTORY_LENGTH) || Date.now() >= this.renewAt;
  }

  /** The decision that came with the last step's result, unless a signal has made it stale. */
  async decide(): Promise<Decision> {
    const decision = (this.woken ? undefined : this.next) ?? (await this.decideAfresh());
    this.next = this.completed = undefined;
    this.runtime.showDetails((this.details = decision.details));
    return decision;
  }

  /** For a step that takes moments, unless something is wrong. */
  async quickly(step: Decision, activity: StepName, summary: string): Promise<void> {
    if (this.countRepeats(step) > REPEATS_BEFORE_SLOWING) await this.slowDown();
    const tried = await this.runtime.tryOnce(activity, { node: this.node, gate: step.gate }, summary);
    if ('lasting' in tried) return this.patiently(step, activity, summary);
    this.completed = step.kind;
    this.next = tried.result.next;
  }

  /** Runs a step for as long as it takes. Each signal and timer brings a new decision, which may end it. */
  async patiently(step: Decision, activity: StepName, summary: string): Promise<void> {
    const { retries } = this;
    const retried = (): boolean => this.retries > retries;
    const finished = await this.race(
      this.runtime.keepTrying(activity, { node: this.node, gate: step.gate }, summary),
      async (done) => {
        for (let latest = step; latest.key === step.key && !retried(); latest = await this.decide()) {
          await this.wait(latest, done);
          if (done() || retried() || this.isDueForRenewal()) return;
        }
      },
    );
    if (finished) this.completed = step.kind;
  }

  async wait(step: Decision, done = (): boolean => false): Promise<void> {
    this.streak = { key: '', length: 0 };
    if (!step.brief || this.runtime.published().phase) this.publish(step);
    const timeout = Math.max(1, Math.min(step.waitMs ?? Infinity, this.renewAt - Date.now()));
    await this.runtime.waitUntil(() => this.woken || done(), timeout, `Wait for a change (${step.phase})`);
  }

  /** Whether the run may end, which it may not if a signal came after the last decision began. */
  finish(step: Decision): boolean {
    if (!this.woken && this.runtime.published().phase) this.publish(step);
    return !this.woken;
  }

  private async decideAfresh(): Promise<Decision> {
    const input: DecideInput = { node: this.node, completed: this.completed };
    const summary = 'Work out the next step';
    for (;;) {
      this.woken = false;
      const { retries } = this;
      const tried = await this.runtime.tryOnce('decide', input, summary);
      if ('result' in tried) return tried.result;
      this.showUndecided(tried.lasting);
      const decided = await this.race(this.runtime.keepTrying('decide', input, summary), (done) =>
        this.runtime.waitUntil(() => done() || this.retries > retries),
      );
      if (decided) return decided.result;
    }
  }

  /** Cancels the activity if `watch` returns before it has finished. */
  private async race<Result>(
    activity: Pending<Result>,
    watch: (done: () => boolean) => Promise<unknown>,
  ): Promise<{ result: Result } | undefined> {
    let finished: { result: Result } | undefined;
    let settled = false;
    activity.result
      .then((result) => (finished = { result }))
      .catch(() => undefined)
      .finally(() => (settled = true));
    await watch(() => settled);
    if (!settled) activity.cancel();
    return finished;
  }

  /** With no decision there are no fresh details, and the page must not look as if all were well. */
  private showUndecided(lasting: boolean): void {
    const help = `The pending activity has the error. Mend its cause, then run \`lazaret retry ${this.node}\`.`;
    this.runtime.showDetails(`**The next step cannot be worked out.** ${help}\n\n${this.details}`);
    const phase = this.runtime.published().phase;
    if (lasting || !phase) this.publish({ phase: lasting ? 'needs-attention' : 'pending', since: Date.now() });
  }

  /** Each update costs the Temporal server work, so phases that last only moments are not published. */
  private publish({ phase, since, fault }: Listing): void {
    const shown = this.runtime.published();
    if (shown.phase !== phase || (fault && shown.fault !== fault)) this.runtime.publish({ phase, since, fault });
  }

  private countRepeats({ key }: Decision): number {
    this.streak = { key, length: key === this.streak.key ? this.streak.length + 1 : 1 };
    return this.streak.length;
  }

  /** A step that succeeds and is needed again, as when an admission webhook undoes our patch, must not spin. */
  private async slowDown(): Promise<void> {
    const pause = Math.min(SLOWEST_REPEAT_MS, 100 * 2 ** (this.streak.length - REPEATS_BEFORE_SLOWING));
    await this.runtime.waitUntil(() => this.woken, pause, 'Slow down a step that keeps coming back');
  }
}
