import { setTimeout as sleep } from 'node:timers/promises';
import type { ProviderRequest } from '../core/repair/request.js';
import type { NodeContext } from './context.js';
import { followOnce } from './follow-once.js';
import { providerFor } from './providers/index.js';
import type { Lookout, RequestWatch } from './request-watch.js';

const FIRST_POLL_MS = 200;
const SLOWEST_POLL_MS = 5000;
/** A request that cannot be deleted can still fire, so the first moment at which it can must not be missed. */
const REFUSED_WITHDRAWAL_MS = 500;
/** How long a watch that has stalled can hide a request's end, or a cause outside its object can go unseen. */
const TRUST_WATCH_MS = 60_000;

/** Waits until the node's request has changed, and withdraws it if that is what the node needs. */
export async function followRequest(ctx: NodeContext, watch: RequestWatch): Promise<string> {
  let lookout: Lookout | undefined;
  async function keepWatch(request: ProviderRequest): Promise<void> {
    const home = request.state === 'running' && (await providerFor(request).homeOf?.(request, ctx));
    if (home) lookout ??= watch.lookOut(home, request.name);
    lookout?.sawNothing();
  }
  try {
    for (let pause = FIRST_POLL_MS; ; pause = Math.min(pause * 2, SLOWEST_POLL_MS)) {
      const followed = await followOnce(ctx, keepWatch);
      if (followed.change !== undefined) return followed.change;
      const { request, lookAgainAt } = followed;
      if (!lookout || request.withdrawal) {
        const longest = request.withdrawal?.refusal ? REFUSED_WITHDRAWAL_MS : Infinity;
        await sleep(Math.min(pause, longest), undefined, { signal: ctx.signal });
        continue;
      }
      const dueAt = Math.min(lookAgainAt, Date.now() + TRUST_WATCH_MS);
      await lookout.sleep(Math.min(pause, dueAt - Date.now()), ctx.signal);
      while (lookout.sawNothing() && Date.now() < dueAt)
        await lookout.sleep(Math.min(SLOWEST_POLL_MS, dueAt - Date.now()), ctx.signal);
    }
  } finally {
    lookout?.close();
  }
}
