import { startKubelets } from '../../../tools/sandbox/cluster/kubelet.js';
import { Monitor } from '../../../tools/sandbox/cluster/monitor.js';
import { Simulation } from '../../../tools/sandbox/cluster/simulation.js';
import { median } from '../../lab/figures.js';
import { addPods } from '../../lab/fleet.js';
import { untilQuiet } from '../../lab/usage.js';
import type { Stage } from '../stage.js';

export const ONE_DRAIN = 'one fault to its repair request, five pods, s';

const SAMPLES = 5;

export async function timeOneDrain({ lab, contender, take, samples, report, drain = report, finished }: Stage) {
  // Only for this row: their watch of all Nodes would take processor time from a burst.
  const kubelets = new Simulation(lab.kube);
  try {
    startKubelets(kubelets, new Monitor(kubelets, async () => undefined));
    await kubelets.synced();
    const nodes = take(contender.slow ? 1 : samples(SAMPLES));
    await addPods(lab, nodes, 5);
    const times: number[] = [];
    for (const node of nodes) {
      await untilQuiet();
      const start = performance.now();
      await Promise.all([drain([node]), finished([node])]);
      times.push(performance.now() - start);
    }
    return { [ONE_DRAIN]: median(times) / 1000 };
  } finally {
    kubelets.stop();
  }
}
