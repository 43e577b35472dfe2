import type { Decision } from '../core/decision.js';
import type { NodeContext, StoredSnapshot } from './context.js';
import { decide } from './decide.js';
import { quarantine } from './marks.js';

/**
 * The first decision of a run. Marks that are due go on at once, which spares the cordon a trip through the workflow.
 * `headStart` is a snapshot that has called for them already.
 */
export async function protectAndDecide(
  ctx: NodeContext,
  headStart?: StoredSnapshot,
): Promise<Decision & { did?: string }> {
  if (headStart) ctx.handedOver = headStart;
  else {
    const decision = await decide(ctx);
    if (decision.kind !== 'quarantine') return decision;
  }
  // If this fails, the next decision makes it a step of its own, which is retried and shows its error.
  const marked = await quarantine(ctx).catch(() => false);
  // A head start may be older than the signals that this run has taken as answered.
  if (headStart) ctx.handedOver = undefined;
  const next = await decide(ctx, marked ? 'quarantine' : undefined);
  return marked ? { did: 'quarantined', ...next } : next;
}
