import PQueue from 'p-queue';
import type { Node } from '../core/kubernetes.js';
import { messageOf } from '../core/text.js';
import type { Kube } from '../platform/kube/api.js';
import { nodePath } from '../platform/kube/paths.js';
import { Watch } from '../platform/kube/watch.js';
import { failureLog } from '../platform/telemetry/failure-log.js';

/** A flood of made-up names is then its sender's wait, and no flood for the API server. */
const READS_AT_ONCE = 4;
/** Longer than a claim on an entry of the journal lasts. */
const STAND_BACK_MS = 8000;

/** Nodes as overrides see them. Ingest has no other use for the cluster, so nothing is opened before the first call. */
export class NodeLookup {
  private opened?: Promise<{ kube: Kube; watch: Watch<Node> }>;
  private readonly reads = new PQueue({ concurrency: READS_AT_ONCE });
  private failedAt = -Infinity;

  constructor(private readonly kubeconfig: string | undefined) {}

  /** Another replica may be able to read what this one cannot, and should get to fold those events. */
  get hasJustFailed(): boolean {
    return performance.now() < this.failedAt + STAND_BACK_MS;
  }

  /** Throws if it cannot tell. The events then stay in the journal, and are folded later. */
  async find(name: string): Promise<Node | undefined> {
    try {
      const { kube, watch } = await (this.opened ??= this.open());
      // A Node may be newer than the cache.
      return watch.objects.get(name) ?? (await this.reads.add(() => kube.find<Node>(nodePath(name))));
    } catch (error) {
      this.failedAt = performance.now();
      throw new Error(`an override needs the Node of an event, which waits: ${messageOf(error)}`, { cause: error });
    }
  }

  async close(): Promise<void> {
    const opened = await this.opened?.catch(() => undefined);
    opened?.watch.stop();
    opened?.kube.close();
  }

  private async open(): Promise<{ kube: Kube; watch: Watch<Node> }> {
    const { openKube } = await import('../platform/kube/kubeconfig.js');
    const kube = openKube(this.kubeconfig);
    const slim = ({ metadata, spec }: Node): Node => ({ metadata: { ...metadata, ...{ managedFields: [] } }, spec });
    return { kube, watch: new Watch(kube, { path: nodePath(), slim, onError: failureLog('overrides') }) };
  }
}
