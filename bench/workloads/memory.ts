import { nodePath } from '../../platform/kube/paths.js';
import { reportTo } from '../contenders.js';
import { watchRepairRequests } from '../lab/arrivals.js';
import type { Workload } from '../lab/figures.js';
import { addRealisticFleet } from '../lab/fleet.js';
import { inLab } from '../lab/lab.js';
import { peakResidentMegabytes } from '../lab/usage.js';

export const memory: Workload = {
  title: 'Memory of serve with 10,000 nodes of realistic size, 1,000 of them in repair (Linux only)',
  targets: { 'peak resident, MB': { atMost: 1000 } },
  run: (scale) =>
    inLab(async (lab) => {
      const nodes = await addRealisticFleet(lab, 'node', 10_000 * scale);
      const requested = await watchRepairRequests(lab);
      const { url, pid } = await lab.startLazaret();
      const atStart = peakResidentMegabytes(pid);
      const faulty = nodes.slice(0, nodes.length / 10);
      await Promise.all([reportTo(url)(faulty), requested(faulty)]);
      return {
        'one Node as JSON, KB': JSON.stringify(await lab.kube.get(nodePath(nodes.at(-1)))).length / 1000,
        'peak resident at the start, MB': atStart,
        'peak resident, MB': peakResidentMegabytes(pid),
      };
    }),
};
