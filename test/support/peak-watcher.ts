import { createInterface } from 'node:readline';
import type { KubeObject } from '../../core/kubernetes.js';
import type { Kube } from '../../kube/api.js';

/**
 * Counts objects by group after every single write that the API server reports, and keeps each group's highest count.
 * It uses one unbroken watch and none of Lazaret's records. `groupsOf` is empty for an object that does not count.
 */
export async function watchPeaks<T extends KubeObject>(kube: Kube, path: string, groupsOf: (object: T) => string[]) {
  const stopping = new AbortController();
  const input = await kube.stream(path, { query: { watch: 'true', timeoutSeconds: '900' }, signal: stopping.signal });
  const current = new Map<string, string[]>();
  const peaks: Record<string, number> = {};
  const everCounted = new Set<string>();

  async function follow() {
    for await (const line of createInterface({ input })) {
      const { type, object } = JSON.parse(line) as { type: string; object: T };
      const groups = type === 'DELETED' ? [] : groupsOf(object);
      current.set(object.metadata.uid, groups);
      for (const group of groups) {
        const count = [...current.values()].filter((others) => others.includes(group)).length;
        peaks[group] = Math.max(peaks[group] ?? 0, count);
        everCounted.add(object.metadata.name);
      }
    }
  }
  let broken = false;
  const end = () => (broken = !stopping.signal.aborted);
  follow().then(end, end);

  return {
    everCounted,
    /** Ends the watch, and returns the highest count of each group. */
    stop() {
      stopping.abort();
      if (broken) throw new Error(`the watch of ${path} broke off, so it may have missed a peak`);
      return peaks;
    },
  };
}
