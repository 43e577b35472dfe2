import { nextLease, withoutLease } from '../core/drain/lease.js';
import { withEpisode, type Ledger } from '../core/ledger.js';
import { KubeError } from '../platform/kube/errors.js';
import type { NodeContext } from './context.js';
import type { PlannedStep } from './plan-step.js';

/** What allows a drain to touch pods: a reading in which that is the next step, while it is fresh. */
export interface Warrant {
  ledger: Ledger;
  save: PlannedStep['save'];
  /** It began before the reading. Cancelling does not abort it, since a call that is cut off can still land. */
  deadline: AbortSignal;
}

/** Makes the calls side by side, under a lease that a release waits for. One's failure does not stop the others. */
export async function callUnderLease<T>(
  ctx: NodeContext,
  { ledger, save, deadline }: Warrant,
  calls: (() => Promise<T>)[],
): Promise<PromiseSettledResult<T>[]> {
  const lease = nextLease(ledger, Date.now());
  await save(withEpisode(ledger, { drainLeaseUntil: lease.until }));
  await ctx.guard.check();
  const stopped = ctx.signal.aborted || deadline.aborted;
  const results = stopped ? [] : await Promise.allSettled(calls.map((call) => call()));
  if (results.every(isAnswered)) await giveBack(ctx, (stored) => withoutLease(stored, lease));
  if (!stopped) return results;
  ctx.signal.throwIfAborted();
  throw new KubeError('reading the node and its pods took too long to act on what was read', 0);
}

/** A server error may be a timeout, after which the write goes on. */
function isAnswered(result: PromiseSettledResult<unknown>): boolean {
  if (result.status === 'fulfilled') return true;
  return result.reason instanceof KubeError && result.reason.code >= 400 && result.reason.code < 500;
}

async function giveBack({ store, node }: NodeContext, change: (stored: Ledger) => Ledger): Promise<void> {
  const { ledger } = await store.ledgers.update(node, change, { repeatable: true });
  if (!ledger.episode || ledger.episode.drain) return;
  // The drain was called off meanwhile, so a release may be waiting for the lease.
  const wake = { signal: 'wake', summary: 'the drain has stopped' } as const;
  await store.ledgers.update(node, (stored) => stored, { wake, repeatable: true });
}
