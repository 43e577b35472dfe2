import type { Node } from '../core/kubernetes.js';
import type { Kube } from '../platform/kube/api.js';
import { KubeError } from '../platform/kube/errors.js';
import { groupPath, pathOf, type Collection } from '../platform/kube/paths.js';
import { NODES } from './objects.js';

/** Reads for one run. Each is made once, so the checks agree with each other and spare the API server. */
export class Cluster {
  private readonly reads = new Map<string, Promise<unknown>>();

  constructor(
    private readonly kube: Kube,
    private readonly signal: AbortSignal,
  ) {}

  list<T>(collection: Collection, query?: Record<string, string>): Promise<T[]> {
    const path = pathOf(collection);
    return this.once(JSON.stringify([path, query]), () => this.kube.list<T>(path, { query, signal: this.signal }));
  }

  find<T>(collection: Collection, name: string): Promise<T | undefined> {
    const path = pathOf(collection, name);
    return this.once(path, () => this.kube.find<T>(path, { signal: this.signal }));
  }

  /** All nodes, or just the one that is named. */
  async nodes(only?: string): Promise<Node[]> {
    if (only === undefined) return this.once('nodes', () => this.listNodes());
    const node = await this.find<Node>(NODES, only);
    return node ? [node] : [];
  }

  /** By discovery, which needs no right to read custom resource definitions. */
  async serves({ apiVersion, plural }: Collection): Promise<boolean> {
    const found = await this.discover<{ resources: { name: string }[] }>(groupPath(apiVersion));
    return found?.resources.some(({ name }) => name === plural) ?? false;
  }

  /** The API versions of a group, the preferred one first. */
  async versionsOf(group: string): Promise<string[]> {
    const found = await this.discover<{ versions: { groupVersion: string }[] }>(`/apis/${group}`);
    return found?.versions.map(({ groupVersion }) => groupVersion) ?? [];
  }

  /** Most of a Node is its images and managed fields, and a worker may verify many nodes at once. */
  private async listNodes(): Promise<Node[]> {
    const nodes: Node[] = [];
    for await (const { items } of this.kube.pages<Node>(pathOf(NODES), { signal: this.signal })) {
      for (const { metadata, spec, status: { conditions, capacity, allocatable } = {} } of items) {
        const { managedFields, ...essentials } = metadata as typeof metadata & { managedFields?: unknown };
        nodes.push({ metadata: essentials, spec, status: { conditions, capacity, allocatable } });
      }
    }
    return nodes;
  }

  private discover<T>(path: string): Promise<T | undefined> {
    return this.once(path, () =>
      this.kube.get<T>(path, { signal: this.signal }).catch((error: unknown) => {
        if (error instanceof KubeError && error.code === 404) return undefined;
        throw error;
      }),
    );
  }

  private once<T>(key: string, read: () => Promise<T>): Promise<T> {
    if (!this.reads.has(key)) this.reads.set(key, read());
    return this.reads.get(key) as Promise<T>;
  }
}
