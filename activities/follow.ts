import { setTimeout as sleep } from 'node:timers/promises';
import { episodeOrders, isInFlight, type Order } from '../core/repair/order.js';
import type { Job } from './context.js';
import type { OrderWatch } from './order-watch.js';
import { followOnce } from './orders.js';
import { providerFor } from './providers/index.js';

const FIRST_POLL_MS = 200;
const SLOWEST_POLL_MS = 5000;
/** Also how long a watch that has stalled can hide an order's end. */
const ASSESS_AGAIN_MS = 30_000;

/** Waits for the order in flight to end, and withdraws it if that is what the node needs. */
export async function followOrder(job: Job, watch: OrderWatch): Promise<string> {
  const order = episodeOrders((await job.store.ledgers.read(job.node)).ledger).find(isInFlight);
  const running = order?.state === 'running' && !order.withdrawal ? order : undefined;
  const home = running && (await providerFor(running).homeOf?.(running, job));
  const lookout = home && watch.lookOut(home, running.name);
  try {
    for (let pause = FIRST_POLL_MS; ;) {
      const news = await followOnce(job);
      if (news) return news;
      // Any other change comes as a signal, so in between it is enough to ask the provider.
      const assessAt = Date.now() + ASSESS_AGAIN_MS;
      do {
        await (lookout ? lookout.sleep(pause, job.signal) : sleep(pause, undefined, { signal: job.signal }));
        pause = Math.min(pause * 2, SLOWEST_POLL_MS);
      } while (Date.now() < assessAt && (lookout?.sawNothing() || (await keepsRunning(job, order))));
    }
  } finally {
    lookout?.close();
  }
}

async function keepsRunning(job: Job, order?: Order): Promise<boolean> {
  return order?.state === 'running' && (await providerFor(order).observe(order, job)).state === 'running';
}
