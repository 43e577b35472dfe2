import { timeText } from '../../core/duration.js';
import { conditionOf, type Resource } from '../../core/kubernetes.js';
import type { ProviderRequest } from '../../core/repair/request.js';
import { NODE_CLAIMS } from '../../platform/kube/node-claims.js';
import { pathOf } from '../../platform/kube/paths.js';
import { describeCondition, machineOf } from './objects.js';
import type { Provider, Tools } from './provider.js';

const TERMINATION_DEADLINE = 'karpenter.sh/nodeclaim-termination-timestamp';

/** Has Karpenter replace the node, by deleting its NodeClaim. */
export const karpenter: Provider<'karpenter'> = {
  async send(request, tools) {
    const { kube, signal } = tools;
    const [claim, ...others] = await claimsOf(request, tools);
    if (!claim || others.length > 0) {
      const found = claim ? `${others.length + 1} NodeClaims have` : 'no NodeClaim has';
      return { state: 'refused', why: `${found} the node's provider ID "${request.values.providerId}"` };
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
    return undefined;
  },

  async observe(request, tools) {
    // The Node names its NodeClaim, which saves listing them all while Karpenter works.
    const owner = (await machineOf(request, tools))?.metadata.ownerReferences?.find(({ kind }) => kind === 'NodeClaim');
    const claims = await claimsOf(request, tools, owner && { fieldSelector: `metadata.name=${owner.name}` });
    const ending = claims.find((claim) => claim.metadata.deletionTimestamp);
    if (ending) return { state: 'running', why: describeTermination(ending) };
    const machine = await machineOf(request, tools);
    if (!machine) return { state: 'succeeded' };
    return machine.metadata.deletionTimestamp
      ? { state: 'running' }
      : { state: 'absent', why: 'the NodeClaim went and the node stayed' };
  },

  // A deletion cannot be taken back. The request stays in flight until the NodeClaim is gone.
  withdraw: () => Promise.resolve(),
};

async function claimsOf(
  { values }: ProviderRequest,
  { kube, signal }: Tools,
  query?: Record<string, string>,
): Promise<Resource[]> {
  if (!values.providerId) return [];
  const claims = await kube.list<Resource>(pathOf(NODE_CLAIMS), { query, signal });
  return claims.filter((claim) => claim.status?.providerID === values.providerId);
}

/** Karpenter drains the node again, and waits for its volumes, both without a limit. */
function describeTermination(claim: Resource): string | undefined {
  const steps = ['Drained', 'VolumesDetached'].flatMap((type) => conditionOf(claim, type) ?? []);
  const texts = steps.map(({ type, status, reason }) =>
    describeCondition({ type, status, reason: status === 'True' ? undefined : reason }),
  );
  return texts.length > 0 ? `NodeClaim ${claim.metadata.name}: ${texts.join(', ')}` : undefined;
}
