import {
  CancellationScope,
  condition,
  setCurrentDetails,
  setHandler,
  upsertSearchAttributes,
  workflowInfo,
} from '@temporalio/workflow';
import type { NodeActivities } from '../activities/index.js';
import { healthEventSignal, PHASE_ATTRIBUTE, retrySignal, SINCE_ATTRIBUTE, wakeSignal } from '../contract/node.js';
import type { Decision } from '../core/decision.js';
import { keepTrying, tryLocally } from './calls.js';

const DAY_MS = 86_400_000;
const REPEATS_BEFORE_SLOWING = 5;
const SLOWEST_REPEAT_MS = 30_000;

/** The machinery of one run of a node workflow: signals, timers, and interrupting a step that is no longer wanted. */
export class NodeRun {
  private readonly renewAt = Date.now() + DAY_MS;
  private woken = false;
  private retryAsked = false;
  private completed?: Decision['kind'];
  private streak = { key: '', length: 0 };

  constructor(private readonly node: string) {
    const wake = (): void => void (this.woken = true);
    setHandler(healthEventSignal, wake, { description: "The node's faults have changed." });
    setHandler(wakeSignal, wake, { description: 'Look at the node again.' });
    setHandler(retrySignal, () => void (this.woken = this.retryAsked = true), {
      description: 'Try the failing step again now.',
    });
  }

  isDueForRenewal(): boolean {
    return workflowInfo().continueAsNewSuggested || Date.now() >= this.renewAt;
  }

  async decide(): Promise<Decision> {
    const input = { node: this.node, completed: this.completed };
    const summary = 'Work out the next step';
    this.completed = undefined;
    for (;;) {
      this.woken = this.retryAsked = false;
      const decided =
        (await tryLocally<Decision>('decide', input, summary)) ??
        (await this.race(keepTrying<Decision>, ['decide', input, summary], (done) =>
          condition(() => done() || this.retryAsked),
        ));
      if (decided) {
        setCurrentDetails(decided.result.details);
        return decided.result;
      }
    }
  }

  /** For a step that takes moments, unless something is wrong. */
  async quickly(step: Decision, activity: keyof NodeActivities, summary: string): Promise<void> {
    await this.slowDownIfRepeating(step);
    if (await tryLocally(activity, this.inputFor(step), summary)) this.completed = step.kind;
    else await this.patiently(step, activity, summary);
  }

  /** Runs a step for as long as it takes. Each signal and timer brings a new decision, which may end it. */
  async patiently(step: Decision, activity: keyof NodeActivities, summary: string): Promise<void> {
    const finished = await this.race(keepTrying, [activity, this.inputFor(step), summary], async (done) => {
      for (let latest = step; latest.key === step.key; latest = await this.decide()) {
        await this.wait(latest, done);
        if (done() || this.retryAsked || this.isDueForRenewal()) return;
      }
    });
    if (finished) this.completed = step.kind;
  }

  async wait(step: Decision, done = (): boolean => false): Promise<void> {
    this.streak = { key: '', length: 0 };
    this.publish(step);
    const timeout = Math.max(1, Math.min(step.waitMs ?? Infinity, this.renewAt - Date.now()));
    await condition(() => this.woken || done(), timeout, { summary: `Wait while ${step.phase}` });
  }

  /** Whether the run may end, which it may not if a signal came after the last decision began. */
  finish(step: Decision): boolean {
    if (!this.woken && workflowInfo().typedSearchAttributes.get(PHASE_ATTRIBUTE)) this.publish(step);
    return !this.woken;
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

  /** Each update costs the Temporal server work, so phases that last only moments are not published. */
  private publish({ phase, since }: Decision): void {
    if (workflowInfo().typedSearchAttributes.get(PHASE_ATTRIBUTE) === phase) return;
    upsertSearchAttributes([
      { key: PHASE_ATTRIBUTE, value: phase },
      { key: SINCE_ATTRIBUTE, value: new Date(since) },
    ]);
  }

  /** A step that succeeds and is needed again, as when an admission webhook undoes our patch, must not spin. */
  private async slowDownIfRepeating(step: Decision): Promise<void> {
    const length = step.key === this.streak.key ? this.streak.length + 1 : 1;
    this.streak = { key: step.key, length };
    if (length <= REPEATS_BEFORE_SLOWING) return;
    const pause = Math.min(SLOWEST_REPEAT_MS, 100 * 2 ** (length - REPEATS_BEFORE_SLOWING));
    await condition(() => this.woken, pause, { summary: 'Slow down a step that keeps coming back' });
  }

  private inputFor({ gate }: Decision): object {
    return { node: this.node, gate };
  }
}
