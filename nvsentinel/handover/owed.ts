/** What NVSentinel has missed about a node that is theirs again. Their monitors will not say it twice. */
import { healthEvent, type HealthEvent } from '../../core/event.js';
import { checkOf } from '../../core/faults/matching.js';
import type { Node } from '../../core/kubernetes.js';
import { firstSeen, type Fault, type Ledger } from '../../core/ledger.js';
import { isReported } from '../../core/marks/conditions.js';
import { isHeldByNvsentinel } from '../../core/marks/nvsentinel.js';
import { isMarked } from '../../core/marks/record.js';
import { observe } from '../../core/observe.js';
import { episodeRequests } from '../../core/repair/episode-requests.js';
import { isAttempt } from '../../core/repair/request.js';
import type { Snapshot } from '../../core/situation.js';
import { millisecondsOf, stampAt } from '../../core/stamp.js';
import { optOutOf } from '../../core/steps/stand-aside.js';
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
  const { node } = snapshot;
  const { ledger, policy, findings } = observe(asEnforced(snapshot));
  const isLeftAlone = isMarked(node) || ledger.hold || optOutOf(node, policy);
  const counting = isLeftAlone ? [] : findings.counting.map(({ fault }) => fault);
  const missed = counting.filter(
    (fault) =>
      isReported(fault) && !theirs.reports.some((one) => isTakenUp(one, theirs) && isReportOf(one, [fault], snapshot)),
  );
  const isHeld = isHeldByNvsentinel(node);
  const repaired = missed.filter((fault) => isHeld && wasRepaired(fault, ledger));
  return {
    faults: missed.filter((fault) => !repaired.includes(fault)),
    clears: isHeld && !isLeftAlone ? missedClears({ ...snapshot, ledger }, counting) : [],
    repaired,
    unknowable: isHeld ? [] : counting.filter((fault) => !isReported(fault)),
  };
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
  const listed = readMarks(node, now).events.filter(
    ({ generatedTimestamp: at }) => millisecondsOf(at) <= (ledger.handedBackAt ?? 0),
  );
  return listed
    .filter((event) => unclearedIn(event, ledger, policy).length === 0)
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
