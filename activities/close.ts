import { closeEpisode } from '../core/commands.js';
import { retryOnConflict } from '../platform/store/documents.js';
import { metrics } from '../platform/telemetry/metrics.js';
import type { NodeContext } from './context.js';
import { retractNotice } from './notice.js';
import { planStep } from './plan-step.js';

export function close(ctx: NodeContext): Promise<void> {
  return retryOnConflict(async () => {
    const { situation, step, save } = await planStep(ctx);
    if (step.kind !== 'close') return;
    if (situation.ledger.episode?.noticeGiven && step.outcome !== 'node-gone') await retractNotice(ctx);
    await save(closeEpisode(situation.ledger, step.outcome, Date.now()));
    metrics.episodes.inc({ outcome: step.outcome });
    ctx.breaker.nudge(ctx.node);
  });
}
