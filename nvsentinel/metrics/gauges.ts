import type { Gauge } from 'prom-client';
import { EMPTY_STATE, utilization } from '../../core/limits/breaker-state.js';
import type { Policy } from '../../core/policy.js';
import type { DrainCode } from '../../core/reasons/pods.js';
import { QUARANTINED } from '../../platform/store/ledgers.js';
import type { Store } from '../../platform/store/store.js';
import { hide } from '../../platform/telemetry/metrics.js';
import { drainer, quarantine } from './instruments.js';

const { backlog, current, breakerState, breakerUse, breakerThreshold } = quarantine;
const GAUGES: Gauge[] = [
  backlog,
  current,
  breakerState,
  breakerUse,
  breakerThreshold,
  drainer.depth,
  drainer.awaitingTimeout,
  drainer.awaitingEnd,
];

const AWAITING_END: DrainCode[] = ['may-finish', 'keeps-data', 'endless', 'endless-with-data'];

/** Their dashboards sum over pods, so only one replica may show the fleet's state. */
export function hideGauges(): void {
  hide(GAUGES);
}

export async function showGauges(store: Store, { breaker }: Policy): Promise<void> {
  const projection = { 'ledger.episode.drain.startedAt': 1, 'ledger.episode.drain.report': 1 };
  const [nodes, { state = EMPTY_STATE }, pending] = await Promise.all([
    store.ledgers.documents.find(QUARANTINED, { projection }).toArray(),
    store.fleet.breaker(),
    store.journal.countPending(),
  ]);
  hideGauges();
  backlog.set(pending);
  drainer.depth.set(0);
  for (const { _id: node, ledger } of nodes) {
    current.set({ node }, 1);
    const { startedAt = 0, report } = ledger.episode?.drain ?? {};
    if (!report?.blockers.length) continue;
    drainer.depth.inc();
    // A report of version 1 gets its codes from the drain's next pass.
    const { codes = [] } = report;
    if (codes.includes('deletion-due')) drainer.awaitingTimeout.set({ node }, 1);
    if (codes.some((code) => AWAITING_END.includes(code))) drainer.awaitingEnd.set({ node }, startedAt / 1000);
  }

  breakerState.set({ state: 'TRIPPED' }, state.trip ? 1 : 0);
  breakerState.set({ state: 'CLOSED' }, state.trip ? 0 : 1);
  const [window] = state.usage
    .filter(({ bound }) => bound === 'window' || bound === 'long-window')
    .sort((a, b) => utilization(b) - utilization(a));
  breakerUse.set(window ? utilization(window) : 0);
  if (!window) return;
  const isCount = window.bound === 'window' && window.allowed === breaker.maxNodes;
  breakerThreshold.set({ bound: isCount ? 'maxNodes' : 'percentage' }, window.allowed);
}
