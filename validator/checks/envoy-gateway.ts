import type { Check } from '../check.js';
import { fail, pass } from '../finding.js';
import { isServing, PODS, type FullPod } from '../objects.js';

export const envoyGateway: Check = {
  role: 'control-plane',
  critical: false,
  async inspect({ cluster, settings }) {
    const namespace = settings.gateways.envoyNamespace;
    // Proxies go on running without their controller, so they prove nothing.
    const pods = await cluster.list<FullPod>({ ...PODS, namespace }, { labelSelector: 'control-plane=envoy-gateway' });
    if (pods.some(isServing)) return pass(`its controller is Ready in ${namespace}`);
    if (pods.length > 0) return fail('its controller is not Ready', `kubectl -n ${namespace} describe pods shows why`);
    return fail(
      `there is no controller in ${namespace}`,
      'install Envoy Gateway, or set validation.gateways.envoyNamespace',
    );
  },
};
