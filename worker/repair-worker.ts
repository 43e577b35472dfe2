import type { Client } from '@temporalio/client';
import { setTimeout as sleep } from 'node:timers/promises';
import { BreakerClient } from '../activities/breaker-client.js';
import type { Context } from '../activities/context.js';
import { createActivities } from '../activities/index.js';
import { RestoreGuard } from '../activities/restore-guard.js';
import type { ClusterAccess } from '../client/cluster.js';
import { explainTemporalError, type TemporalTarget } from '../config/temporal.js';
import { BreakerHandle } from '../contract/breaker-handle.js';
import { NodeEventSource } from '../ingest/node-event-source.js';
import { SilentAgents } from '../ingest/silent-agents.js';
import { OptOutLog } from '../nvsentinel/compare/opt-out-log.js';
import type { Kube } from '../platform/kube/api.js';
import { openKube, ownNamespace } from '../platform/kube/kubeconfig.js';
import { Lifelines } from '../platform/kube/lifelines.js';
import { watchNodes, type NodeCache } from '../platform/kube/node-cache.js';
import { repeat } from '../platform/repeat.js';
import { LeaderLease } from '../platform/store/leader-lease.js';
import type { Store } from '../platform/store/store.js';
import { failureLog } from '../platform/telemetry/failure-log.js';
import { log } from '../platform/telemetry/log.js';
import { explainMongoError } from '../platform/telemetry/mongo-failure.js';
import type { Intake } from '../server/events/intake.js';
import { CloudNotices } from './cloud-notices.js';
import type { LiveConfig } from './live-config.js';
import { projectBreaker } from './projections/breaker-config-map.js';
import { karpenterDeadlines } from './projections/karpenter-deadlines.js';
import { projectNodes } from './projections/nodes.js';
import { OptOutCounter } from './projections/opt-outs.js';
import { validationProjection } from './projections/validation.js';
import { Reconciler } from './reconcile/index.js';
import { recordKeeper } from './record-keeper.js';
import { RestoreWatch } from './restore-watch.js';
import { prepareNamespace } from './temporal-setup.js';
import { createWorkers, installRuntime } from './temporal-workers.js';
import { wakeMaintenances } from './wakeups/maintenances.js';
import { NodeChanges } from './wakeups/node-changes.js';
import { PolicyChanges } from './wakeups/policy-changes.js';
import type { Signaller } from './wakeups/signaller.js';

export interface Shared {
  store: Store;
  temporal: Client;
  signaller: Signaller;
  intake: Pick<Intake, 'accept'>;
}

const RECONNECT_MS = 1000;

/** The half of `serve` that acts on the cluster. */
export class RepairWorker {
  polling = false;
  /** Once it runs. */
  private nodes?: NodeCache;
  private readonly kube: Kube;
  private readonly apiKube: Kube;

  constructor(
    private readonly config: LiveConfig,
    private readonly target: TemporalTarget,
  ) {
    this.kube = openKube(config.current.kubernetes.kubeconfig);
    this.apiKube = openKube(config.current.kubernetes.kubeconfig);
    installRuntime();
  }

  /** What the API asks goes over connections of its own, so that no preview holds up a repair. */
  get cluster(): ClusterAccess {
    return { kube: () => this.apiKube, cache: () => this.nodes };
  }

  reconcilerOver(store: Store): Reconciler {
    return new Reconciler(store, this.apiKube, this.config.current);
  }

