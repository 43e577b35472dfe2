import { isReady, type Pod } from '../kubernetes.js';
import type { VolumeReason } from '../reasons/pods.js';
import { hasFinished } from './pods.js';
import type { DrainContext } from './terms.js';

export interface Claim {
  namespace: string;
  name: string;
}

/** The volumes of the pods that stay, by the names in a Node's status. With `doubt` there may be more. */
export interface KeptVolumes {
  names: string[];
  doubt?: string;
}

export interface VolumeWait {
  name: string;
  reason: VolumeReason;
}

/**
 * What is attached to the node or in use, for as long as that is worth a wait. Only a live kubelet unmounts a volume,
 * and a GPU reset harms none.
 */
export function lingeringVolumes(context: DrainContext): string[] {
  const { node, scope, progress, forcedAt, now } = context;
  const overruled = forcedAt !== undefined && forcedAt >= (progress.volumesSince ?? Infinity);
  if (!isReady(node) || scope.strict || overruled || now >= waitEnds(context)) return [];
  const { volumesAttached = [], volumesInUse = [] } = node.status ?? {};
  return [...new Set([...volumesAttached.map(({ name }) => name), ...volumesInUse])];
}

/** The claims that these pods keep mounted. */
export function claimsOf(pods: Pod[]): Claim[] {
  const claims = pods
    .filter((pod) => !hasFinished(pod))
    .flatMap(({ metadata: { name: pod, namespace = '' }, spec }) =>
      (spec.volumes ?? []).flatMap((volume) => {
        const name = volume.ephemeral ? `${pod}-${volume.name}` : volume.persistentVolumeClaim?.claimName;
        return name === undefined ? [] : { namespace, name };
      }),
    );
  return [...new Map(claims.map((claim) => [`${claim.namespace}/${claim.name}`, claim])).values()];
}

export function volumeWaits(context: DrainContext, { names, doubt }: KeptVolumes): VolumeWait[] {
  const reason: VolumeReason = { code: 'volume-attached', until: waitEnds(context), doubt };
  return lingeringVolumes(context).flatMap((name) => (names.includes(name) ? [] : { name, reason }));
}

function waitEnds({ progress, settings, now }: DrainContext): number {
  return (progress.volumesSince ?? now) + settings.volumeTimeout;
}
