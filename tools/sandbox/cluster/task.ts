import { once, type EventEmitter } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type PQueue from 'p-queue';
import type { KubeObject, Node, Taint } from '../../../core/kubernetes.js';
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
  wake(nodeName: string): void;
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

  /** Patches the node as `change` says, from a fresh read. Returns false if there is no such node. */
  updateNode(name: string, change: (node: Node) => { metadata?: object; spec?: object }): Promise<boolean> {
    return this.call(async (kube) => {
      const node = await kube.find<Node>(nodePath(name));
      if (!node) return false;
      const { metadata, spec } = change(node);
      const { resourceVersion } = node.metadata;
      await kube.patch(nodePath(name), { metadata: { ...metadata, resourceVersion }, spec });
      return true;
    });
  }

  async setTaint(nodeName: string, taint: Taint, present: boolean): Promise<void> {
    await this.updateNode(nodeName, ({ spec: { taints = [] } }) => {
      const others = taints.filter(({ key }) => key !== taint.key);
      return { spec: { taints: present ? [...others, taint] : others } };
    });
  }

  /** Waits until the watched node, undefined if there is none, passes the test. */
  async untilNode(name: string, passes: (node: Node | undefined) => boolean): Promise<void> {
    while (!passes(this.simulation.nodes.objects.get(name))) await this.nodeChange(name);
  }

  /** Like `untilNode`, but it goes by fresh reads, and returns the node that passed. */
  async awaitNode(name: string, passes: (node: Node | undefined) => boolean): Promise<Node | undefined> {
    for (;;) {
      const watched = this.simulation.nodes.objects.get(name);
      const node = await this.readNode(name);
      if (passes(node)) return node;
      await this.untilNode(name, (current) => current !== watched);
    }
  }

  /** Sleeps for as long as the node's knobs say, which may change meanwhile. */
  async waitOut(node: Node, duration: (node: Node) => number): Promise<void> {
    const start = Date.now();
    for (;;) {
      const left = start + duration(this.latest(node)) - Date.now();
      if (left <= 0) return;
      await this.nodeChange(node.metadata.name, left);
    }
  }

  /** The watched copy of this machine, unless the given one is newer. */
  latest(node: Node): Node {
    const watched = this.simulation.nodes.objects.get(node.metadata.name);
    const newer = Number(watched?.metadata.resourceVersion) > Number(node.metadata.resourceVersion);
    return newer && watched?.metadata.uid === node.metadata.uid ? watched : node;
  }

  /** Returns when there is news of the node, or after `ms`. */
  async nodeChange(name: string, ms: number = Infinity): Promise<void> {
    const wake = (): void => this.simulation.wake(name);
    const timer = ms === Infinity ? undefined : setTimeout(wake, ms);
    try {
      await once(this.simulation.nodeChanges, `node/${name}`, { signal: this.stopping.signal });
    } finally {
      clearTimeout(timer);
    }
  }
}

export function isGone(error: unknown): boolean {
  return error instanceof KubeError && error.objectMissing;
}
