import { countOf, GPU_RESOURCE } from '../../core/kubernetes.js';
import { plural } from '../../core/text.js';
import type { Check } from '../check.js';
import { fail, pass } from '../finding.js';

export const gpuResources: Check = {
  role: 'compute-plane',
  critical: true,
  async inspect({ cluster }) {
    const counts = (await cluster.nodes())
      .map(({ status }) => countOf(status?.capacity?.[GPU_RESOURCE]))
      .filter(Boolean);
    const total = counts.reduce((sum, count) => sum + count, 0);
    if (total > 0) return pass(`${plural(total, 'GPU')} on ${plural(counts.length, 'node')}`);
    return fail(`no node has ${GPU_RESOURCE} capacity`, 'add GPU nodes, and check their driver and device plugin');
  },
};
