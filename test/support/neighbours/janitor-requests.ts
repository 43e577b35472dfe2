import { conditionOf, type Resource } from '../../../core/kubernetes.js';
import { pathOf } from '../../../platform/kube/paths.js';
import { KINDS } from '../../../tools/sandbox/cluster/index.js';
import { condition } from '../../../tools/sandbox/cluster/status.js';
import type { Rig } from '../rig.js';
import { until } from '../until.js';
import { uniqueName } from '../workloads.js';

export const RESET_JOBS = { apiVersion: 'batch/v1', plural: 'jobs', namespace: 'nvsentinel' };

export function isResetPod({ metadata }: { metadata: Resource['metadata'] }) {
  return metadata.namespace === RESET_JOBS.namespace;
}

/** Returns the name of the reset's Job. */
export function runningReset(rig: Rig, node: string) {
  return until('the reset to run', async () => {
    const pod = (await rig.pods(node)).find((one) => isResetPod(one) && one.status?.phase === 'Running');
    return pod?.metadata.ownerReferences?.[0]?.name;
  });
}

/** Returns the node's request once the janitor has sent its signal to the cloud. */
export function signalled(rig: Rig, node: string) {
  return until('the signal', () => rig.repairs(node).find((one) => conditionOf(one, 'SignalSent')?.status === 'True'));
}

/** Returns the request's name once the janitor has taken it up. */
export async function requestByHand(rig: Rig, kind: 'RebootNode' | 'GPUReset', spec: object) {
  const name = uniqueName('by-hand');
  await rig.kube.create(pathOf(KINDS[kind]), { apiVersion: KINDS[kind].apiVersion, kind, metadata: { name }, spec });
  await until(`${name} to be taken up`, async () => (await rig.kube.get<Resource>(pathOf(KINDS[kind], name))).status);
  return name;
}

/** What manual mode asks of a person: to reboot the machine, and to say so in the request. */
export async function signalByHand(rig: Rig, node: string) {
  const { metadata, status } = rig.repairs(node)[0]!;
  const others = status!.conditions!.filter(({ type }) => type !== 'SignalSent');
  const conditions = [...others, condition('SignalSent', true, 'Succeeded', 'by hand')];
  await rig.kube.patch(`${pathOf(KINDS.RebootNode, metadata.name)}/status`, { status: { conditions } });
  rig.cloud.signal('reboot', await rig.node(node));
}
