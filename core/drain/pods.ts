import type { Pod } from '../kubernetes.js';
import type { DrainSettings } from '../policy.js';
import { matchesGlob } from '../selector.js';
import { staysThroughRepair } from './lifelines.js';

/** On the Jobs that we start, and on their pods. */
export const PURPOSE_LABEL = 'lazaret.dev/purpose';

const DEVICES_ANNOTATION = 'dgxc.nvidia.com/devices';
const GPU_RESOURCES = /^(nvidia\.com\/|gpu\.nvidia\.com$)/;

export function podName({ metadata }: Pod): string {
  return `${metadata.namespace}/${metadata.name}`;
}

export function ownerOf({ metadata }: Pod): { apiVersion: string; kind: string; name: string } | undefined {
  const owners = metadata.ownerReferences ?? [];
  return owners.find((owner) => owner.controller) ?? owners[0];
}

export function ownerKindOf(pod: Pod): string | undefined {
  return ownerOf(pod)?.kind;
}

export function hasController({ metadata }: Pod): boolean {
  return metadata.ownerReferences?.some((owner) => owner.controller) ?? false;
}

export function neverFinishes({ spec }: Pod): boolean {
  return spec.restartPolicy === 'Always' && spec.activeDeadlineSeconds === undefined;
}

export function hasEmptyDir({ spec }: Pod): boolean {
  return spec.volumes?.some((volume) => volume.emptyDir) ?? false;
}

type Exemption = 'finished' | 'mirror' | 'daemon-set' | 'system-namespace' | 'own-job' | 'lifeline';

/** Why a drain has no business with the pod. */
export function reasonToLeave(pod: Pod, settings: DrainSettings, ownNamespace: string): Exemption | undefined {
  const { namespace = '', labels, annotations } = pod.metadata;
  if (hasFinished(pod)) return 'finished';
  if (annotations?.['kubernetes.io/config.mirror'] !== undefined) return 'mirror';
  if (ownerKindOf(pod) === 'DaemonSet') return 'daemon-set';
  if (settings.systemNamespaces.some((glob) => matchesGlob(glob, namespace))) return 'system-namespace';
  if (namespace === ownNamespace && labels?.[PURPOSE_LABEL] !== undefined) return 'own-job';
  if (staysThroughRepair(pod, settings.lifelines)) return 'lifeline';
  return undefined;
}

/** The UUIDs of the GPUs that the pod holds, or undefined if it may hold some and does not say which. */
export function gpusHeldBy(pod: Pod): string[] | undefined {
  const listed = listedGpus(pod);
  if (listed.length > 0) return listed.every(isCardUuid) ? listed.map(cardOf) : undefined;
  const containers = [...pod.spec.containers, ...(pod.spec.initContainers ?? [])];
  const asksForGpus = containers.some(({ resources }) =>
    Object.entries({ ...resources?.requests, ...resources?.limits }).some(
      ([name, amount]) => GPU_RESOURCES.test(name) && amount !== '0',
    ),
  );
  return asksForGpus || pod.spec.resourceClaims?.length ? undefined : [];
}

export function holdsAnyOf(pod: Pod, uuids: string[]): boolean {
  return (gpusHeldBy(pod) ?? []).some((held) => uuids.some((uuid) => uuid.toLowerCase() === held.toLowerCase()));
}

/** A MIG slice or a bare index does not tell which card it is on. */
export function isCardUuid(id: string): boolean {
  return /^GPU-\S+$/i.test(id);
}

/** When a terminating pod should have gone. The timestamp is cut to the second. */
export function deletionDeadline({ metadata }: Pod): number {
  return metadata.deletionTimestamp ? Date.parse(metadata.deletionTimestamp) + 1000 : Infinity;
}

export function hasFinished({ status }: Pod): boolean {
  return status?.phase === 'Succeeded' || status?.phase === 'Failed';
}

/** A time-sliced GPU is listed as `<UUID>::<replica>`. */
function cardOf(id: string): string {
  return id.replace(/::\d+$/, '');
}

function listedGpus(pod: Pod): string[] {
  try {
    const { devices } = JSON.parse(pod.metadata.annotations?.[DEVICES_ANNOTATION] ?? '') as { devices: object };
    return Object.entries(devices).flatMap(([name, ids]) =>
      GPU_RESOURCES.test(name) ? (ids as unknown[]).map(String) : [],
    );
  } catch {
    return [];
  }
}
