import { conditionOf } from '../../core/kubernetes.js';
import { messageOf, plural } from '../../core/text.js';
import type { Check, Run } from '../check.js';
import { fail, gather, notApplicable, pass, some, unknown, unobserved, warn, type Finding } from '../finding.js';
import { isProxy, isProxyOf, ourGateways } from '../gateways.js';
import { DEPLOYMENTS, nameOf, type Deployment } from '../objects.js';

const NAME_THEM = 'set validation.gateways.names';

export const tier1Deployments: Check = {
  role: 'control-plane',
  critical: true,
  async inspect(run) {
    const { namespaces, installed } = run.settings;
    if (namespaces.length === 0) return notApplicable('no namespaces are set', 'list them in validation.namespaces');
    const proxies: Deployment[] = [];
    const findings = await gather(
      namespaces.map(async (namespace) => {
        const deployments = await run.cluster.list<Deployment>({ ...DEPLOYMENTS, namespace });
        proxies.push(...deployments.filter(isProxy));
        return deployments.filter((found) => !isProxy(found)).map(judge);
      }),
    );
    const notable = [...findings, ...(await judgeProxies(proxies, run))].filter(({ remedy }) => remedy);
    if (findings.length === 0 && installed) {
      const remedy = 'install them, or correct validation.namespaces';
      return [fail(`there are no Deployments in ${some(namespaces)}`, remedy), ...notable];
    }
    if (notable.length > 0) return notable;
    return pass(
      findings.length > 0 ? `${plural(findings.length, 'Deployment')} fully Ready` : 'there are no Deployments yet',
    );
  },
};

/** The proxies of all teams may share one namespace, and only ours count. */
async function judgeProxies(proxies: Deployment[], run: Run): Promise<Finding[]> {
  if (proxies.length === 0) return [];
  const troubles = proxies.map(judge).filter(({ remedy }) => remedy);
  const skipped = (why: string): Finding => warn(`skipped the proxies ${some(proxies.map(nameOf))}: ${why}`, NAME_THEM);
  try {
    const gateways = await ourGateways(run);
    if (gateways.length > 0)
      return proxies.filter((proxy) => gateways.some((ours) => isProxyOf(proxy, ours))).map(judge);
  } catch (error) {
    return [troubles.length > 0 ? unobserved(error) : skipped(messageOf(error))];
  }
  if (!run.settings.installed || troubles.length === 0) return [skipped('no route tells whether they are ours')];
  return troubles.map(({ message }) => unknown(`${message}, and no route tells whether it is ours`, NAME_THEM));
}

function judge(deployment: Deployment): Finding {
  const { metadata, spec, status } = deployment;
  const [desired, ready] = [spec.replicas ?? 1, status?.readyReplicas ?? 0];
  const state = `${nameOf(deployment)} has ${ready} of ${desired} replicas Ready`;
  const kubectl = (verb: string): string => `kubectl -n ${metadata.namespace} ${verb} deployment ${metadata.name}`;
  const describe = `${kubectl('describe')} shows why`;

  if (desired === 0) return fail(`${nameOf(deployment)} is scaled to zero`, 'scale it up, or delete it');
  // A rollout that stands still harms nobody while all replicas serve, and excuses none that is missing.
  const halted = ready >= desired ? warn : fail;
  if (conditionOf(deployment, 'Progressing')?.reason === 'ProgressDeadlineExceeded') {
    return halted(`${state}, and its rollout is past its deadline`, describe);
  }
  if (spec.paused) return halted(`${state}, and is paused`, kubectl('rollout resume'));
  if (!isRolling(deployment)) return ready >= desired ? pass(state) : fail(state, describe);
  if (ready < floorOf(deployment)) return fail(`${state}, fewer than its rollout allows`, describe);
  return warn(`${state} during a rollout`, `${kubectl('rollout status')} follows it`);
}

function isRolling(deployment: Deployment): boolean {
  const { metadata, spec, status = {} } = deployment;
  const { observedGeneration = 0, replicas = 0, updatedReplicas = 0 } = status;
  if (observedGeneration < (metadata.generation ?? 0) || replicas > updatedReplicas) return true;
  // Once a rollout has ended no deadline runs, so a pod that is missing after that is simply missing.
  const reason = conditionOf(deployment, 'Progressing')?.reason;
  return reason === undefined ? updatedReplicas < (spec.replicas ?? 1) : reason !== 'NewReplicaSetAvailable';
}

/** As the Deployment controller works it out, except that none Ready is never enough. */
function floorOf({ spec: { replicas = 1, strategy } }: Deployment): number {
  if (!strategy?.rollingUpdate) return replicas;
  const share = (limit: number | string = '25%'): number =>
    typeof limit === 'number' ? limit : (parseInt(limit) * replicas) / 100;
  const { maxUnavailable, maxSurge } = strategy.rollingUpdate;
  const unavailable = Math.floor(share(maxUnavailable)) || Number(share(maxSurge) === 0);
  return Math.max(1, replicas - unavailable);
}
