import PQueue from 'p-queue';
import { RestoreGuard } from '../../activities/restore-guard.js';
import type { Config } from '../../config/schema.js';
import type { Controls, Restore, Signature, Stops } from '../../core/controls.js';
import type { HealthEvent } from '../../core/event.js';
import type { Node } from '../../core/kubernetes.js';
import type { Ledger } from '../../core/ledger.js';
import { describeRestore, describeVerdict } from '../../core/reasons/restores.js';
import type { Disagreement } from '../../core/restore/disagreement.js';
import { unreconciled } from '../../core/restore/doubt.js';
import { lostStops, mayBeDisrupted, recount, withStops } from '../../core/restore/reconcile-limits.js';
import { hasTraces, reconcileNode, type Reconciled } from '../../core/restore/reconcile-node.js';
import type { FoundRequest } from '../../core/restore/requests.js';
import { compareText } from '../../core/text.js';
import { readMarks } from '../../nvsentinel/handover/annotations.js';
import type { Kube } from '../../platform/kube/api.js';
import { CounterMirror } from '../../platform/kube/counter-mirror.js';
import { ownNamespace } from '../../platform/kube/kubeconfig.js';
import { nodePath } from '../../platform/kube/paths.js';
import { catchUp, readSnapshot } from '../../platform/snapshot.js';
import { retryOnConflict } from '../../platform/store/documents.js';
import { Restores } from '../../platform/store/restores.js';
import type { Store } from '../../platform/store/store.js';
import { findRequests } from './found-requests.js';

const NODES_AT_ONCE = 16;

interface Survey {
  restore: Restore;
  /** With what was lost. */
  controls: Controls;
  stops: Stops;
  traced: Node[];
  names: string[];
  requestsOf: (node: Node) => FoundRequest[];
}

/** Makes a restored database agree with the cluster. It needs neither Temporal nor a worker, and can be run again. */
export class Reconciler {
  private readonly guard: RestoreGuard;
  private readonly namespace: string;

  constructor(
    private readonly store: Store,
    private readonly kube: Kube,
    private readonly config: Config,
  ) {
    this.namespace = config.kubernetes.namespace ?? ownNamespace();
    this.guard = new RestoreGuard(store, kube, () => config, this.namespace);
  }

  /** The restore that awaits this, if there is one. */
  async pending(): Promise<Restore | undefined> {
    const { kube, config, namespace } = this;
    // Outside the cluster the namespace is a guess, and a wrong one hides both the restore and the running Jobs.
    const isGuess = !config.kubernetes.namespace && !config.dryRun;
    if (isGuess && Object.keys((await new CounterMirror(kube, namespace).read()).mirror).length === 0)
      throw new Error(
        `no worker has run in the namespace ${namespace}; set kubernetes.namespace to that of Lazaret's pods`,
      );
    return this.guard.look();
  }

  async preview(restore: Restore): Promise<Disagreement> {
    const survey = await this.survey(restore);
    return reportOn(survey, await this.forEachNode(survey, async (name) => (await this.plan(name, survey)).reconciled));
  }

  /** Lazaret goes on only with the last write, so an interruption leaves it standing still. */
  async apply(signature: Signature): Promise<Disagreement> {
    const { store, config } = this;
    const restore = await this.guard.compare(false);
    if (!restore) throw new Error('someone else has reconciled the database meanwhile');
    const survey = await this.survey(restore);
    const results = await this.forEachNode(survey, (name) => this.mend(name, survey, signature));

    await store.fleet.updateControls((controls) =>
      withStops(controls, lostStops(restore, undefined, controls, Date.now())),
    );
    await retryOnConflict(async () => {
      const stored = await store.fleet.breaker();
      const found = { ledgers: results.map(({ ledger }) => ledger), nodes: survey.traced, stops: survey.stops };
      await store.fleet.saveBreaker(stored, recount(stored.state, found, config, Date.now()), []);
    });
    const { by, at, reason } = signature;
    const text = `reconcile: ${describeRestore(restore)}: ${reason}`;
    await store.history.add({ node: '', at, kind: 'operator', by, text });
    const restores = new Restores(store.db);
    await restores.startAnew(restore);
    const noted = await restores.noted();
    if (unreconciled(noted)) await restores.note(noted, { ...restore, stops: undefined, reconciled: signature });
    await store.wakes.add(await store.ledgers.openNames(), `${by}: reconcile`);
    return reportOn(survey, results);
  }

  private async survey(restore: Restore): Promise<Survey> {
    const { store, kube, config, namespace } = this;
    const traced: Node[] = [];
    for await (const { items } of kube.pages<Node>(nodePath())) traced.push(...items.filter(hasTraces));
    const [open, { state, controls }, requestsOf] = await Promise.all([
      store.ledgers.openNames(),
      store.fleet.breaker(),
      findRequests(kube, config, namespace),
    ]);
    const names = [...new Set([...open, ...traced.map(({ metadata }) => metadata.name)])].sort(compareText);
    const stops = lostStops(restore, state, controls, Date.now());
    return { restore, controls: withStops(controls, stops), stops, traced, names, requestsOf };
  }

  private forEachNode({ names }: Survey, work: (name: string) => Promise<Reconciled>): Promise<Reconciled[]> {
    return new PQueue({ concurrency: NODES_AT_ONCE }).addAll(names.map((name) => () => work(name)));
  }

  private async mend(name: string, survey: Survey, { by, at }: Signature): Promise<Reconciled> {
    const { store, kube } = this;
    await catchUp({ store, kube, node: name }, this.config);
    const { ledger, verdict } = await retryOnConflict(async () => {
      const { save, reconciled } = await this.plan(name, survey);
      await save();
      return reconciled;
    });
    const entry = { node: name, episode: ledger.episode?.number, at, kind: 'operator', by } as const;
    if (verdict) await store.history.add({ ...entry, text: `reconcile: ${describeVerdict(verdict)}` });
    return { ledger, verdict };
  }

  private async plan(name: string, survey: Survey): Promise<{ reconciled: Reconciled; save: () => Promise<unknown> }> {
    const { store, kube, config, namespace } = this;
    const { stored, snapshot } = await readSnapshot({ store, kube, node: name }, config);
    const { node, now } = snapshot;
    const traces = {
      events: node ? quotedBy(node, now) : [],
      requests: node ? survey.requestsOf(node) : [],
      namespace,
    };
    const reconciled = reconcileNode({ ...snapshot, controls: survey.controls }, traces, survey.restore);
    return { reconciled, save: () => store.ledgers.save(stored, reconciled.ledger) };
  }
}

/** If the annotation is damaged, the node stays out as one whose faults are unknown. */
function quotedBy(node: Node, now: number): HealthEvent[] {
  try {
    return readMarks(node, now).events;
  } catch {
    return [];
  }
}

function reportOn({ stops }: Survey, results: Reconciled[]): Disagreement {
  const nameOf = ({ node }: Ledger): string => node;
  return {
    nodes: results.flatMap(({ ledger, verdict }) =>
      verdict ? [{ node: ledger.node, result: verdict.code, why: describeVerdict(verdict) }] : [],
    ),
    disrupting: results
      .map(({ ledger }) => ledger)
      .filter(mayBeDisrupted)
      .map(nameOf),
    putBack: stops,
  };
}
