import { createInterface } from 'node:readline';
import { bootIdOf, conditionOf, type KubeObject, type Node, type Pod, type Resource } from '../../core/kubernetes.js';
import type { Kube } from '../../platform/kube/api.js';
import { nodePath, pathOf, podPath } from '../../platform/kube/paths.js';
import { KINDS } from '../../tools/sandbox/cluster/index.js';
import { FAULT_TAINT, MARKS_ANNOTATION, RACK_LABEL, type ClusterChange, type RepairChange } from './judge/evidence.js';
import { pause } from './patience.js';

/** With its cache off, the API server watches etcd itself, and so can resume a watch from before its own restart. */
export const GAPLESS_WATCHES = ['watch-cache=false'];

/** Records every version of every Node, Pod and RebootNode. It never lists again, so it cannot skip one. */
export class Witness {
  readonly changes: ClusterChange[] = [];
  private readonly nodes = new Map<string, Node>();
  private readonly stopping = new AbortController();
  private readonly watches: Promise<void>[] = [];
  private gap?: string;

  private constructor(private readonly kube: Kube) {}

  static async start(kube: Kube) {
    const witness = new Witness(kube);
    const { metadata } = await kube.get<KubeObject>(nodePath());
    witness.watches.push(
      witness.follow<Node>(nodePath(), metadata.resourceVersion, (node) => {
        witness.nodes.set(node.metadata.name, node);
        return describeNode(node);
      }),
      witness.follow(podPath(), metadata.resourceVersion, describePod),
      witness.follow(pathOf(KINDS.RebootNode), metadata.resourceVersion, describeRepair),
    );
    return witness;
  }

  isQuarantined(name: string) {
    return this.nodes.get(name)?.spec.taints?.some(({ key }) => key === FAULT_TAINT) ?? false;
  }

  /** For a fault, or for planned work. */
  isOut(name: string) {
    return this.isQuarantined(name) || MARKS_ANNOTATION in (this.nodes.get(name)?.metadata.annotations ?? {});
  }

  bootId(name: string) {
    const node = this.nodes.get(name);
    return node && bootIdOf(node);
  }

  rackOf(name: string) {
    return this.nodes.get(name)?.metadata.labels?.[RACK_LABEL];
  }

  /** How many reboots have been requested for this maintenance, or for any. */
  plannedReboots(name?: string) {
    const isWanted = ({ maintenance }: RepairChange) => maintenance && maintenance === (name ?? maintenance);
    return new Set(this.changes.flatMap((one) => (one.kind === 'repair' && isWanted(one) ? one.uid : []))).size;
  }

  /** Whether it has seen this version of the Node, or a later one. */
  hasSeen({ metadata }: Node) {
    return Number(this.nodes.get(metadata.name)?.metadata.resourceVersion) >= Number(metadata.resourceVersion);
  }

  async stop() {
    this.stopping.abort();
    await Promise.all(this.watches);
    if (this.gap) throw new Error(`the evidence has a gap: ${this.gap}`);
  }

  private async follow<T extends KubeObject>(
    path: string,
    from: string,
    describe: (object: T, gone: boolean) => object,
  ) {
    const { signal } = this.stopping;
    for (let resourceVersion = from; !signal.aborted && !this.gap; await pause(200, signal)) {
      try {
        const input = await this.kube.stream(path, { query: { watch: 'true', resourceVersion }, signal });
        for await (const line of createInterface({ input })) {
          const { type, object } = JSON.parse(line);
          if (type === 'ERROR' && object.code === 410) this.gap = `${path}: ${object.message}`;
          if (type === 'ERROR') break;
          resourceVersion = object.metadata.resourceVersion;
          const change = { revision: Number(resourceVersion), seenAt: Date.now(), name: object.metadata.name };
          this.changes.push({ ...change, ...describe(object, type === 'DELETED') } as ClusterChange);
        }
      } catch {
        // The API server is down.
      }
    }
  }
}

function describeNode({ metadata: { labels = {}, annotations = {} }, spec }: Node) {
  const taints = Object.fromEntries(spec.taints?.map(({ key, value = '' }) => [key, value]) ?? []);
  return { kind: 'node', cordoned: spec.unschedulable === true, taints, labels, annotations };
}

function describePod({ metadata, spec, status }: Pod, gone: boolean) {
  const over = gone || status?.phase === 'Succeeded';
  const state = over ? 'over' : metadata.deletionTimestamp ? 'terminating' : 'running';
  return { kind: 'pod', node: spec.nodeName, batch: metadata.ownerReferences?.[0]?.kind === 'Job', state };
}

function describeRepair(request: Resource, gone: boolean) {
  const result = conditionOf(request, 'NodeReady')?.status === 'True' ? 'succeeded' : 'failed';
  const state = request.status?.completionTime ? result : gone ? 'deleted' : 'open';
  return {
    kind: 'repair',
    uid: request.metadata.uid,
    node: request.spec?.nodeName,
    faults: request.metadata.annotations?.faults?.split(',').filter(Boolean),
    // Each maintenance gives its name as its reason.
    maintenance: /^planner: (.*)/.exec(request.metadata.annotations?.message ?? '')?.[1],
    state,
  };
}
