import { setTimeout as sleep } from 'node:timers/promises';
import { episodeOrders, isInFlight, type Order } from '../core/repair/request.js';
import type { Job } from './context.js';
import type { Lookout, OrderWatch } from './request-watch.js';
import { followOnce } from './requests.js';
import { providerFor } from './providers/index.js';

const FIRST_POLL_MS = 200;
const SLOWEST_POLL_MS = 5000;
/** Also how long a watch that has stalled can hide an order's end. */
const ASSESS_AGAIN_MS = 30_000;

/** Waits for the order in flight to end, and withdraws it if that is what the node needs. */
export async function followOrder(job: Job, watch: OrderWatch): Promise<string> {
  let lookout: Lookout | undefined;
  try {
    for (let pause = FIRST_POLL_MS; ;) {
      const news = await followOnce(job);
      if (news) return news;
      // Any other change comes as a signal, so in between it is enough to ask the provider.
      const order = await runningOrder(job);
      const home = order && (await providerFor(order).homeOf?.(order, job));
      lookout ??= home && watch.lookOut(home, order.name);
      const assessAt = Date.now() + ASSESS_AGAIN_MS;
      do {
        await (lookout ? lookout.sleep(pause, job.signal) : sleep(pause, undefined, { signal: job.signal }));
        pause = Math.min(pause * 2, SLOWEST_POLL_MS);
      } while ((lookout?.sawNothing() || (await keepsRunning(job, order))) && order && Date.now() < assessAt);
    }
  } finally {
    lookout?.close();
  }
}

/** One that is being withdrawn needs more than waiting. */
async function runningOrder({ store, node }: Job): Promise<Order | undefined> {
  const order = episodeOrders((await store.ledgers.read(node)).ledger).find(isInFlight);
  return order?.state === 'running' && !order.withdrawal ? order : undefined;
}

async function keepsRunning(job: Job, order?: Order): Promise<boolean> {
  return !!order && (await providerFor(order).observe(order, job)).state === 'running';
}
