import type { Claim, KeptVolumes } from '../../core/drain/volumes.js';
import type { Kube } from './api.js';
import { KubeError } from './errors.js';
import { pathOf } from './paths.js';

/** The names that a Node's status has for the CSI volumes behind these claims. */
export async function volumesBehind(kube: Kube, claims: Claim[], signal: AbortSignal): Promise<KeptVolumes> {
  try {
    return { names: (await Promise.all(claims.map((claim) => volumeBehind(kube, claim, signal)))).flat() };
  } catch (error) {
    // Not knowing costs only a bounded wait, which is no reason to stop a repair.
    if (!(error instanceof KubeError && error.code === 403)) throw error;
    return { names: [], doubt: 'Lazaret may not get persistentvolumeclaims and persistentvolumes' };
  }
}

async function volumeBehind(kube: Kube, { namespace, name }: Claim, signal: AbortSignal): Promise<string[]> {
  const claimPath = pathOf({ apiVersion: 'v1', plural: 'persistentvolumeclaims', namespace }, name);
  const claim = await kube.find<{ spec: { volumeName?: string } }>(claimPath, { signal });
  if (!claim?.spec.volumeName) return [];
  const volumePath = pathOf({ apiVersion: 'v1', plural: 'persistentvolumes' }, claim.spec.volumeName);
  const volume = await kube.find<{ spec: { csi?: { driver: string; volumeHandle: string } } }>(volumePath, { signal });
  const csi = volume?.spec.csi;
  return csi ? [`kubernetes.io/csi/${csi.driver}^${csi.volumeHandle}`] : [];
}
