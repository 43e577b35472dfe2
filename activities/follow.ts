import { setTimeout as sleep } from 'node:timers/promises';
import { episodeRequests } from '../core/repair/episode-requests.js';
import { isInFlight } from '../core/repair/request.js';
import type { NodeContext } from './context.js';
import { followOnce, isWorthRecording, TAKE_UP_MS } from './follow-once.js';
import { providerFor } from './providers/index.js';
import { look } from './request-records.js';
import type { Lookout, RequestWatch } from './request-watch.js';

const FIRST_POLL_MS = 200;
const SLOWEST_POLL_MS = 5000;
/** A request that cannot be deleted can still fire, so the first moment at which it can must not be missed. */
const REFUSED_WITHDRAWAL_MS = 500;
/** Also how long a watch that has stalled can hide a request's end. */
const REPLAN_MS = 30_000;

/** Waits for news of the node's request, and withdraws it if that is what the node needs. */
export async function followRequest(ctx: NodeContext, watch: RequestWatch): Promise<string> {
  let lookout: Lookout | undefined;
  let pause = FIRST_POLL_MS;
  const rest = async (longest: number): Promise<void> => {
    const time = Math.min(pause, longest);
    await (lookout ? lookout.sleep(time, ctx.signal) : sleep(time, undefined, { signal: ctx.signal }));
    pause = Math.min(pause * 2, SLOWEST_POLL_MS);
  };
  try {
    for (;;) {
      const change = await followOnce(ctx);
      if (change) return change;
      const request = episodeRequests((await ctx.store.ledgers.read(ctx.node)).ledger).find(isInFlight);
      if (request?.state !== 'running' || request.withdrawal) {
        lookout?.sawNothing();
        await rest(request?.withdrawal?.refusal ? REFUSED_WITHDRAWAL_MS : Infinity);
        continue;
      }
      // Any other change comes as a signal, so in between it is enough to ask the provider.
      const home = await providerFor(request).homeOf?.(request, ctx);
      lookout ??= home && watch.lookOut(home, request.name);
      let lookAt = 0;
      for (const replanAt = Date.now() + REPLAN_MS; Date.now() < replanAt;) {
        await rest(Infinity);
        if (lookout?.sawNothing() && Date.now() < lookAt) continue;
        const seen = await look(ctx, request);
        if (isWorthRecording(request, seen)) break;
        // Why a request has not begun may lie outside its object. The longer that has lasted, the less often it is asked.
        lookAt = seen(request).stall ? Date.now() + Math.max(TAKE_UP_MS, Date.now() - request.createdAt) : Infinity;
      }
    }
  } finally {
    lookout?.close();
  }
}
