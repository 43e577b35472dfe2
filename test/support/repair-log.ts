import type { Resource } from '../../core/kubernetes.js';
import type { Kube } from '../../platform/kube/api.js';
import { pathOf } from '../../platform/kube/paths.js';
import { Watch } from '../../platform/kube/watch.js';
import { KINDS } from '../../tools/sandbox/cluster/index.js';
import { until } from './until.js';

export interface Repair extends Resource {
  kind: string;
  deleted: boolean;
}

const REPAIR_KINDS = [KINDS.RebootNode, KINDS.GPUReset, KINDS.TerminateNode, KINDS.SelfNodeRemediation];

/** Remembers every repair resource in its latest state, in order of creation, also once it is deleted. */
export async function startRepairLog(kube: Kube) {
  const byUid = new Map<string, Repair>();
  const watches = REPAIR_KINDS.map((collection) => {
    const record = (resource: Resource | undefined, deleted: boolean) =>
      resource && byUid.set(resource.metadata.uid, { ...resource, kind: collection.kind, deleted });
    return new Watch<Resource>(kube, {
      path: pathOf(collection),
      onChange(before, after) {
        record(before, true);
        record(after, false);
      },
    });
  });
  await until('the repair watches to start', () => watches.every((watch) => watch.fresh));
  return {
    repairs: (node?: string) =>
      [...byUid.values()].filter(({ spec, metadata }) => !node || (spec?.nodeName ?? metadata.name) === node),
    stop: () => watches.forEach((watch) => watch.stop()),
  };
}
