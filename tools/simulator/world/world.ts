import type { BreakerClient } from '../../../activities/breaker-client.js';
import type { Context } from '../../../activities/context.js';
import type { Answer } from '../../../contract/breaker.js';
import { nodeWorkflowId } from '../../../contract/node.js';
import type { HealthEvent } from '../../../core/event.js';
import type { Node } from '../../../core/kubernetes.js';
import type { PermitRequest } from '../../../core/limits/breaker-state.js';
import type { Policy } from '../../../core/policy.js';
import { slim, type CachedNode, type NodeCache } from '../../../platform/kube/node-cache.js';
import { nodePath } from '../../../platform/kube/paths.js';
import { foldArrivals } from '../../../platform/store/fold-pending.js';
import type { WakeReason } from '../../../platform/store/wakes.js';
import { log } from '../../../platform/telemetry/log.js';
import { NodeChanges } from '../../../worker/wakeups/node-changes.js';
import { PassCaller } from '../../../worker/wakeups/pass-caller.js';
import { PolicyChanges } from '../../../worker/wakeups/policy-changes.js';
import { SimulatedBreaker } from './breaker.js';
import type { Clock } from './clock.js';
import { Cluster, type Fate, type Work } from './cluster.js';
import { Database } from './database.js';
import { tolerate } from './host.js';
import { kubeOver } from './kube.js';
import { Outage, PERFECT_NETWORK, type Link, type Network } from './network.js';
import { storeOver } from './store.js';
import { carryOut, simulated } from './work.js';
import { SimulatedWorkflow, type NodeHost } from './workflow.js';

export interface WorldOptions {
  clock: Clock;
  network: Network;
  fateOf(work: Work): Fate;
  leastWaitWhileHeld: NodeHost['leastWaitWhileHeld'];
}

const RETRY_MS = 1000;

/** This cluster has no ConfigMaps. Whoever restores the database notes that in its controls. */
const pass = (): Promise<void> => Promise.resolve();
const NO_MIRROR = { check: pass, checkIfPossible: pass, checkpoint: pass };

/** A Lazaret and its cluster, in memory and on a virtual clock. */
export class World implements NodeHost {
  readonly clock: Clock;
  readonly network: Network;
  readonly leastWaitWhileHeld: number;
  readonly cluster: Cluster;
  readonly database = new Database();
  readonly breaker: SimulatedBreaker;
  readonly workflows = new Map<string, SimulatedWorkflow>();
  policy: Policy;
  /** False leaves every cordon to the workflows. */
  hasPass = true;
  private readonly pass: PassCaller;
  private readonly cache = { fresh: true, objects: new Map<string, CachedNode>() };
  private readonly nodeChanges: NodeChanges;
  private readonly policyChanges: PolicyChanges;
  private watchedUpTo = 0;

  constructor(policy: Policy, options: WorldOptions) {
    const { clock, network } = options;
    // Activities would log with the virtual time, in the middle of a command's output.
    log.level = 'silent';
    this.clock = clock;
    this.network = network;
    this.leastWaitWhileHeld = options.leastWaitWhileHeld;
    this.breaker = new SimulatedBreaker(this);
    this.policy = simulated(policy);
    this.cluster = new Cluster(clock);
    // These two loops repeat until their writes succeed, so to them an outage is only a longer lag.
    const background = this.contextOver(PERFECT_NETWORK.connect());
    this.pass = new PassCaller(this.breaker, background.store, (error) => tolerate(clock, error));
    this.nodeChanges = new NodeChanges(background.store, background.policy);
    this.policyChanges = new PolicyChanges(background, this.nodeChanges);

    this.cluster.on('node', (name, node) => this.watch(name, node));
    this.cluster.on('stirred', (node) => this.workflows.get(node)?.stir());
    this.cluster.on('requested', (work) =>
      clock.after(0, () => carryOut(work, options.fateOf(work), this.cluster, clock)),
    );
    this.database.on('wake', (node, signal) => clock.after(network.lag(), () => this.signalWithStart(node, signal)));
    this.database.on('wakeDeferred', (node, dueInMs) => {
      this.database.awaitingPass.add(node);
      clock.after(dueInMs, () => this.database.bringForward(node));
    });
    this.database.on('controls', () => {
      const expiries = this.database.controls.silences.map(({ until }) => until - clock.now);
      for (const delay of [0, ...expiries]) this.noticeChanges(delay);
    });
  }

