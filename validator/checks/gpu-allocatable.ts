import { conditionOf, countOf, isReady, type Node, type StringMap } from '../../core/kubernetes.js';
import { isMarked } from '../../core/marks/record.js';
import { plural } from '../../core/text.js';
import type { Check } from '../check.js';
import { byValue, fail, notApplicable, pass, some, unknown, warn, type Finding } from '../finding.js';
import { nameOf } from '../objects.js';

/** How long after a boot the driver and the device plugin may take. */
const START_UP_MS = 15 * 60_000;
const REMEDY = 'read the logs of the device plugin and the driver on the node';

export const gpuAllocatable: Check = {
  role: 'compute-plane',
  critical: false,
  perNode: true,
  async inspect({ cluster, node: only, forEvents }) {
    const inScope = (node: Node): boolean =>
      only !== undefined || (isReady(node) && (!node.spec.unschedulable || (!!forEvents && isMarked(node))));
    const nodes = (await cluster.nodes(only)).filter((node) => inScope(node) && isGpuNode(node));
    if (nodes.length === 0) return notApplicable('there is no GPU node to look at', 'none, unless you expect GPUs');
    return byValue(nodes.map((node) => [nameOf(node), stateOf(node)])).map(([state, names]) => judge(state, names));
  },
};

function isGpuNode({ metadata, status }: Node): boolean {
  return metadata.labels?.['nvidia.com/gpu.present'] === 'true' || total(status?.capacity) > 0;
}

function stateOf(node: Node): string {
  const [capacity, allocatable] = [total(node.status?.capacity), total(node.status?.allocatable)];
  if (!isReady(node)) return 'starting';
  if (allocatable > 0) return allocatable >= capacity ? 'well' : `only ${allocatable} of ${capacity} GPUs are`;
  if (devices(node.status?.capacity).length === 0) return 'never offered';
  const readySince = Date.parse(conditionOf(node, 'Ready')?.lastTransitionTime ?? '');
  return Date.now() - readySince < START_UP_MS ? 'starting' : 'no GPU is';
}

function judge(state: string, nodes: string[]): Finding {
  switch (state) {
    case 'well':
      return { ...pass(`every GPU is allocatable on ${plural(nodes.length, 'node')}`), nodes };
    case 'starting':
      return unknown(`not Ready for long enough to offer GPUs: ${some(nodes)}`, 'run the validator again later');
    case 'never offered':
      return warn(`no device plugin has offered the GPUs of ${some(nodes)}`, `unless they come by DRA, ${REMEDY}`);
    default:
      return { ...fail(`${state} allocatable on ${some(nodes)}`, REMEDY), nodes };
  }
}

/** MIG slices and shared GPUs have names of their own, and leave nvidia.com/gpu at zero. */
function devices(resources: StringMap = {}): string[] {
  return Object.entries(resources).flatMap(([name, count]) => (/^nvidia\.com\/(p?gpu|mig-)/.test(name) ? [count] : []));
}

function total(resources: StringMap | undefined): number {
  return devices(resources).reduce((sum, count) => sum + countOf(count), 0);
}
