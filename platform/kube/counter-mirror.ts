import type { KubeObject, StringMap } from '../../core/kubernetes.js';
import type { Mirror, Mirrored } from '../../core/restore/counter.js';
import type { Kube } from './api.js';
import { KubeError } from './errors.js';
import { pathOf } from './paths.js';

export const MIRROR_MAP = 'lazaret-database';

export interface ReadMirror {
  mirror: Mirror;
  /** Undefined if there is no ConfigMap yet. */
  resourceVersion?: string;
}

/** The ConfigMap that mirrors the counter of each Lazaret's database. */
export class CounterMirror {
  constructor(
    private readonly kube: Kube,
    private readonly namespace: string,
  ) {}

  async read(): Promise<ReadMirror> {
    const found = await this.kube.find<KubeObject & { data?: StringMap }>(this.path(MIRROR_MAP));
    const entries = Object.entries(found?.data ?? {}).map(([id, text]) => [id, this.parse(id, text)] as const);
    return { mirror: Object.fromEntries(entries), resourceVersion: found?.metadata.resourceVersion };
  }

  /** False if someone else has written since `before` was read. */
  async write({ resourceVersion }: ReadMirror, id: string, mirrored: Mirrored, removed: string[]): Promise<boolean> {
    const data = { ...Object.fromEntries(removed.map((other) => [other, null])), [id]: JSON.stringify(mirrored) };
    if (!resourceVersion) return this.kube.createOnce(this.path(), { metadata: { name: MIRROR_MAP }, data });
    try {
      await this.kube.patch(this.path(MIRROR_MAP), { metadata: { resourceVersion }, data });
      return true;
    } catch (error) {
      if (error instanceof KubeError && (error.code === 409 || error.objectMissing)) return false;
      throw error;
    }
  }

  private parse(id: string, text: string): Mirrored {
    try {
      const mirrored = JSON.parse(text) as Mirrored;
      if (Number.isInteger(mirrored.count) && Number.isInteger(mirrored.at)) return mirrored;
    } catch {
      // The error below says what to do.
    }
    throw new Error(`the key ${id} of the ConfigMap ${this.namespace}/${MIRROR_MAP} is damaged; remove it`);
  }

  private path(name?: string): string {
    return pathOf({ apiVersion: 'v1', plural: 'configmaps', namespace: this.namespace }, name);
  }
}
