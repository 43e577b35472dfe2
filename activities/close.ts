import { closeEpisode } from '../core/commands.js';
import { retryOnConflict } from '../platform/store/documents.js';
import { metrics } from '../platform/telemetry/metrics.js';
import type { NodeContext } from './context.js';
import { retractNotice } from './notice.js';
import { planStep } from './plan-step.js';
import { withdrawNotices } from './workload-notices.js';

export function close(ctx: NodeContext): Promise<void> {
  return retryOnConflict(async () => {
    const { situation, step, save } = await planStep(ctx);
    if (step.kind !== 'close') return;
    const { episode } = situation.ledger;
    // Pods on a node of this name may be its successor's.
    await (step.outcome === 'node-gone'
      ? withdrawNotices(ctx, episode?.gangsNoticed ?? [])
      : retractNotice(ctx, episode));
    await save(closeEpisode(situation.ledger, step.outcome, Date.now()));
    metrics.episodes.inc({ outcome: step.outcome });
    ctx.breaker.nudge(ctx.node);
  });
}
