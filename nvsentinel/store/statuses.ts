/** What to write on NVSentinel's reports, so that their drainer and remediation do what Lazaret would. */
import { actionAskedBy, entityValues, type HealthEvent } from '../../core/event.js';
import { applyRules, type Counted } from '../../core/faults/findings.js';
import { fold } from '../../core/faults/fold.js';
import type { Node } from '../../core/kubernetes.js';
import type { Fault, Ledger } from '../../core/ledger.js';
import { disruptionStopped } from '../../core/limits/stops.js';
import { isForcedOnThem, isInPool, withoutPoolLabels } from '../../core/marks/pool.js';
import { withoutMarks } from '../../core/marks/record.js';
import type { Policy } from '../../core/policy.js';
import { unreconciled } from '../../core/restore/doubt.js';
import type { Snapshot } from '../../core/situation.js';
import { HANDBACK_PAUSE } from '../../core/controls.js';
import { reasonToStandAside } from '../../core/managed.js';
import type { TheirReport } from './reports.js';

export interface Statuses {
  /** The reports on which we then owe word of the node's release. */
  session: string[];
  quarantined: { id: string; status: 'Quarantined' | 'AlreadyQuarantined' }[];
  cancelled: string[];
  /** Their faults have cleared while others stand. To cancel them would make their remediation forget its requests. */
  settled: string[];
  /** They never take a cancelled report up again, so it is made anew. */
  resumed: HealthEvent[];
}

type Quarantined = Snapshot & { node: Node };

/** The faults of the event that no later healthy event or person has cleared. */
export function unclearedIn(event: HealthEvent, ledger: Ledger, policy: Policy): Fault[] {
  return fold({ ...ledger, faults: [] }, [event], policy.quarantine.serialEntityTypes).faults;
}

export function isReportOf({ id, event }: TheirReport, faults: Fault[], { ledger, policy }: Snapshot): boolean {
  const reported = unclearedIn(event, ledger, policy).map((fault) => fault.id);
  return faults.some((fault) => reported.includes(fault.id) || fault.event.id === id);
}

export function cordoningFaults({ ledger, node, policy, controls, now }: Quarantined): Counted[] {
  return applyRules(ledger, withoutMarks(node), policy, controls, now).cordoning;
}

/** `session` has the reports that we have taken on so far. */
export function planStatuses(snapshot: Quarantined, reports: TheirReport[], session: string[]): Statuses {
  const { node, policy } = snapshot;
  const cordoning = cordoningFaults(snapshot);
  const standing = reports.filter((report) => callsForCordon(report, cordoning, snapshot));
  const ours = reports.filter((report) => standing.includes(report) || session.includes(report.id));
  const open = ours.filter(({ quarantine }) => quarantine === 'open');
  // Where Lazaret repairs, their modules are stopped, and the statuses are for their analyzer.
  const pending = policy.remediation.enabled ? [] : open.filter(({ isSettled }) => !isSettled);

  const isStopped = stopsRepairs(snapshot);
  const fresh = isStopped ? [] : standing.filter(({ quarantine }) => quarantine === 'undecided');
  const cleared = isStopped ? [] : pending.filter((report) => !standing.includes(report));
  return {
    session: [...new Set([...session, ...idsOf(open), ...idsOf(fresh)])],
    // For a later report their drainer wants the annotation that nodes of the pool lack.
    quarantined: fresh.map(({ id }, index) => ({
      id,
      status: isInPool(node) || open.length + index === 0 ? 'Quarantined' : 'AlreadyQuarantined',
    })),
    cancelled: isStopped ? idsOf(pending) : [],
    settled: idsOf(cleared),
    resumed: isStopped || policy.remediation.enabled ? [] : toResume(standing, open),
  };
}

/** The pause of a handback is left out: it is their modules that are to go on. */
function stopsRepairs({ ledger, node, policy, controls, breaker, now }: Quarantined): boolean {
  if (ledger.hold || reasonToStandAside(node, policy) || unreconciled(controls)) return true;
  const pauses = controls.pauses.filter(({ name }) => name !== HANDBACK_PAUSE);
  const stop = disruptionStopped(node.metadata.labels, breaker.trip, { ...controls, pauses }, policy, now);
  return stop !== undefined && !policy.remediation.enabled;
}

/** A milder report of a fault that cordons is no call for a drain. */
function callsForCordon(report: TheirReport, cordoning: Counted[], snapshot: Quarantined): boolean {
  const { id, event } = report;
  const node = withoutPoolLabels(withoutMarks(snapshot.node));
  const called = cordoning.filter(
    ({ fault, ruleSets }) =>
      fault.event.id === id ||
      event.quarantineOverrides?.force ||
      ruleSets.some((ruleSet) => ruleSet.cordon && ruleSet.evaluate(event, node).result === 'match'),
  );
  const faults = called.map(({ fault }) => fault);
  return !isForcedOnThem(event, snapshot.node) && isReportOf(report, faults, snapshot);
}

/** For each repair that is asked for, its last report if we have cancelled that, and no request has answered it. */
function toResume(standing: TheirReport[], open: TheirReport[]): HealthEvent[] {
  const lastOfEach = new Map(standing.map((report) => [repairAskedBy(report), report]));
  const isAnswered = (report: TheirReport): boolean =>
    open.some((other) => repairAskedBy(other) === repairAskedBy(report) && (other.repairedAt ?? 0) >= report.createdAt);
  return [...lastOfEach.values()]
    .filter((report) => report.quarantine === 'withdrawn' && !isAnswered(report))
    .map(({ event }) => event);
}

function repairAskedBy({ event }: TheirReport): string {
  const gpus = event.recommendedAction === 'COMPONENT_RESET' ? entityValues(event, 'GPU_UUID') : [];
  return JSON.stringify([actionAskedBy(event), gpus]);
}

function idsOf(reports: TheirReport[]): string[] {
  return reports.map(({ id }) => id);
}