  async run({ store, temporal, signaller, intake }: Shared, signal: AbortSignal): Promise<void> {
    const { kube, config } = this;
    const policy = (): LiveConfig['current'] => config.current;
    const breaker = new BreakerClient(new BreakerHandle(temporal, policy().temporal.taskQueue), store);
    const nodeChanges = new NodeChanges(store, policy);
    const nodes = watchNodes(kube, {
      onChange: (before, after) => void (nodeChanges.note(before, after) && breaker.nudge()),
      onSync: () => breaker.nudge(),
    });
    this.nodes = nodes;
    const namespace = policy().kubernetes.namespace ?? ownNamespace();
    const guard = new RestoreGuard(store, kube, policy, namespace);
    const restores = new RestoreWatch(guard);
    const lifelines = new Lifelines(kube);
    const context: Context = { kube, store, temporal, breaker, nodes, lifelines, guard, namespace, policy };
    const policyChanges = new PolicyChanges(context, nodeChanges);
    const optOuts = new OptOutCounter(context, new LeaderLease(store.db, 'opt-outs'));
    const nodeEvents = new NodeEventSource({
      kube,
      nodes,
      rules: () => policy().nodeEvents,
      accept: (events, lane) => intake.accept(events, lane),
    });
    const silentAgents = new SilentAgents({
      agents: store.agents,
      nodes,
      settings: () => policy().agent.heartbeat,
      accept: (events, lane) => intake.accept(events, lane),
    });
    const cloudNotices = new CloudNotices(context);
    const optOutLog = new OptOutLog(store.db);

    const loops = [
      restores.run(signal),
      repeat('node changes', 25, signal, async () => (await nodeChanges.flush()) && signaller.sendDue()),
      repeat('node events', 250, signal, () => nodeEvents.work()),
      repeat('silent agents', 10_000, signal, () => silentAgents.look(Date.now())),
      repeat('maintenances', 500, signal, () => wakeMaintenances(context, policy().temporal.taskQueue)),
      repeat('cloud notices', 1000, signal, () => cloudNotices.work()),
      repeat('records', 1000, signal, recordKeeper(context)),
      repeat('policy changes', 250, signal, () => policyChanges.wakeAffected()),
      // Others act on Node conditions, so those of a restored database are not published.
      repeat('node mirror', 200, signal, async () => restores.isStandingStill || projectNodes(context)),
      repeat('opt-outs', 1000, signal, () => optOuts.look(Date.now())),
      repeat(
        'opt-out log',
        1000,
        signal,
        async () => nodes.fresh && policy().nvsentinel.store && optOutLog.look(nodes.objects, policy(), Date.now()),
      ),
      repeat('breaker mirror', 1000, signal, () => projectBreaker(context)),
      repeat('Karpenter deadlines', 2000, signal, karpenterDeadlines(context)),
      repeat('validation mirror', 5000, signal, validationProjection(context)),
    ];
    try {
      await this.poll(context, signal);
      await Promise.all(loops);
    } finally {
      nodes.stop();
      nodeEvents.stop();
      kube.close();
      this.apiKube.close();
    }
  }

  private async poll(context: Context, signal: AbortSignal): Promise<void> {
    const { taskQueue } = this.config.current.temporal;
    let hasFaultAttribute = false;
    const prepare = async (): Promise<void> => {
      ({ hasFaultAttribute } = await prepareNamespace(context.temporal, taskQueue, this.config.current.sweep.interval));
    };
    const activities = createActivities({ ...context, hasFaultAttribute: () => hasFaultAttribute });
    const workers = await this.keepTrying(signal, async () => {
      await context.temporal.withDeadline(Date.now() + 10_000, prepare);
      return createWorkers(this.target, taskQueue, activities);
    });
    if (!workers) return;

    const stopped = new Promise((resolve) =>
      signal.aborted ? resolve(undefined) : signal.addEventListener('abort', resolve),
    );
    const pollNodes = async (): Promise<void> => {
      // Its state must exist before any node is marked, or the breaker would take it for lost.
      await this.keepTrying(
        signal,
        async () => (await context.store.fleet.breaker()).state ?? context.breaker.handle.ask([]),
      );
      void context.breaker.handle.review().catch(() => undefined);
      this.polling = true;
      log.info('polling Temporal');
      await workers.nodes.runUntil(stopped);
    };
    // Temporal's data may be wiped while we run.
    void sleep(60_000, undefined, { signal }).then(
      () => repeat('temporal set-up', 60_000, signal, prepare),
      () => undefined,
    );
    await workers.breaker.runUntil(pollNodes);
    await workers.connection.close();
  }

  private async keepTrying<T>(signal: AbortSignal, attempt: () => Promise<T>): Promise<T | undefined> {
    const report = failureLog('start-up');
    while (!signal.aborted) {
      try {
        return await attempt();
      } catch (error) {
        report(explainMongoError(error) ?? explainTemporalError(this.target, error));
        await sleep(RECONNECT_MS, undefined, { signal }).catch(() => undefined);
      }
    }
    return undefined;
  }
}
