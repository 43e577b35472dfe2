import { lookup } from 'node:dns/promises';
import { messageOf, plural } from '../../core/text.js';
import { withDeadline } from '../../platform/deadline.js';
import { CALL_DEADLINE_MS } from '../../platform/kube/connection.js';
import { KubeError } from '../../platform/kube/errors.js';
import type { Check, Run } from '../check.js';
import { fail, gather, notApplicable, pass, unknown, type Finding } from '../finding.js';
import { reach } from '../reach.js';

const API_SERVICE = 'kubernetes.default.svc';

export const controlPlane: Check = {
  critical: true,
  inspect: (run) => gather([readiness(run), serviceNetwork(run), nodeListing(run)]),
};

async function readiness({ kube, signal }: Run): Promise<Finding> {
  const remedy = 'kubectl get --raw "/readyz?verbose" shows each part';
  try {
    (await kube.stream('/readyz', { query: {}, signal: withDeadline(signal, CALL_DEADLINE_MS) })).destroy();
    return pass('the API server is ready');
  } catch (error) {
    const saysNo = error instanceof KubeError && [500, 503].includes(error.code);
    if (saysNo) return fail('the API server says that it is not ready', remedy);
    const { gitVersion } = await kube.get<{ gitVersion: string }>('/version', { signal });
    return unknown(`the API server (${gitVersion}) answers, but not on /readyz: ${messageOf(error)}`, remedy);
  }
}

async function serviceNetwork({ kube, signal }: Run): Promise<Finding> {
  if (!isInCluster(kube.server)) {
    return notApplicable('DNS and Service routing cannot be seen from outside', 'to test them, run in the cluster');
  }
  const found = await lookup(API_SERVICE).catch(messageOf);
  if (typeof found === 'string') {
    return fail(`in-cluster DNS does not resolve ${API_SERVICE}: ${found}`, 'check the DNS pods in kube-system');
  }
  const target = { protocol: 'tcp', host: found.address, port: 443, timeout: CALL_DEADLINE_MS } as const;
  const { outcome, why } = await reach(target, signal);
  if (outcome === 'reached') return pass('DNS and Service routing work');
  return fail(`the Service ${API_SERVICE} cannot be reached: ${why}`, 'check kube-proxy, or what replaces it');
}

/** A pod may well validate another cluster than its own. */
function isInCluster(server: string): boolean {
  return new URL(server).hostname.replace(/^\[|\]$/g, '') === process.env.KUBERNETES_SERVICE_HOST;
}

async function nodeListing({ cluster }: Run): Promise<Finding> {
  return pass(`it lists ${plural((await cluster.nodes()).length, 'node')}`);
}
