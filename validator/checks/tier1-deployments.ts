import { conditionOf } from '../../core/kubernetes.js';
import { plural } from '../../core/text.js';
import type { Check, Run } from '../check.js';
import { fail, gather, notApplicable, pass, some, unknown, warn, type Finding } from '../finding.js';
import { isProxy, isProxyOf, ourGateways } from '../gateways.js';
import { DEPLOYMENTS, nameOf, type Deployment } from '../objects.js';

export const tier1Deployments: Check = {
  role: 'control-plane',
  critical: true,
  async inspect(run) {
    const { namespaces, installed } = run.settings;
    if (namespaces.length === 0) return notApplicable('no namespaces are set', 'list them in validation.namespaces');
    const findings = await gather(
      namespaces.map(async (namespace) => {
        const deployments = await run.cluster.list<Deployment>({ ...DEPLOYMENTS, namespace });
        return gather(deployments.map(async (found) => (isProxy(found) ? judgeProxy(found, run) : judge(found))));
      }),
    );
    if (findings.length === 0) {
      if (!installed) return pass('there are no Deployments yet');
      return fail(`there are no Deployments in ${some(namespaces)}`, 'install them, or correct validation.namespaces');
    }
    const notable = findings.filter(({ remedy }) => remedy);
    return notable.length > 0 ? notable : pass(`${plural(findings.length, 'Deployment')} fully Ready`);
  },
};

/** The proxies of all teams may share one namespace. Whose it is matters only once it is in trouble. */
async function judgeProxy(proxy: Deployment, run: Run): Promise<Finding[]> {
  const finding = judge(proxy);
  if (!finding.remedy) return [];
  const gateways = await ourGateways(run);
  if (gateways.length > 0) return gateways.some((gateway) => isProxyOf(proxy, gateway)) ? [finding] : [];
  if (!run.settings.installed) return [];
  return [unknown(`${finding.message}, and no route tells whether it is ours`, 'set validation.gateways.names')];
}

function judge(deployment: Deployment): Finding {
  const { metadata, spec, status } = deployment;
  const [desired, ready] = [spec.replicas ?? 1, status?.readyReplicas ?? 0];
  const state = `${nameOf(deployment)} has ${ready} of ${desired} replicas Ready`;
  const kubectl = (verb: string): string => `kubectl -n ${metadata.namespace} ${verb} deployment ${metadata.name}`;
  const describe = `${kubectl('describe')} shows why`;

  if (desired === 0) return fail(`${nameOf(deployment)} is scaled to zero`, 'scale it up, or delete it');
  if (conditionOf(deployment, 'Progressing')?.reason === 'ProgressDeadlineExceeded') {
    return fail(`${state}, and its rollout is past its deadline`, describe);
  }
  const rolling = isRolling(deployment);
  if (spec.paused) {
    const settled = ready >= desired && !rolling;
    return (settled ? warn : fail)(`${state}, and is paused`, kubectl('rollout resume'));
  }
  if (!rolling) return ready >= desired ? pass(state) : fail(state, describe);
  if (ready < floorOf(deployment)) return fail(`${state}, fewer than its rollout allows`, describe);
  return warn(`${state} during a rollout`, `${kubectl('rollout status')} follows it`);
}

function isRolling(deployment: Deployment): boolean {
  const { metadata, spec, status = {} } = deployment;
  const { observedGeneration = 0, replicas = 0, updatedReplicas = 0 } = status;
  if (observedGeneration < (metadata.generation ?? 0) || replicas > updatedReplicas) return true;
  if (spec.paused) return updatedReplicas < (spec.replicas ?? 1);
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
