import { setTimeout as sleep } from 'node:timers/promises';
import { bareWorkflows, directPatches, QUARANTINE_ONLY, reportTo, type Contender, type Report } from '../contenders.js';
import { watchCordons, type Arrival } from '../lab/arrivals.js';
import { median, percentile, type Workload } from '../lab/figures.js';
import { addFleet } from '../lab/fleet.js';
import { inLab } from '../lab/lab.js';
import { untilQuiet } from '../lab/usage.js';

export const WARM_UP = 200;
const SAMPLES = 100;
/** Time for the work that follows a cordon to end, so that each fault meets an idle system. */
const GAP_MS = 350;
/** Just long enough for these not to be a burst, so that they run the same code as the samples. */
export const WARM_UP_GAP_MS = 80;

export const idle: Workload = {
  title: 'Event to cordon, idle, 5,000 nodes',
  targets: { 'P50 over the bare workflow': { atMost: 1.5 } },
  run: (scale) =>
    inLab(async (lab) => {
      const nodes = await addFleet(lab, 'node', Math.max(5000 * scale, 3 * (WARM_UP + SAMPLES)));
      const cordoned = await watchCordons(lab);
      const time = async (contender: Contender, samples: number) => {
        const report = await contender(lab);
        await timeOneByOne(nodes.splice(0, WARM_UP), report, cordoned, WARM_UP_GAP_MS);
        await untilQuiet();
        return timeOneByOne(nodes.splice(0, samples * Math.max(scale, 0.4)), report, cordoned);
      };
      const [direct, bare] = [await time(directPatches, SAMPLES / 10), await time(bareWorkflows, SAMPLES)];
      const ours = await time(async () => reportTo((await lab.startLazaret(QUARANTINE_ONLY)).url), SAMPLES);
      return {
        'direct patch P50, ms': median(direct),
        'bare workflow P50, ms': median(bare),
        'bare workflow P99, ms': percentile(bare, 0.99),
        'Lazaret P50, ms': median(ours),
        'Lazaret P99, ms': percentile(ours, 0.99),
        'P50 over the bare workflow': median(ours) / median(bare),
      };
    }),
};

export async function timeOneByOne(nodes: string[], report: Report, cordoned: Arrival, gapMs = GAP_MS) {
  const times: number[] = [];
  for (const node of nodes) {
    const start = performance.now();
    await report([node]);
    times.push((await cordoned([node])) - start);
    await sleep(gapMs);
  }
  return times;
}
