import { isReady } from '../../core/kubernetes.js';
import type { Check } from '../check.js';
import { fail, notApplicable, pass, some } from '../finding.js';
import { nameOf } from '../objects.js';

export const workerNodesAllReady: Check = {
  critical: false,
  async inspect({ cluster }) {
    const nodes = await cluster.nodes();
    if (nodes.length === 0) return notApplicable('the cluster has no nodes', 'add nodes');
    const down = nodes.filter((node) => !isReady(node)).map(nameOf);
    if (down.length === 0) return pass(`${nodes.length} of ${nodes.length} nodes are Ready`);
    return fail(`not Ready: ${some(down)}`, 'kubectl describe node shows why');
  },
};
