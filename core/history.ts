import { spanText } from './duration.js';
import { sameValue } from './equality.js';
import { faultChanges } from './faults/history.js';
import type { IncidentState } from './incidents/incident.js';
import type { Ledger } from './ledger.js';
import type { Outcome, Phase } from './phases.js';
import { notSet } from './reasons/clashes.js';
import { cordonedAgain } from './reasons/node-waits.js';
import { because } from './reasons/words.js';
import type { ProviderRequest, Purpose, RequestState } from './repair/request.js';
import { waitText } from './status.js';
import { listSome } from './text.js';
import { shownStatus } from './view.js';
import { newlyHit } from './workloads/hit.js';
import { workloadName } from './workloads/workload.js';

export interface HistoryEntry {
  /** '' for what concerns the whole fleet. */
  node: string;
  /** For what concerns only some of the fleet: these nodes, or this maintenance's. Others' histories leave it out. */
  nodes?: string[];
  maintenanceId?: string;
  at: number;
  kind:
    | 'fault'
    | 'clear'
    | 'dropped'
    | 'phase'
    | 'failure'
    | 'drained'
    | 'workloads'
    | 'order'
    | 'outcome'
    | 'operator'
    | 'breaker'
    | 'maintenance'
    | 'incident'
    | 'uncordon'
    | 'warning';
  text: string;
  episode?: number;
  phase?: Phase;
  outcome?: Outcome;
  by?: string;
  /** What the breaker has done. */
  breaker?: 'tripped' | 'reset';
  incident?: { name: string; state: IncidentState };
  /** For a request that has just ended. */
  ended?: { purpose: Purpose; action: string; result: RequestState };
  /** In milliseconds: how long the drain or the request took, or for an outcome, how long the node had our marks. */
  took?: number;
}

type Change = Omit<HistoryEntry, 'node' | 'at' | 'episode'>;

/** What a change of a ledger means to a reader. */
export function changesBetween(before: Ledger, after: Ledger, now: number): HistoryEntry[] {
  const episode = (after.episode ?? before.episode)?.number;
  const changes = [
    ...faultChanges(before, after),
    ...uncordonChanges(before, after),
    ...clashChanges(before, after),
    ...workloadChanges(before, after),
    ...drainChanges(before, after, now),
    ...requestChanges(before, after, now),
    ...(outcomeChange(before, after, now) ?? phaseChange(before, after, now) ?? failureChanges(before, after)),
  ];
  return changes.map((change) => ({ node: after.node, at: now, episode, ...change }));
}

function uncordonChanges(before: Ledger, after: Ledger): Change[] {
  const putBack = after.episode?.uncordon?.putBack && !before.episode?.uncordon?.putBack;
  return putBack ? [{ kind: 'uncordon', text: cordonedAgain(after.node) }] : [];
}

function clashChanges(before: Ledger, after: Ledger): Change[] {
  const known = before.episode?.clashes ?? [];
  const added = (after.episode?.clashes ?? []).filter((clash) => !known.some((other) => sameValue(other, clash)));
  return added.map((clash) => ({ kind: 'warning', text: notSet(clash) }));
}

function workloadChanges(before: Ledger, after: Ledger): Change[] {
  const names = newlyHit(before, after).map(workloadName);
  return names.length > 0 ? [{ kind: 'workloads', text: `the drain concerns ${names.join(', ')}` }] : [];
}

function drainChanges(before: Ledger, after: Ledger, now: number): Change[] {
  const [was, is] = [before.episode?.drain, after.episode?.drain];
  const wasDone = was?.startedAt === is?.startedAt && was?.report?.blockers.length === 0;
  if (is?.report?.blockers.length !== 0 || wasDone) return [];
  const took = now - is.startedAt;
  const what = is.gpus.length > 0 ? listSome(is.gpus, 3) : 'the node';
  return [{ kind: 'drained', took, text: `${what} is drained after ${spanText(took)}` }];
}

function requestChanges(before: Ledger, after: Ledger, now: number): Change[] {
  return after.orders.flatMap((request): Change[] => {
    const { number, purpose, action, state } = request;
    const earlier = before.orders.find((other) => other.number === number);
    const text = describeRequest(request);
    if (state === 'intended' || (earlier && describeRequest(earlier) === text)) return [];
    if (state === 'running' || state === earlier?.state) return [{ kind: 'order', text }];
    return [{ kind: 'order', text, ended: { purpose, action, result: state }, took: now - request.createdAt }];
  });
}

function describeRequest({ action, name, state, why, stall, unconfirmed }: ProviderRequest): string {
  if (state !== 'running') return `${action} ${name} ${state}${because(why)}`;
  if (stall?.why) return `${action} ${name} has not begun: ${stall.why}`;
  return `${action} ${name} ${unconfirmed ? `is yet to show on the machine${because(why)}` : 'requested'}`;
}

function outcomeChange(before: Ledger, after: Ledger, now: number): Change[] | undefined {
  if (!before.episode || after.episode || !after.lastEpisode) return undefined;
  const { outcome } = after.lastEpisode;
  const { quarantinedAt } = before.episode;
  if (quarantinedAt === undefined) return [{ kind: 'outcome', outcome, text: outcome }];
  const took = now - quarantinedAt;
  return [{ kind: 'outcome', outcome, took, text: `${outcome} after ${spanText(took)} in quarantine` }];
}

function phaseChange(before: Ledger, after: Ledger, now: number): Change[] | undefined {
  const was = before.status && shownStatus(before, now);
  const status = after.status && shownStatus(after, now);
  if (!status) return undefined;
  // While a node waits for a limit or a person, a new reason is a change too.
  const newReason = ['held', 'needs-attention'].includes(status.phase) && status.waitingFor !== was?.waitingFor;
  if (status.phase === was?.phase && !newReason) return undefined;
  return [{ kind: 'phase', phase: status.phase, text: `${status.phase}: waiting for ${waitText(status)}` }];
}

function failureChanges(before: Ledger, { problem }: Ledger): Change[] {
  return problem && !before.problem ? [{ kind: 'failure', text: `${problem.step} failed: ${problem.message}` }] : [];
}
