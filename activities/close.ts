import { closeEpisode } from '../core/commands.js';
import { retryOnConflict } from '../platform/store/documents.js';
import { metrics } from '../platform/telemetry/metrics.js';
import { assess } from './plan-step.js';
import type { Job } from './context.js';
import { retractNotice } from './notice.js';

export function close(job: Job): Promise<void> {
  return retryOnConflict(async () => {
    const { situation, step, save } = await assess(job);
    if (step.kind !== 'close') return;
    if (situation.ledger.episode?.noticeGiven && step.outcome !== 'node-gone') await retractNotice(job);
    await save(closeEpisode(situation.ledger, step.outcome, Date.now()));
    metrics.episodes.inc({ outcome: step.outcome });
    job.breaker.nudge(job.node);
  });
}
