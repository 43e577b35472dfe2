import { EMPTY_BOOKS, GATES } from '../core/limits/books.js';
import { breakerView, utilization } from '../core/limits/summary.js';
import { PHASES } from '../core/status.js';
import type { Store } from '../store/store.js';
import { metrics } from '../telemetry/metrics.js';
import { failureLog } from '../telemetry/repeat.js';

const report = failureLog('metrics');

/** Reads the gauges from MongoDB. While that is down they keep their last values. */
export async function refreshGauges(store: Store): Promise<void> {
  await Promise.all([refreshNodes(store), refreshBacklog(store), refreshBreaker(store)]).catch(report);
}

async function refreshNodes(store: Store): Promise<void> {
  const counts = await store.ledgers.countByPhase();
  for (const phase of PHASES) metrics.nodes.set({ phase }, counts.get(phase) ?? 0);
}

async function refreshBacklog(store: Store): Promise<void> {
  const [unfolded, unsent] = await Promise.all([store.journal.backlog(), store.wakes.due(1)]);
  const times = [...unfolded.map(({ oldest }) => oldest.getTime()), ...unsent.map(({ wake }) => wake.at)];
  const now = Date.now();
  metrics.backlogAge.set((now - times.reduce((a, b) => Math.min(a, b), now)) / 1000);
}

async function refreshBreaker(store: Store): Promise<void> {
  const [{ books = EMPTY_BOOKS }, controls] = await Promise.all([store.fleet.books(), store.fleet.controls()]);
  const view = breakerView(books, controls, Date.now());
  metrics.breakerTripped.set(Number(view.state === 'tripped'));
  metrics.pauses.set(view.pauses.length);
  metrics.silences.set(view.silences.length);
  for (const gate of GATES) {
    metrics.permits.set({ gate }, view.permits[gate]);
    metrics.waiters.set({ gate }, view.waiting[gate]);
  }
  metrics.utilization.reset();
  // The fullest group comes last, and so is the one that stays.
  for (const usage of view.usage.toSorted((a, b) => utilization(a) - utilization(b))) {
    metrics.utilization.set({ name: usage.name, bound: usage.bound }, utilization(usage));
  }
}