  /** The event is acknowledged once this returns. */
  send(event: HealthEvent): void {
    this.database.append(event);
    this.fold(event.nodeName);
  }

  fold(node: string): void {
    this.clock.after(0, async () => {
      const pending = this.database.pendingFor(node);
      if (pending.size === 0) return;
      const link = this.network.connect(node);
      const folded = await this.attempt(async ({ store, kube }) => {
        const findNode = (name: string): Promise<Node | undefined> => kube.find<Node>(nodePath(name));
        const owed = await foldArrivals(store, node, [...pending.values()], this.policy, { findNode });
        if (owed?.wake.awaitsPass && this.hasPass) this.pass.ask();
        await link.write(() => this.database.markFolded(node, [...pending.keys()]));
      }, link);
      if (!folded) this.clock.after(RETRY_MS, () => this.fold(node));
    });
  }

  reload(policy: Policy): void {
    this.policy = simulated(policy);
    this.noticeChanges(0);
  }

  /** One try at some work, over a link of its own. Undefined if it failed in a way that Lazaret has to expect. */
  async attempt<T>(
    work: (context: Context) => Promise<T>,
    link = this.network.connect(),
  ): Promise<{ result: T } | undefined> {
    try {
      return { result: await work(this.contextOver(link)) };
    } catch (error) {
      tolerate(this.clock, error);
      return undefined;
    }
  }

  contextOver(link: Link): Context {
    const ask = async (request: PermitRequest): Promise<Answer | undefined> => {
      // The turn may fail after its caller has gone.
      const { turn } = await link.write(() => ({ turn: this.breaker.ask([request]).catch(() => undefined) }));
      const answers = await turn;
      if (!answers) throw new Outage('the breaker did not answer');
      return answers[0];
    };
    const breaker = {
      ask,
      nudge: (node?: string) => this.breaker.nudge(node),
      handle: { review: () => link.write(() => this.breaker.nudge()) },
    };
    const running = (): object[] =>
      [...this.workflows]
        .filter(([, run]) => !run.terminated)
        .map(([node, run]) => ({
          workflowId: nodeWorkflowId(node),
          typedSearchAttributes: { get: () => run.published().phase },
        }));
    const getHandle = (id: string): object => ({
      signal: () => link.write(() => this.workflows.get(id.slice(nodeWorkflowId('').length))?.signal('wake')),
    });
    return {
      kube: kubeOver(this.cluster, link),
      store: storeOver(this.database, link),
      temporal: { workflow: { list: running, getHandle } } as unknown as Context['temporal'],
      breaker: breaker as BreakerClient,
      nodes: this.cache as NodeCache,
      guard: NO_MIRROR,
      namespace: 'lazaret',
      policy: () => this.policy,
    };
  }

  private signalWithStart(node: string, signal: WakeReason['signal']): void {
    const running = this.workflows.get(node);
    if (running && !running.terminated) return running.signal(signal);
    const workflow = new SimulatedWorkflow(this, node);
    this.workflows.set(node, workflow);
    this.clock.after(0, async () => {
      await workflow.untilItEnds();
      if (this.workflows.get(node) === workflow) this.workflows.delete(node);
    });
  }

  /** Changes reach the node cache late, but in order. */
  private watch(name: string, node: Node | undefined): void {
    const { clock, network } = this;
    this.watchedUpTo = Math.max(this.watchedUpTo, clock.now + network.lag());
    clock.after(this.watchedUpTo - clock.now, () => {
      const { objects } = this.cache;
      const [before, after] = [objects.get(name), node && slim(node)];
      if (after) objects.set(name, after);
      else objects.delete(name);
      if (this.nodeChanges.note(before, after)) this.breaker.nudge();
      return this.nodeChanges.flush();
    });
  }

  private noticeChanges(delay: number): void {
    this.clock.after(delay + this.network.lag(), async () => {
      await this.policyChanges.wakeAffected();
      await this.nodeChanges.flush();
    });
  }
}
