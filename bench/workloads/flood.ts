import { setTimeout as sleep } from 'node:timers/promises';
import { gpuFault } from '../../tools/sandbox/cluster/index.js';
import { watchCordons, type Arrival } from '../lab/arrivals.js';
import { median, type Workload } from '../lab/figures.js';
import { addFleet } from '../lab/fleet.js';
import { inLab, inParallel } from '../lab/lab.js';
import { post, reportTo, type Report } from '../lab/senders.js';
import { untilQuiet } from '../lab/usage.js';

/** With this config Lazaret is idle again after each cordon, so one sample's drain does not delay the next sample. */
const QUARANTINE_ONLY = { drain: { enabled: false }, remediation: { enabled: false } };
const WARM_UP = 200;
/** Time for the work that follows a cordon to end, so that each fault meets an idle system. */
const GAP_MS = 350;
/** Just long enough for these not to be a burst, so that they run the same code as the samples. */
const WARM_UP_GAP_MS = 80;

export const flood: Workload = {
  title: 'Event to cordon while another node sends 100,000 repeats, 100 at a time with no pause',
  targets: { 'P50 over idle': { atMost: 2 } },
  run: (scale) =>
    inLab(async (lab) => {
      const [noisy = '', ...nodes] = await addFleet(lab, 'node', 400);
      const cordoned = await watchCordons(lab);
      const { url } = await lab.startLazaret(QUARANTINE_ONLY);
      const report = reportTo(url);
      await timeOneByOne([noisy, ...nodes.splice(0, WARM_UP * Math.min(scale, 1))], report, cordoned, WARM_UP_GAP_MS);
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

async function timeOneByOne(nodes: string[], report: Report, cordoned: Arrival, gapMs = GAP_MS) {
  const times: number[] = [];
  for (const node of nodes) {
    const start = performance.now();
    await report([node]);
    times.push((await cordoned([node])) - start);
    await sleep(gapMs);
  }
  return times;
}
