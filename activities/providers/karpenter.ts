import type { Resource } from '../../core/kubernetes.js';
import type { ProviderRequest } from '../../core/repair/request.js';
import { timeText } from '../../core/status.js';
import { pathOf } from '../../platform/kube/paths.js';
import { machineOf } from './objects.js';
import { Refused, type Provider, type Tools } from './provider.js';

const NODE_CLAIMS = { apiVersion: 'karpenter.sh/v1', plural: 'nodeclaims' };
const TERMINATION_DEADLINE = 'karpenter.sh/nodeclaim-termination-timestamp';

/** Has Karpenter replace the node, by deleting its NodeClaim. */
export const karpenter: Provider<'karpenter'> = {
  async send(request, tools) {
    const { kube, signal } = tools;
    const [claim, ...others] = await claimsOf(request, tools);
    if (!claim || others.length > 0) {
      const found = claim ? `${others.length + 1} NodeClaims have` : 'no NodeClaim has';
      throw new Refused(`${found} the node's provider ID "${request.values.providerId}"`);
    }
    const { name, uid, annotations } = claim.metadata;
    const path = pathOf(NODE_CLAIMS, name);
    const alreadyDue = Date.parse(annotations?.[TERMINATION_DEADLINE] ?? '') <= Date.now();
    if (request.task.force && !alreadyDue) {
      await kube.patch(
        path,
        { metadata: { uid, annotations: { [TERMINATION_DEADLINE]: timeText(Date.now()) } } },
        { signal },
      );
    }
    await kube.remove(path, { preconditions: { uid } }, { signal });
  },

  async observe(request, tools) {
    // Karpenter deletes the Node early on, which saves listing every NodeClaim while it works.
    if ((await machineOf(request, tools))?.metadata.deletionTimestamp) return { state: 'running' };
    const claims = await claimsOf(request, tools);
    if (claims.some((claim) => claim.metadata.deletionTimestamp)) return { state: 'running' };
    const machine = await machineOf(request, tools);
    if (!machine) return { state: 'succeeded' };
    return machine.metadata.deletionTimestamp
      ? { state: 'running' }
      : { state: 'absent', why: 'the NodeClaim went and the node stayed' };
  },

  // A deletion cannot be taken back. The request stays in flight until the NodeClaim is gone.
  withdraw: () => Promise.resolve(),
};

async function claimsOf({ values }: ProviderRequest, { kube, signal }: Tools): Promise<Resource[]> {
  if (!values.providerId) return [];
  const claims = await kube.list<Resource>(pathOf(NODE_CLAIMS), { signal });
  return claims.filter((claim) => claim.status?.providerID === values.providerId);
}
