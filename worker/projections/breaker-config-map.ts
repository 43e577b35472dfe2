import type { Context } from '../../activities/context.js';
import type { KubeObject, StringMap } from '../../core/kubernetes.js';
import { KubeError } from '../../platform/kube/errors.js';
import { pathOf } from '../../platform/kube/paths.js';

export const BREAKER_MAP = 'circuit-breaker';

/** Says which trip the ConfigMap shows. With it, an operator's edit can be told from a projection that lags. */
const TRIP_ANNOTATION = 'lazaret.dev/tripped-at';

interface ConfigMap extends KubeObject {
  data?: StringMap;
}

/** Keeps NVSentinel's `circuit-breaker` ConfigMap in step with the breaker, in both directions. */
export async function projectBreaker({ kube, store, breaker, namespace, policy }: Context): Promise<void> {
  if (policy().dryRun) return;
  const configMaps = { apiVersion: 'v1', plural: 'configmaps', namespace };
  const shown = await kube.find<ConfigMap>(pathOf(configMaps, BREAKER_MAP));
  const state = await store.fleet.tripOnly();
  if (!state) return;

  const read = (key: string): string | undefined => shown?.data?.[key]?.trim().toUpperCase();
  const shownTrip = shown?.metadata.annotations?.[TRIP_ANNOTATION];
  const trip = state.trip && new Date(state.trip.at).toISOString();
  const signature = {
    by: `the ConfigMap ${namespace}/${BREAKER_MAP}`,
    at: Date.now(),
    reason: `its status was set to ${read('status')}`,
  };
  // This leaves the status alone, so that a second edit that follows at once is obeyed too.
  const acknowledge = async (obeyedTrip: string | null): Promise<void> => {
    const metadata = { annotations: { [TRIP_ANNOTATION]: obeyedTrip } };
    await kube.patch(pathOf(configMaps, BREAKER_MAP), { metadata, ...(!obeyedTrip && { data: { cursor: 'RESUME' } }) });
  };
  if (trip && shownTrip === trip && read('status') === 'CLOSED') {
    const dismissHeld = read('cursor') === 'CREATE';
    await breaker.handle.command({ ...signature, kind: 'reset', dismissHeld, tripAt: state.trip?.at });
    return acknowledge(null);
  }
  if (!trip && !shownTrip && read('status') === 'TRIPPED') {
    await breaker.handle.command({ ...signature, kind: 'trip' });
    return acknowledge(new Date(signature.at).toISOString());
  }

  const status = trip ? 'TRIPPED' : 'CLOSED';
  if (read('status') === status && shownTrip === trip) return;
  const data = { status, cursor: 'RESUME' };
  if (!shown) {
    await kube.createOnce(pathOf(configMaps), {
      metadata: { name: BREAKER_MAP, annotations: { [TRIP_ANNOTATION]: trip } },
      data,
    });
    return;
  }
  const metadata = {
    resourceVersion: shown.metadata.resourceVersion,
    annotations: { [TRIP_ANNOTATION]: trip ?? null },
  };
  await kube.patch(pathOf(configMaps, BREAKER_MAP), { metadata, data }).catch((error: unknown) => {
    if (!(error instanceof KubeError && error.code === 409)) throw error;
  });
}
