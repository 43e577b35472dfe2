import { median } from '../../lab/figures.js';
import { inParallel } from '../../lab/lab.js';
import { untilQuiet } from '../../lab/usage.js';
import { batches } from '../../workloads/ingest.js';
import type { Stage } from '../stage.js';

export const BACKLOG = 'a fault behind 20,000 healthy events, s';

const BATCHES_OF_100 = 200;
const SAMPLES = 3;

/** The fault is sent, and the clock starts, once the last healthy event is acknowledged. */
export async function timeBehindBacklog(stage: Stage) {
  const { contender, scale, healthy, take, samples, send, report, cordoned, finished } = stage;
  if (!send) throw new Error(`${contender.name} takes no events`);
  const times: number[] = [];
  for (const node of take(contender.slow ? 1 : samples(SAMPLES))) {
    await untilQuiet();
    await inParallel(4, batches(Math.ceil(BATCHES_OF_100 * scale), healthy.slice(-100)), send);
    const start = performance.now();
    await report([node]);
    times.push((await cordoned([node])) - start);
    await finished([node]);
  }
  return { [BACKLOG]: median(times) / 1000 };
}
