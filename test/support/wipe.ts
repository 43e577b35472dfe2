import type { KubeObject } from '../../core/kubernetes.js';
import type { Kube } from '../../platform/kube/api.js';
import { KubeError } from '../../platform/kube/errors.js';
import { pathOf, type Collection } from '../../platform/kube/paths.js';
import { JANITOR_WEBHOOKS, KINDS, LOCKS } from '../../tools/sandbox/cluster/index.js';
import { until } from './until.js';

const collections = (apiVersion: string, ...plurals: string[]) => plurals.map((plural) => ({ apiVersion, plural }));

/** Owners come before what they would create again. */
const WIPED: Collection[] = [
  ...collections('apps/v1', 'deployments', 'replicasets', 'statefulsets', 'daemonsets'),
  ...collections('batch/v1', 'jobs'),
  ...collections('policy/v1', 'poddisruptionbudgets'),
  ...Object.values(KINDS),
  LOCKS,
  ...collections('storage.k8s.io/v1', 'volumeattachments'),
  ...collections('v1', 'pods', 'nodes', 'events'),
];

/** Removes what earlier tests left on the shared API server. Namespaces stay. */
export async function wipeCluster(kube: Kube) {
  // With nobody behind them, they would refuse the deletions.
  await kube.remove(JANITOR_WEBHOOKS);
  for (const collection of WIPED) await wipe(kube, collection);
  await wipe(kube, { apiVersion: 'v1', plural: 'configmaps' }, { fieldSelector: 'metadata.name=circuit-breaker' });
}

async function wipe(kube: Kube, collection: Collection, query: Record<string, string> = {}) {
  const atOnce = { gracePeriodSeconds: 0, propagationPolicy: 'Background' };
  await until(`all ${collection.plural} to go`, async () => {
    const left = (await kube.list<KubeObject>(pathOf(collection), { query })).map(({ metadata }) => metadata);
    for (const { namespace, name } of left.filter(({ finalizers }) => finalizers?.length)) {
      const path = pathOf({ ...collection, namespace }, name);
      await kube.patch(path, { metadata: { finalizers: null } }).catch(leaveForNextRound);
    }
    for (const namespace of new Set(left.map((metadata) => metadata.namespace))) {
      await kube.remove(pathOf({ ...collection, namespace }), atOnce, { query }).catch(leaveForNextRound);
    }
    return left.length === 0;
  });
}

function leaveForNextRound(error: unknown) {
  if (!(error instanceof KubeError) || (error.lasting && !error.objectMissing)) throw error;
}
