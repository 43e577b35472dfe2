import { EventEmitter, once } from 'node:events';
import type { KubeObject, Node, Resource } from '../../core/kubernetes.js';
import { nodePath, pathOf } from '../../platform/kube/paths.js';
import { Watch } from '../../platform/kube/watch.js';
import { until } from '../../test/support/until.js';
import { KINDS } from '../../tools/sandbox/cluster/index.js';
import type { Lab } from './lab.js';

const GIVE_UP_MS = 600_000;

/** Resolves with the time at which the last of these nodes got there, by `performance.now()`. */
export type Arrival = (nodes: string[]) => Promise<number>;

/** The clock stops when a watch on the API server sees the result, whoever brought it about. */
export function watchCordons(lab: Lab) {
  const query = { fieldSelector: 'spec.unschedulable=true' };
  return watchFor<Node>(lab, nodePath(), query, (node) => node.metadata.name);
}

export function watchRepairRequests(lab: Lab) {
  return watchFor<Resource>(lab, pathOf(KINDS.RebootNode), {}, (request) => String(request.spec?.nodeName));
}

async function watchFor<T extends KubeObject>(
  lab: Lab,
  path: string,
  query: Record<string, string>,
  nodeOf: (object: T) => string,
): Promise<Arrival> {
  const times = new Map<string, number>();
  const arrived = new EventEmitter();
  const watch = new Watch<T>(lab.kube, {
    path,
    query,
    onChange(_before, after) {
      if (!after || times.has(nodeOf(after))) return;
      times.set(nodeOf(after), performance.now());
      arrived.emit(nodeOf(after));
    },
  });
  lab.atEnd(() => watch.stop());
  await until(`the watch of ${path}`, () => watch.fresh);

  return async (nodes) => {
    const signal = AbortSignal.timeout(GIVE_UP_MS);
    for (const node of nodes) if (!times.has(node)) await once(arrived, node, { signal });
    return Math.max(...nodes.map((node) => times.get(node)!));
  };
}
