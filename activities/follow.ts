import { setTimeout as sleep } from 'node:timers/promises';
import { episodeRequests } from '../core/repair/episode-requests.js';
import { isInFlight, type ProviderRequest } from '../core/repair/request.js';
import type { NodeContext } from './context.js';
import { providerFor } from './providers/index.js';
import type { Lookout, RequestWatch } from './request-watch.js';
import { followOnce } from './requests.js';

const FIRST_POLL_MS = 200;
const SLOWEST_POLL_MS = 5000;
/** Also how long a watch that has stalled can hide a request's end. */
const REPLAN_MS = 30_000;

/** Waits for the request in flight to end, and withdraws it if that is what the node needs. */
export async function followRequest(ctx: NodeContext, watch: RequestWatch): Promise<string> {
  let lookout: Lookout | undefined;
  try {
    for (let pause = FIRST_POLL_MS; ;) {
      const update = await followOnce(ctx);
      if (update) return update;
      // Any other change comes as a signal, so in between it is enough to ask the provider.
      const request = await runningRequest(ctx);
      const home = request && (await providerFor(request).homeOf?.(request, ctx));
      lookout ??= home && watch.lookOut(home, request.name);
      const replanAt = Date.now() + REPLAN_MS;
      do {
        await (lookout ? lookout.sleep(pause, ctx.signal) : sleep(pause, undefined, { signal: ctx.signal }));
        pause = Math.min(pause * 2, SLOWEST_POLL_MS);
      } while ((lookout?.sawNothing() || (await keepsRunning(ctx, request))) && request && Date.now() < replanAt);
    }
  } finally {
    lookout?.close();
  }
}

/** One that is being withdrawn needs more than waiting. */
async function runningRequest({ store, node }: NodeContext): Promise<ProviderRequest | undefined> {
  const request = episodeRequests((await store.ledgers.read(node)).ledger).find(isInFlight);
  return request?.state === 'running' && !request.withdrawal ? request : undefined;
}

async function keepsRunning(ctx: NodeContext, request?: ProviderRequest): Promise<boolean> {
  return !!request && (await providerFor(request).observe(request, ctx)).state === 'running';
}
