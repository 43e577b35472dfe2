import { once } from 'node:events';
import { HEARD_WITHIN_MS } from '../core/detection/settings.js';
import { EMPTY_STATE, utilization } from '../core/limits/breaker-state.js';
import { GATES } from '../core/limits/gates.js';
import { breakerView, type BreakerView } from '../core/limits/summary.js';
import { summaryOf, type MaintenanceSummary } from '../core/maintenance/view.js';
import { PHASES } from '../core/phases.js';
import { isStuck } from '../core/status.js';
import { shownStatus, type StatusFields } from '../core/view.js';
import { openNodes } from '../platform/store/open-nodes.js';
import type { Store } from '../platform/store/store.js';
import { failureLog } from '../platform/telemetry/failure-log.js';
import { hide, metrics, stateGauges as gauges } from '../platform/telemetry/metrics.js';

/** Well within Prometheus' default of ten seconds, so that the process's own metrics still arrive. */
const DEADLINE_MS = 5000;

const report = failureLog('metrics');

/** Reads the gauges from MongoDB. If that fails they are left out, so that an old value cannot outvote other replicas. */
export async function refreshGauges(store: Store): Promise<void> {
  const reading = Promise.all([
    openNodes(store.ledgers),
    oldestUnhandled(store),
    readBreaker(store),
    store.agents.count(Date.now() - HEARD_WITHIN_MS),
    store.maintenances.list('unfinished'),
  ]);
  const state = await Promise.race([reading, deadline()]).catch(report);
  hide(Object.values(gauges));
  metrics.storeUp.set(state ? 1 : 0);
  if (!state) return;
  const [nodesShown, unhandledSince, breaker, agents, maintenances] = state;
  showNodes(nodesShown);
  gauges.backlogAge.set(secondsSince(unhandledSince));
  showBreaker(breaker);
  showMaintenances(maintenances.map(summaryOf));
  for (const [name, count] of Object.entries(agents)) gauges.agents.set({ state: name }, count);
}

async function deadline(): Promise<never> {
  await once(AbortSignal.timeout(DEADLINE_MS), 'abort');
  throw new Error(`MongoDB gave no answer in ${DEADLINE_MS} ms`);
}

async function oldestUnhandled(store: Store): Promise<number> {
  const [unfolded, unsent] = await Promise.all([store.journal.oldestPending(), store.wakes.oldestOwed()]);
  return Math.min(unfolded?.getTime() ?? Infinity, unsent ?? Infinity);
}

async function readBreaker(store: Store): Promise<BreakerView> {
  const { state = EMPTY_STATE, controls } = await store.fleet.breaker();
  return breakerView(state, controls, Date.now());
}

function showNodes(nodesShown: StatusFields[]): void {
  const now = Date.now();
  const nodes = nodesShown.flatMap((fields) => {
    const status = shownStatus(fields, now);
    return status ? [{ status, problem: fields.problem, seen: fields.status ?? fields.problem }] : [];
  });
  const longestWait = (some: typeof nodes): number => secondsSince(oldest(some.map(({ status }) => status.since)));
  for (const phase of PHASES) {
    const inPhase = nodes.filter(({ status }) => status.phase === phase);
    gauges.nodes.set({ phase }, inPhase.length);
    gauges.oldestWait.set({ phase }, longestWait(inPhase));
  }
  gauges.unseenAge.set(longestWait(nodes.filter(({ seen }) => !seen)));
  const unmarked = nodesShown.filter(({ status }) => !status || status.phase === 'pending');
  gauges.unmarkedAge.set(secondsSince(oldest(unmarked.flatMap(({ awaitsMarksSince }) => awaitsMarksSince ?? []))));
  gauges.stuck.set(nodes.filter(({ status, problem }) => isStuck(status, problem, now)).length);
  gauges.failing.set(nodes.filter(({ problem }) => problem).length);
}

function showMaintenances(all: MaintenanceSummary[]): void {
  for (const state of ['waiting', 'running', 'paused', 'halted'])
    gauges.maintenances.set({ state }, all.filter((one) => one.state === state).length);
  gauges.maintenancesStuck.set(all.filter(({ needsPerson }) => needsPerson).length);
}

function showBreaker(view: BreakerView): void {
  gauges.breakerTripped.set(Number(view.state === 'tripped'));
  gauges.restored.set(Number(view.restored !== undefined));
  gauges.pauses.set(view.pauses.length);
  gauges.silences.set(view.silences.length);
  for (const gate of GATES) {
    gauges.permits.set({ gate }, view.permits[gate]);
    gauges.waiters.set({ gate }, view.waiting[gate]);
  }
  // The fullest group comes last, and so is the one that stays.
  for (const usage of view.usage.toSorted((a, b) => utilization(a) - utilization(b))) {
    gauges.utilization.set({ name: usage.name, bound: usage.bound }, utilization(usage));
  }
}

function oldest(times: number[]): number {
  return times.reduce((a, b) => Math.min(a, b), Infinity);
}

function secondsSince(time: number): number {
  return Math.max(0, Date.now() - time) / 1000;
}
