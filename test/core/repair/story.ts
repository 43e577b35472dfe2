import { closeEpisode } from '../../../core/commands.js';
import type { HostedLifeline } from '../../../core/drain/lifelines.js';
import { timeText } from '../../../core/duration.js';
import type { HealthEvent } from '../../../core/event.js';
import { fold } from '../../../core/faults/fold.js';
import type { Node } from '../../../core/kubernetes.js';
import { emptyLedger, withEpisode, type Ledger } from '../../../core/ledger.js';
import type { Outcome } from '../../../core/phases.js';
import type { Policy } from '../../../core/policy.js';
import { withRequest } from '../../../core/repair/episode-requests.js';
import { intend } from '../../../core/repair/intent.js';
import { afterObservation, type Observation } from '../../../core/repair/lifecycle.js';
import { isAttempt, withState, type ProviderRequest } from '../../../core/repair/request.js';
import type { EpisodeRecord } from '../../../core/report/record.js';
import { recordOfClosed } from '../../../core/report/recording.js';
import { stampAt } from '../../../core/stamp.js';
import { openSituation } from '../../../core/steps/next-step.js';
import type { ExplainedStep } from '../../../core/steps/step.js';
import { decide, fault, gpuNode, healthy, NOW, patched, permitted, snapshotOf } from '../support.js';

export const MINUTE = 60_000;
export const ANY_JOB = { provider: 'job', template: { spec: { template: { spec: { containers: [{}] } } } } };

/** One node with no pods, told step by step. Marks, permits and drains happen by themselves. */
export class Story {
  ledger = emptyLedger('n1');
  node: Node | undefined = gpuNode();
  now = NOW;
  /** The GPUs of each drain so far; empty for the whole node. */
  readonly drains: string[][] = [];

  lifelines: HostedLifeline[] = [];

  /** Of its closed episodes. */
  readonly records: EpisodeRecord[] = [];

  constructor(private readonly policy: Policy) {}

  get request(): ProviderRequest {
    return this.ledger.orders.at(-1)!;
  }

  /** The actions that have spent an attempt. */
  get attempts(): string[] {
    return this.ledger.orders.filter(isAttempt).map(({ action }) => action);
  }

  /** The next step that needs a provider, a person or time. */
  next(): ExplainedStep {
    for (let turns = 0; turns < 20; turns++) {
      const { step, ledger } = this.situation();
      this.ledger = ledger;
      if (step.kind === 'quarantine' || step.kind === 'release') this.node = patched(this.node!, step.patch);
      else if (step.kind === 'drain') this.drain(step.scope.gpus);
      else if (step.kind === 'close') this.close(step.outcome);
      else if (step.kind !== 'askPermit') return step;
    }
    throw new Error('The steps go round in a circle.');
  }

  /** The phase and what it waits for. */
  says(): string {
    const { explanation, kind } = this.next();
    return explanation ? `${explanation.phase}: ${explanation.waitingFor}` : kind;
  }

  change(command: (ledger: Ledger) => Ledger): this {
    this.next();
    this.ledger = command(this.ledger);
    return this;
  }

  wait(ms: number): this {
    this.next();
    this.now += ms;
    return this;
  }

  fault(fields: Partial<HealthEvent> = {}): this {
    return this.wait(1000).change((ledger) =>
      fold(ledger, [fault({ ...fields, generatedTimestamp: stampAt(this.now) })], []),
    );
  }

  clear(fields: Partial<HealthEvent> = {}): this {
    return this.wait(1000).change((ledger) =>
      fold(ledger, [healthy({ ...fields, generatedTimestamp: stampAt(this.now) })], []),
    );
  }

  reboot(): this {
    this.wait(1000);
    this.node = { ...this.node!, status: { ...this.node!.status, nodeInfo: { bootID: `boot-${this.now}` } } };
    return this;
  }

  /** Stores the intent for the request that is due. */
  intend(): this {
    const step = this.next();
    if (step.kind !== 'order') throw new Error(`No request is due: ${this.says()}`);
    const request = intend(openSituation(this.situation())!, step.plan, { namespace: 'default', pods: [] }, this.now);
    return this.change((ledger) => withRequest(ledger, request));
  }

  setReady(ready: boolean): this {
    this.wait(1000);
    const conditions = [{ type: 'Ready', status: ready ? 'True' : 'Unknown', lastTransitionTime: timeText(this.now) }];
    this.node = { ...this.node!, status: { ...this.node!.status, conditions } };
    return this;
  }

  uncordon(): this {
    this.wait(1000);
    const metadata = { resourceVersion: '', labels: {}, annotations: {} };
    this.node = patched(this.node!, { metadata, spec: { unschedulable: null } });
    return this;
  }

  /** What the provider says of the last request, which is withdrawn first if that is due. */
  hear(state: Observation['state'], details: Omit<Observation, 'state'> = {}): this {
    const step = this.next();
    let { request } = this;
    if (step.kind === 'withdraw' && !step.request.withdrawal) {
      // The worker looks once more before it withdraws.
      if (request.stall?.state === state)
        request = afterObservation(request, { state, ...details }, this.node, this.now);
      const judged = request.finishedAt === undefined ? withState(request, step.verdict, step.ending) : request;
      request = { ...judged, withdrawal: { since: this.now, done: false, lendsCordon: false } };
    }
    this.ledger = withRequest(this.ledger, afterObservation(request, { state, ...details }, this.node, this.now));
    return this;
  }

  /** The request that is due, from request to end. */
  carryOut(state: 'succeeded' | 'failed' = 'succeeded'): this {
    this.intend().hear('running');
    if (state === 'succeeded' && this.request.effect === 'reboot') this.reboot();
    return this.wait(1000).hear(state);
  }

  /** With no permit. */
  snapshot() {
    const { ledger, node, policy, now } = this;
    return { ...snapshotOf({ ledger, node, policy, now }), past: this.records, lifelines: this.lifelines };
  }

  private close(outcome: Outcome): void {
    const closed = closeEpisode(this.ledger, outcome, this.now);
    this.records.push(recordOfClosed(this.ledger, closed, this.now)!);
    this.ledger = closed;
  }

  private drain(gpus: string[]): void {
    this.drains.push(gpus);
    const drain = { gpus, startedAt: this.now, firstPods: [], latecomersRemoved: 0, report: { blockers: [] } };
    this.ledger = withEpisode(this.ledger, { drain });
  }

  private situation() {
    const withPermits = decide(permitted(this.snapshot()));
    return withPermits.step.kind === 'givePermitsBack' ? decide(this.snapshot()) : withPermits;
  }
}
