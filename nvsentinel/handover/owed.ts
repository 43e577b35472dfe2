/** What NVSentinel has missed about a node that is theirs again. Their monitors will not say it twice. */
import type { Silence } from '../../core/controls.js';
import { healthEvent, isRecordOnly, type HealthEvent } from '../../core/event.js';
import { applyRules } from '../../core/faults/findings.js';
import { checkOf } from '../../core/faults/matching.js';
import type { Node } from '../../core/kubernetes.js';
import { firstSeen, lastSeen, type Fault, type Ledger } from '../../core/ledger.js';
import { optOutOf } from '../../core/managed.js';
import { isReported } from '../../core/marks/conditions.js';
import { isHeldByNvsentinel, NVSENTINEL } from '../../core/marks/nvsentinel.js';
import { followsPool } from '../../core/marks/pool.js';
import { isMarked } from '../../core/marks/record.js';
import { observe } from '../../core/observe.js';
import { episodeRequests } from '../../core/repair/episode-requests.js';
import { isAttempt } from '../../core/repair/request.js';
import type { Snapshot } from '../../core/situation.js';
import { millisecondsOf, stampAt } from '../../core/stamp.js';
import type { TheirReport } from '../store/reports.js';
import { isReportOf, unclearedIn } from '../store/statuses.js';
import { readMarks } from './annotations.js';
import { asEnforced } from './handback.js';

export interface Owed {
  /** They have yet to drain and repair for these. */
  faults: Fault[];
  /** Healthy events for what they list, and has cleared while their fault-quarantine was stopped. */
  clears: HealthEvent[];
  /** Lazaret has repaired the node for these. To pass them on would repeat that. */
  repaired: Fault[];
  silenced: Fault[];
  /** Lazaret found these itself, and NVSentinel would never see them clear. */
  unknowable: Fault[];
}

export interface TheirSide {
  reports: TheirReport[];
  /** Their drainer and remediation have dropped the reports from before this. */
  droppedBefore: number;
  hasDrainer: boolean;
}

export function owedToThem(snapshot: Snapshot & { node: Node }, theirs: TheirSide): Owed {
  const { node, controls } = snapshot;
  const { ledger, policy } = observe(asEnforced(snapshot));
  const isLeftAlone = isMarked(node) || ledger.hold || optOutOf(node, policy);
  // They know no `for`, and would not hear of the fault again when that has passed.
  const ruleSets = policy.quarantine.ruleSets.map((ruleSet) => ({ ...ruleSet, for: 0 }));
  const atOnce = { ...policy, quarantine: { ...policy.quarantine, ruleSets } };
  const countingUnder = (silences: Silence[]): Fault[] =>
    applyRules(ledger, node, atOnce, { ...controls, silences }, snapshot.now).counting.map(({ fault }) => fault);
  const standing = isLeftAlone ? [] : countingUnder([]).filter((fault) => !isTakenBack(fault, ledger, node));

  const missed = standing.filter(
    (fault) => !theirs.reports.some((one) => isTakenUp(one, theirs) && isReportOf(one, [fault], snapshot)),
  );
  const unsilenced = countingUnder(controls.silences);
  const counting = missed.filter((fault) => unsilenced.includes(fault));
  const repaired = counting.filter((fault) => isReported(fault) && wasRepaired(fault, ledger));
  const isHeld = isHeldByNvsentinel(node);
  return {
    faults: counting.filter((fault) => isReported(fault) && !repaired.includes(fault)),
    clears: isHeld && !isLeftAlone ? missedClears({ ...snapshot, ledger }, standing) : [],
    repaired,
    silenced: missed.filter((fault) => !counting.includes(fault)),
    unknowable: isHeld ? [] : counting.filter((fault) => !isReported(fault)),
  };
}

/** A person has returned the node to service since we left it. They cancel no report that they have never had. */
function isTakenBack(fault: Fault, { episode, handedBackAt = 0 }: Ledger, { metadata, spec }: Node): boolean {
  const has = (key: string): boolean => metadata.annotations?.[key] !== undefined;
  const isOverridden =
    has(NVSENTINEL.uncordoned) || has(NVSENTINEL.untainted) || (has(NVSENTINEL.cordoned) && !spec.unschedulable);
  return isOverridden && episode?.quarantinedAt !== undefined && millisecondsOf(lastSeen(fault)) <= handedBackAt;
}

function isTakenUp({ quarantine, isSettled, drain, createdAt }: TheirReport, theirs: TheirSide): boolean {
  const isInHand = createdAt > theirs.droppedBefore && (drain !== '' || !theirs.hasDrainer);
  return quarantine === 'open' && (isSettled || isInHand);
}

function wasRepaired(fault: Fault, ledger: Ledger): boolean {
  return episodeRequests(ledger).some((request) => {
    const covers = request.faultIds.includes(fault.id) && request.createdAt >= millisecondsOf(firstSeen(fault)) - 1000;
    return isAttempt(request) && covers;
  });
}

function missedClears({ node, ledger, policy, now }: Snapshot & { node: Node }, counting: Fault[]): HealthEvent[] {
  // Where the fleet is shared, their fault-quarantine has seen every event about the nodes that it kept.
  const ourUntil = followsPool(policy.enforceSelector) ? (ledger.handedBackAt ?? 0) : Infinity;
  return readMarks(node, now)
    .events.filter(({ generatedTimestamp: at }) => at >= ledger.floor && millisecondsOf(at) <= ourUntil)
    .filter((event) => !isRecordOnly(event) && unclearedIn(event, ledger, policy).length === 0)
    .filter((event) => !counting.some((fault) => wouldAlsoClear(event, fault.event)))
    .map(({ version, nodeName, agent, componentClass, checkName, errorCode, entitiesImpacted }) =>
      healthEvent({
        ...{ version, nodeName, agent, componentClass, checkName, errorCode, entitiesImpacted },
        isHealthy: true,
        message: 'Cleared while Lazaret had the node',
        generatedTimestamp: stampAt(now),
      }),
    );
}

/** To them, one shared entity is enough. */
function wouldAlsoClear(cleared: HealthEvent, standing: HealthEvent): boolean {
  const overlap = (ours: string[], others: string[]): boolean =>
    ours.length === 0 || ours.some((one) => others.includes(one));
  const entitiesOf = ({ entitiesImpacted }: HealthEvent): string[] =>
    entitiesImpacted.map(({ entityType, entityValue }) => `${entityType}:${entityValue}`);
  return (
    checkOf(cleared) === checkOf(standing) &&
    overlap(cleared.errorCode, standing.errorCode) &&
    overlap(entitiesOf(cleared), entitiesOf(standing))
  );
}
