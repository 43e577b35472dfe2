import { addNode } from '../../sandbox/cluster/index.js';
import { inParallel, names, type Lab } from './lab.js';

export async function addFleet({ kube }: Lab, prefix: string, count: number) {
  const nodes = names(prefix, Math.ceil(count));
  await inParallel(16, nodes, (node) => addNode(kube, node));
  return nodes;
}
