import type { KubeObject } from '../../core/kubernetes.js';
import type { Check } from '../check.js';
import { fail, pass } from '../finding.js';
import { DAEMON_SETS, NETWORK_POLICIES } from '../objects.js';
import { PROBE_LABEL } from '../probe/pods.js';

/** The DaemonSets of network plugins that enforce policies. */
const KNOWN_PLUGINS = ['calico-node', 'cilium', 'canal', 'rke2-canal', 'antrea-agent', 'weave-net'];

export const networkPoliciesSupported: Check = {
  critical: false,
  async inspect({ cluster }) {
    if (!(await cluster.serves(NETWORK_POLICIES))) {
      return fail('NetworkPolicies are not served', `enable ${NETWORK_POLICIES.apiVersion} on the API server`);
    }
    const daemonSets = await cluster.list<KubeObject & { status?: { numberReady?: number } }>(DAEMON_SETS);
    const plugin = daemonSets.find(
      ({ metadata, status }) => KNOWN_PLUGINS.includes(metadata.name) && status?.numberReady,
    );
    if (plugin) return pass(`${plugin.metadata.name} is running`);
    const policies = await cluster.list(NETWORK_POLICIES, { labelSelector: `!${PROBE_LABEL}` });
    if (policies.length > 0) return pass('NetworkPolicies are in use');
    return fail(
      'there is neither a known network plugin that enforces policies nor any policy',
      'install one such as Calico or Cilium, or test yours with validation.networkPolicies.enforcement',
    );
  },
};
