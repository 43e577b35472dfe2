import type { KubeObject } from '../../core/kubernetes.js';
import type { PodGroup, PolicyPair } from '../../core/validation.js';
import type { Check } from '../check.js';
import type { Cluster } from '../cluster.js';
import { fail, gather, notApplicable, pass, unknown, type Finding, type PolicySide } from '../finding.js';
import { allows, type NetworkPolicy, type Party } from '../network-policy.js';
import { NAMESPACES, NETWORK_POLICIES } from '../objects.js';

const SIDES = (['a_to_b', 'b_to_a'] as const).flatMap((direction) =>
  (['egress', 'ingress'] as const).map((side) => ({ direction, side })),
);

export const configurableNetpol: Check = {
  critical: ({ networkPolicies }) => networkPolicies.pairs.some(({ critical }) => critical),
  async inspect({ cluster, settings }) {
    const { pairs } = settings.networkPolicies;
    if (pairs.length === 0) return notApplicable('no pairs are set', 'list them in validation.networkPolicies.pairs');
    const judged = pairs.flatMap((pair) =>
      SIDES.map(async (part) => {
        const policy = { pair: pair.name, ...part };
        const findings = await gather([judge(cluster, pair, policy)]);
        return findings.map((finding) => ({ ...finding, policy, critical: pair.critical }));
      }),
    );
    return gather(judged);
  },
};

async function judge(cluster: Cluster, pair: PolicyPair, { direction, side }: PolicySide): Promise<Finding> {
  const { name, port, protocol } = pair;
  const [sender, receiver] = direction === 'a_to_b' ? [pair.a, pair.b] : [pair.b, pair.a];
  const [from, to] = await Promise.all([partyOf(cluster, sender), partyOf(cluster, receiver)]);
  if (!from || !to) {
    return fail(
      `${name}: there is no namespace ${(from ? receiver : sender).namespace}`,
      'create it, or correct the pair',
    );
  }
  const { namespace } = side === 'egress' ? from : to;
  const policies = await cluster.list<NetworkPolicy>({ ...NETWORK_POLICIES, namespace });
  const traffic = `${name}: ${side} from ${from.namespace} to ${to.namespace} on ${protocol} ${port}`;
  const remedy = `allow it in a NetworkPolicy in ${namespace}, by labels and port number`;
  switch (allows(policies, side, { from, to, port, protocol })) {
    case 'yes':
      return pass(`${name} is allowed`);
    case 'maybe':
      return unknown(`${traffic} depends on a named port or an address block`, remedy);
    case 'no':
      return fail(`${traffic} is blocked`, remedy);
  }
}

async function partyOf(cluster: Cluster, { namespace, podSelector }: PodGroup): Promise<Party | undefined> {
  const found = await cluster.find<KubeObject>(NAMESPACES, namespace);
  return found && { namespace, labels: podSelector, namespaceLabels: found.metadata.labels ?? {} };
}
