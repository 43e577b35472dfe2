import type { KubeObject } from '../../core/kubernetes.js';
import type { Check } from '../check.js';
import { fail, pass, some, warn, type Finding } from '../finding.js';
import { isProxyOf, ourGateways, type Gateway } from '../gateways.js';
import { nameOf } from '../objects.js';

interface Service extends KubeObject {
  spec: { type?: string };
  status?: { loadBalancer?: { ingress?: { ip?: string; hostname?: string }[] } };
}

const CHECK_CONTROLLER = "check the cluster's load balancer controller and its pool of addresses";

export const externalLb: Check = {
  role: 'control-plane',
  critical: false,
  async inspect(run) {
    const gateways = await ourGateways(run);
    const services = await run.cluster.list<Service>({ apiVersion: 'v1', plural: 'services' });
    if (gateways.length > 0) return gateways.map((gateway) => judge(gateway, services));
    // Before our routes are installed, any address shows that the cluster can give one.
    if (!services.some(hasAddress)) {
      return fail('we have no routes yet, and no LoadBalancer Service has an address', CHECK_CONTROLLER);
    }
    const pending = services.filter(isPending).map(nameOf);
    if (pending.length === 0) return pass('we have no routes yet, and the cluster gives out addresses');
    return warn(`we have no routes yet, and the cluster has given no address to ${some(pending)}`, CHECK_CONTROLLER);
  },
};

function judge(gateway: Gateway, services: Service[]): Finding {
  const { namespace, name } = gateway;
  const subject = `the Gateway ${namespace}/${name}`;
  if (!gateway.className) return fail(`${subject} does not exist`, 'create it, or correct what names it');
  const proxies = services.filter((service) => isProxyOf(service, gateway));
  if (proxies.length === 0) {
    return fail(`${subject} has no proxy Service`, `kubectl -n ${namespace} describe gateway ${name} shows why`);
  }
  const pending = proxies.filter(isPending);
  if (pending.length === 0) return pass(`${subject} has its Service`);
  return fail(`${subject} has no address on ${some(pending.map(nameOf))}`, CHECK_CONTROLLER);
}

function isPending(service: Service): boolean {
  return service.spec.type === 'LoadBalancer' && !hasAddress(service);
}

function hasAddress({ status }: Service): boolean {
  return status?.loadBalancer?.ingress?.some(({ ip, hostname }) => ip || hostname) ?? false;
}
