import { setTimeout as sleep } from 'node:timers/promises';
import { median, percentile } from '../../lab/figures.js';
import type { Stage } from '../stage.js';

export const ONE_CORDON = 'one fault to its cordon, ms';

const SAMPLES = 30;
/** Time for the work that follows a repair request to end, so that each fault meets an idle system. */
const GAP_MS = 200;

export async function timeOneCordon({ contender, take, samples, report, cordoned, finished }: Stage) {
  const [cordons, requests]: [number[], number[]] = [[], []];
  for (const node of take(samples(SAMPLES))) {
    const start = performance.now();
    await report([node]);
    cordons.push((await cordoned([node])) - start);
    requests.push((await finished([node])) - start);
    await sleep(GAP_MS);
  }
  return {
    [ONE_CORDON]: median(cordons),
    'one fault to its cordon, P90, ms': percentile(cordons, 0.9),
    ...(contender.repairs && { 'one fault to its repair request, no pods, ms': median(requests) }),
  };
}
