/** How a provider's answers get into the ledger. */
import { sameValue } from '../core/equality.js';
import type { Node } from '../core/kubernetes.js';
import { withRequest } from '../core/repair/episode-requests.js';
import { afterObservation, type Observation } from '../core/repair/lifecycle.js';
import type { ProviderRequest } from '../core/repair/request.js';
import { nodePath } from '../platform/kube/paths.js';
import type { NodeContext } from './context.js';
import { providerFor } from './providers/index.js';

export type Change = (request: ProviderRequest) => ProviderRequest;

/** Asks the provider, and returns what its answer does to the request. */
export async function look(ctx: NodeContext, request: ProviderRequest): Promise<Change> {
  const askedAt = Date.now();
  return changeBy(ctx, await providerFor(request).observe(request, ctx), askedAt);
}

export async function changeBy(ctx: NodeContext, seen: Observation, askedAt: number): Promise<Change> {
  // Only the Node can tell what became of a request that has ended, and only if it is read afterwards.
  const goesOn = seen.state === 'running' || seen.state === 'not-begun';
  const node = goesOn ? undefined : await ctx.kube.find<Node>(nodePath(ctx.node), { signal: ctx.signal });
  return (stored) => afterObservation(stored, seen, node, askedAt);
}

/** Changes a request, unless someone else has moved it on since we read it. */
export async function amend(ctx: NodeContext, read: ProviderRequest, change: Change): Promise<void> {
  await ctx.store.ledgers.update(ctx.node, (ledger) => {
    const stored = ledger.orders.find(({ number }) => number === read.number);
    return stored && sameValue(progressOf(stored), progressOf(read)) ? withRequest(ledger, change(stored)) : ledger;
  });
}

/** What the next step depends on. */
export function progressOf({ state, stall, unconfirmed, withdrawal, othersEndedAt }: ProviderRequest): unknown[] {
  return [state, stall?.state, stall?.outlastedBoot, !!unconfirmed, withdrawal?.since, withdrawal?.done, othersEndedAt];
}
