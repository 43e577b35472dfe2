import { expiryOf } from '../../core/karpenter.js';
import type { Resource } from '../../core/kubernetes.js';
import type { Kube } from './api.js';
import { KubeError } from './errors.js';
import { pathOf } from './paths.js';

export const NODE_CLAIMS = { apiVersion: 'karpenter.sh/v1', plural: 'nodeclaims' };

/** When Karpenter's NodeClaims expire, by node name. Undefined if the cluster lacks the kind, or we may not list it. */
export async function readExpiries(kube: Kube): Promise<Map<string, number> | undefined> {
  const expiries = new Map<string, number>();
  try {
    for (const claim of await kube.list<Resource>(pathOf(NODE_CLAIMS))) {
      const [node, at] = [claim.status?.nodeName, expiryOf(claim)];
      if (typeof node === 'string' && at !== undefined) expiries.set(node, at);
    }
    return expiries;
  } catch (error) {
    if (error instanceof KubeError && [403, 404].includes(error.code)) return undefined;
    throw error;
  }
}
