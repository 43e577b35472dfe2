import { createInterface } from 'node:readline';
import type { KubeObject } from '../../core/kubernetes.js';
import type { Kube } from '../../platform/kube/api.js';

/**
 * Counts objects by group after every single write that the API server reports, and keeps each group's highest count.
 * It uses one unbroken watch and none of Lazaret's records. `groupsOf` is empty for an object that does not count.
 */
export async function watchPeaks<T extends KubeObject>(kube: Kube, path: string, groupsOf: (object: T) => string[]) {
  const stopping = new AbortController();
  const query = { watch: 'true', resourceVersion: '0', timeoutSeconds: '900' };
  const input = await kube.stream(path, { query, signal: stopping.signal });
  const current = new Map<string, string[]>();
  const peaks: Record<string, number> = {};
  const everCounted = new Set<string>();

  async function follow() {
    for await (const line of createInterface({ input })) {
      const { type, object } = JSON.parse(line) as { type: string; object: T };
      if (type === 'ERROR') throw new Error(line);
      const groups = type === 'DELETED' ? [] : groupsOf(object);
      current.set(object.metadata.uid, groups);
      for (const group of groups) {
        const count = [...current.values()].filter((others) => others.includes(group)).length;
        peaks[group] = Math.max(peaks[group] ?? 0, count);
        everCounted.add(object.metadata.name);
      }
    }
  }
  let failure: Error | undefined;
  const end = (cause: unknown) => (failure = new Error(`the watch of ${path} broke off`, { cause }));
  follow().then(end, end);

  return {
    /** How many objects have counted so far, and the highest count of each group. */
    seen() {
      if (failure) throw failure;
      return { total: everCounted.size, peaks };
    },
    stop: () => stopping.abort(),
  };
}
