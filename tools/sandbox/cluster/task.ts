import { once, type EventEmitter } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type PQueue from 'p-queue';
import type { KubeObject, Node } from '../../../core/kubernetes.js';
import type { Kube } from '../../../platform/kube/api.js';
import { KubeError } from '../../../platform/kube/errors.js';
import { nodePath, pathOf, type Collection } from '../../../platform/kube/paths.js';
import type { Watch } from '../../../platform/kube/watch.js';

const MAX_BACKOFF_MS = 2000;

/** What all tasks of one simulated cluster share. */
export interface Shared {
  kube: Kube;
  calls: PQueue;
  nodes: Watch<Node>;
  nodeChanges: EventEmitter;
  run<T>(work: (task: Task) => Promise<T>): Promise<T>;
  report(error: unknown): void;
}

/** One piece of simulated work, written as straight-line code. Every step throws once the task is stopped. */
export class Task {
  private readonly stopping = new AbortController();

  constructor(readonly simulation: Shared) {}

  get stopped(): boolean {
    return this.stopping.signal.aborted;
  }

  stop(): void {
    this.stopping.abort();
  }

  async sleep(ms: number): Promise<void> {
    const { signal } = this.stopping;
    signal.throwIfAborted();
    await (ms === Infinity ? once(signal, 'abort') : sleep(ms, undefined, { signal }));
    signal.throwIfAborted();
  }

  /** Tries until it works. Only an object that is gone ends it early. */
  async retry<T>(step: () => Promise<T>): Promise<T> {
    for (let backoff = 50; ; backoff = Math.min(backoff * 2, MAX_BACKOFF_MS)) {
      try {
        this.stopping.signal.throwIfAborted();
        return await step();
      } catch (error) {
        if (this.stopped || isGone(error)) throw error;
        if (backoff === MAX_BACKOFF_MS) this.simulation.report(error);
        await this.sleep(backoff);
      }
    }
  }

  call<T>(request: (kube: Kube) => Promise<T>): Promise<T> {
    const { kube, calls } = this.simulation;
    return this.retry(() =>
      calls.add(() => {
        this.stopping.signal.throwIfAborted();
        return request(kube);
      }),
    );
  }

  async setStatus(kind: Collection, { metadata }: KubeObject, status: object): Promise<void> {
    const path = pathOf({ ...kind, namespace: metadata.namespace }, metadata.name);
    await this.call((kube) => kube.patch(`${path}/status`, { metadata: { uid: metadata.uid }, status }));
  }

  setFinalizer(kind: Collection, { metadata }: KubeObject, finalizer: string, present: boolean): Promise<void> {
    const path = pathOf({ ...kind, namespace: metadata.namespace }, metadata.name);
    return this.call(async (kube) => {
      const { resourceVersion, finalizers = [] } = (await kube.get<KubeObject>(path)).metadata;
      const others = finalizers.filter((other) => other !== finalizer);
      await kube.patch(path, { metadata: { resourceVersion, finalizers: present ? [...others, finalizer] : others } });
    });
  }

  /** Reads from the API server, since the watch may not yet show a knob or cordon that was set just before. */
  readNode(name: string): Promise<Node | undefined> {
    return this.call((kube) => kube.find<Node>(nodePath(name)));
  }

  /** Waits until the watched node, undefined if there is none, passes the test. */
  async untilNode(name: string, passes: (node: Node | undefined) => boolean): Promise<void> {
    const { nodes, nodeChanges } = this.simulation;
    while (!passes(nodes.objects.get(name))) await once(nodeChanges, `node/${name}`, { signal: this.stopping.signal });
  }
}

export function isGone(error: unknown): boolean {
  return error instanceof KubeError && error.objectMissing;
}
