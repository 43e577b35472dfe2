import { GPU_RESOURCE, type Node, type StringMap } from '../../../core/kubernetes.js';
import { nodePath } from '../../../platform/kube/paths.js';
import { nodeSetting } from './knobs.js';
import type { Simulation } from './simulation.js';

const DEPLOY = 'nvidia.com/gpu.deploy.';
const SERVICES = ['device-plugin', 'dcgm', 'dcgm-exporter', 'gpu-feature-discovery'];

/** The labels that tell gpu-operator whether to run, on a node, the services that hold its GPUs open. */
export function serviceLabels(running: boolean): StringMap {
  return Object.fromEntries(SERVICES.map((service) => [DEPLOY + service, String(running)]));
}

/** What gpu-operator's device plugin and driver-manager do to a Node. Their pods are not simulated. */
export function startGpuOperator(simulation: Simulation): void {
  const switchedOff = new Set<string>();
  simulation.controlNodes({
    wants: (node) => (hasDevicePlugin(node) ? switchedOff.has(node.metadata.uid) && 'offer' : 'withhold'),
    async run(task, node) {
      const { name, uid } = node.metadata;
      switchedOff.add(uid);
      const allocatable = { [GPU_RESOURCE]: hasDevicePlugin(node) ? node.status?.capacity?.[GPU_RESOURCE] : '0' };
      await task.call((kube) => kube.patch(`${nodePath(name)}/status`, { status: { allocatable } }));
    },
  });
  simulation.afterBoot(async (task, node) => {
    if (nodeSetting(node, 'uncordon-on-boot') !== 'true') return;
    await task.updateNode(node.metadata.name, () => ({ spec: { unschedulable: null } }));
  });
}

function hasDevicePlugin({ metadata }: Node): boolean {
  return (metadata.labels?.[`${DEPLOY}device-plugin`] ?? 'true') === 'true';
}
