import { gpuFault } from '../../tools/sandbox/cluster/index.js';
import { QUARANTINE_ONLY, post, reportTo } from '../contenders.js';
import { watchCordons } from '../lab/arrivals.js';
import { median, type Workload } from '../lab/figures.js';
import { addFleet } from '../lab/fleet.js';
import { inLab, inParallel } from '../lab/lab.js';
import { untilQuiet } from '../lab/usage.js';
import { timeOneByOne, WARM_UP, WARM_UP_GAP_MS } from './idle.js';

export const flood: Workload = {
  title: 'Event to cordon while another node sends 100,000 repeats, 100 at a time with no pause',
  targets: { 'P50 over idle': { atMost: 2 } },
  run: (scale) =>
    inLab(async (lab) => {
      const [noisy = '', ...nodes] = await addFleet(lab, 'node', 400);
      const cordoned = await watchCordons(lab);
      const { url } = await lab.startLazaret(QUARANTINE_ONLY);
      const report = reportTo(url);
      await timeOneByOne([noisy, ...nodes.splice(0, WARM_UP)], report, cordoned, WARM_UP_GAP_MS);
      await untilQuiet();
      const idle = await timeOneByOne(nodes.splice(0, 40), report, cordoned);

      const repeats = () => JSON.stringify(Array.from({ length: 100 }, () => gpuFault(noisy)));
      const bodies = Array.from({ length: 1000 * scale }, repeats);
      let flooding = true;
      const sent = inParallel(1, bodies, (body) => post(url, body)).finally(() => (flooding = false));
      const during: number[] = [];
      while (flooding && nodes.length > 0) during.push(...(await timeOneByOne(nodes.splice(0, 1), report, cordoned)));
      await sent;
      return {
        'idle P50, ms': median(idle),
        'P50 in the flood, ms': median(during),
        'faults timed in the flood': during.length,
        'P50 over idle': median(during) / median(idle),
      };
    }),
};
