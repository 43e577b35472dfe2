import {
  CancellationScope,
  condition,
  setCurrentDetails,
  setHandler,
  upsertSearchAttributes,
  workflowInfo,
} from '@temporalio/workflow';
import type { DecideInput, NodeActivities, StepResult } from '../activities/index.js';
import { healthEventSignal, PHASE_ATTRIBUTE, retrySignal, SINCE_ATTRIBUTE, wakeSignal } from '../contract/node.js';
import type { Decision } from '../core/decision.js';
import { keepTrying, tryLocally } from './calls.js';

const DAY_MS = 86_400_000;
/** A worker that takes over replays every open run at once, and each replay must fit into one workflow task. */
const MAX_HISTORY_LENGTH = 120;
const REPEATS_BEFORE_SLOWING = 5;
const SLOWEST_REPEAT_MS = 30_000;

/** The machinery of one run of a node workflow: signals, timers, and interrupting a step that is no longer wanted. */
export class NodeRun {
  private readonly renewAt = Date.now() + DAY_MS;
  private begun = false;
  private woken = false;
  /** Counted, since a step and a decision made during it may both be waiting for the same one. */
  private retries = 0;
  private details = '';
  private completed?: Decision['kind'];
  private next?: Decision;
  private streak = { key: '', length: 0 };

  constructor(private readonly node: string) {
    const wake = (): void => void (this.woken = true);
    setHandler(healthEventSignal, wake, { description: "The node's faults have changed." });
    setHandler(wakeSignal, wake, { description: 'Look at the node again.' });
    const retry = (): void => {
      this.retries++;
      wake();
    };
    setHandler(retrySignal, retry, { description: 'Try the failing step again now.' });
  }

  isDueForRenewal(): boolean {
    const { continueAsNewSuggested, historyLength } = workflowInfo();
    return continueAsNewSuggested || historyLength >= MAX_HISTORY_LENGTH || Date.now() >= this.renewAt;
  }

  /** The decision that came with the last step's result, unless a signal has made it stale. */
  async decide(): Promise<Decision> {
    const decision = (this.woken ? undefined : this.next) ?? (await this.decideAfresh());
    this.next = this.completed = undefined;
    setCurrentDetails((this.details = decision.details));
    return decision;
  }

  /** For a step that takes moments, unless something is wrong. */
  async quickly(step: Decision, activity: keyof NodeActivities, summary: string): Promise<void> {
    if (this.countRepeats(step) > REPEATS_BEFORE_SLOWING) await this.slowDown();
    const tried = await tryLocally<StepResult>(activity, { node: this.node, gate: step.gate }, summary);
    if ('lasting' in tried) return this.patiently(step, activity, summary);
    this.completed = step.kind;
    this.next = tried.result.next;
  }

  /** Runs a step for as long as it takes. Each signal and timer brings a new decision, which may end it. */
  async patiently(step: Decision, activity: keyof NodeActivities, summary: string): Promise<void> {
    const { retries } = this;
    const retried = (): boolean => this.retries > retries;
    const finished = await this.race(
      keepTrying,
      [activity, { node: this.node, gate: step.gate }, summary],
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
    if (!step.brief || workflowInfo().typedSearchAttributes.get(PHASE_ATTRIBUTE)) this.publish(step);
    const timeout = Math.max(1, Math.min(step.waitMs ?? Infinity, this.renewAt - Date.now()));
    await condition(() => this.woken || done(), timeout, { summary: `Wait for a change (${step.phase})` });
  }

  /** Whether the run may end, which it may not if a signal came after the last decision began. */
  finish(step: Decision): boolean {
    if (!this.woken && workflowInfo().typedSearchAttributes.get(PHASE_ATTRIBUTE)) this.publish(step);
    return !this.woken;
  }

  private async decideAfresh(): Promise<Decision> {
    // Most runs begin with a new fault.
    const input: DecideInput = this.begun
      ? { node: this.node, completed: this.completed }
      : { node: this.node, protect: true };
    const summary = this.begun
      ? 'Work out the next step'
      : 'Quarantine the node if it needs that, and work out the next step';
    this.begun = true;
    for (;;) {
      this.woken = false;
      const { retries } = this;
      const tried = await tryLocally<Decision>('decide', input, summary);
      if ('result' in tried) return tried.result;
      this.showUndecided(tried.lasting);
      const decided = await this.race(keepTrying<Decision>, ['decide', input, summary], (done) =>
        condition(() => done() || this.retries > retries),
      );
      if (decided) return decided.result;
    }
  }

  /** Starts an activity, and cancels it if `watch` returns before it has finished. */
  private async race<Args extends unknown[], Result>(
    start: (...args: Args) => Promise<Result>,
    args: Args,
    watch: (done: () => boolean) => Promise<unknown>,
  ): Promise<{ result: Result } | undefined> {
    const scope = new CancellationScope();
    let finished: { result: Result } | undefined;
    let settled = false;
    scope
      .run(() => start(...args))
      .then((result) => (finished = { result }))
      .catch(() => undefined)
      .finally(() => (settled = true));
    await watch(() => settled);
    if (!settled) scope.cancel();
    return finished;
  }

  /** With no decision there are no fresh details, and the page must not look as if all were well. */
  private showUndecided(lasting: boolean): void {
    const help = `The pending activity has the error. Mend its cause, then run \`lazaret retry ${this.node}\`.`;
    setCurrentDetails(`**The next step cannot be worked out.** ${help}\n\n${this.details}`);
    const phase = workflowInfo().typedSearchAttributes.get(PHASE_ATTRIBUTE);
    if (lasting || !phase) this.publish({ phase: lasting ? 'needs-attention' : 'pending', since: Date.now() });
  }

  /** Each update costs the Temporal server work, so phases that last only moments are not published. */
  private publish({ phase, since }: Pick<Decision, 'phase' | 'since'>): void {
    if (workflowInfo().typedSearchAttributes.get(PHASE_ATTRIBUTE) === phase) return;
    upsertSearchAttributes([
      { key: PHASE_ATTRIBUTE, value: phase },
      { key: SINCE_ATTRIBUTE, value: new Date(since) },
    ]);
  }

  private countRepeats({ key }: Decision): number {
    this.streak = { key, length: key === this.streak.key ? this.streak.length + 1 : 1 };
    return this.streak.length;
  }

  /** A step that succeeds and is needed again, as when an admission webhook undoes our patch, must not spin. */
  private async slowDown(): Promise<void> {
    const pause = Math.min(SLOWEST_REPEAT_MS, 100 * 2 ** (this.streak.length - REPEATS_BEFORE_SLOWING));
    await condition(() => this.woken, pause, { summary: 'Slow down a step that keeps coming back' });
  }
}
