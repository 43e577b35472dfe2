import type { HistoryEntry } from '../../core/history.js';
import { log } from './log.js';
import { metrics } from './metrics.js';

/** Logs and counts a change of a ledger. Only the replica whose write won calls this, so sums over replicas are right. */
export function announce({ node, episode, kind, text, ended, took }: HistoryEntry): void {
  log[kind === 'warning' ? 'warn' : 'info']({ node, episode, kind }, text);
  if (ended) metrics.orders.inc(ended);
  if (took === undefined) return;
  const seconds = Math.max(0, took) / 1000;
  if (kind === 'drained') metrics.drainDuration.observe(seconds);
  if (kind === 'outcome') metrics.outOfService.observe(seconds);
  if (ended?.purpose === 'repair' && ended.result === 'succeeded') {
    metrics.repairDuration.observe({ action: ended.action }, seconds);
  }
}
