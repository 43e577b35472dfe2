/** When a node's planned work begins, gives way and ends. */
import type { Findings } from '../faults/findings.js';
import { dismiss } from '../faults/fold.js';
import { raise } from '../faults/own-faults.js';
import type { Node } from '../kubernetes.js';
import { lastSeen, withEpisode, type Ledger } from '../ledger.js';
import { permitFor } from '../limits/breaker-state.js';
import { disruptionStopped } from '../limits/stops.js';
import { reasonToStandAside } from '../managed.js';
import { recordOn } from '../marks/record.js';
import type { WaitReason } from '../reasons/waits.js';
import { episodeRequests } from '../repair/episode-requests.js';
import { refusalOfAction } from '../repair/ladder.js';
import { isAttempt, isInFlight } from '../repair/request.js';
import type { Snapshot } from '../situation.js';
import { endWork, isRequest, requestsFor, workInHand } from './planned-work.js';
import type { PlannedWork } from './work.js';

/** Until the node is cordoned for it, planned work holds only for as long as the node is free and has its permit. */
export function takeTurn(snapshot: Snapshot, node: Node, findings: Findings): Ledger {
  const { ledger } = snapshot;
  const { planned, episode } = ledger;
  if (!planned || !episode || planned.cordoned) return ledger;
  const record = recordOn(node);
  const work = { ...planned, machineUid: node.metadata.uid };
  if (planned.request && record?.cordon) return { ...ledger, planned: { ...work, cordoned: true } };

  const isTaken = findings.cordoning.some(({ fault }) => !isRequest(fault)) || findings.pending || ledger.hold;
  const isClosing = record ? record.cordon : episode.quarantinedAt !== undefined;
  if (isTaken || isClosing || episodeRequests(ledger).some(isInFlight)) return giveWay(ledger, work, snapshot.now);

  const inHand = { ...ledger, planned: { ...work, episode: episode.number } };
  if (!mayBegin(snapshot, node, work)) return withoutRequest(inHand, inHand.planned);
  return planned.request ? inHand : begin(inHand, inHand.planned, snapshot.now);
}

/** Why the work cannot begin, whatever the limits say. */
export function obstacleTo(
  { action, at }: PlannedWork,
  node: Node,
  { ledger, policy, controls: { restore } }: Snapshot,
): WaitReason | undefined {
  const isDoubtful = restore && Math.max(at, ledger.episode?.vouchedAt ?? 0) <= restore.noticedAt;
  return (
    reasonToStandAside(node, policy) ??
    (refusalOfAction(action, policy, node) ? { code: 'no-such-action', action } : undefined) ??
    (isDoubtful ? { code: 'older-than-restore', faults: `the request for ${action}` } : undefined)
  );
}

/** The work is over once its request is, and the node is back in service or no longer ours. */
export function endFinishedWork(ledger: Ledger, node: Node | undefined): Ledger {
  const { planned, episode } = ledger;
  if (!planned) return ledger;
  const isGone = !node || node.metadata.uid !== (planned.machineUid ?? node.metadata.uid);
  if (!workInHand(ledger)) {
    if (isGone) return endWork(ledger, 'node-gone');
    // Only a restore ends an episode under work that has begun.
    return planned.cordoned ? endWork(ledger, 'failed', 'what became of it was lost with the database') : ledger;
  }
  const isOut = ledger.faults.some(isRequest) || (node && recordOn(node)?.cordon);
  const isOver = episode?.ending ?? (planned.request && !isOut);
  if (!isOver || episodeRequests(ledger).some(isInFlight)) return ledger;

  const last = requestsFor(ledger).findLast(isAttempt);
  const ended = dismiss(ledger, ledger.faults.filter(isRequest));
  if (!last) return endWork(ended, isGone ? 'node-gone' : planned.recalled ? 'recalled' : 'taken-back');
  if (last.state !== 'succeeded') return endWork(ended, 'failed', last.why);
  return isGone && last.effect !== 'replace' ? endWork(ended, 'failed', 'the node is gone') : endWork(ended, 'done');
}

function mayBegin(snapshot: Snapshot, node: Node, work: PlannedWork): boolean {
  const { ledger, breaker, controls, policy, now } = snapshot;
  return (
    permitFor(ledger, breaker.permits, 'disrupt')?.grantedAt !== undefined &&
    !disruptionStopped(node.metadata.labels, breaker.trip, controls, policy, now) &&
    !obstacleTo(work, node, snapshot)
  );
}

function begin(ledger: Ledger, work: PlannedWork, now: number): Ledger {
  const raised = raise(ledger, 'RepairRequested', work.action, `${work.by}: ${work.reason}`, now);
  const fault = raised.faults.find(isRequest);
  return { ...raised, planned: { ...work, request: fault && lastSeen(fault) } };
}

/** The permit goes back, since a faulty node has to pass the quarantine gate first. */
function giveWay(ledger: Ledger, { episode: served, ...work }: PlannedWork, now: number): Ledger {
  const waiting = withoutRequest(ledger, work);
  if (served === undefined || served !== ledger.episode?.number) return waiting;
  const { rounds, quarantinedAt, openedAt } = ledger.episode;
  return withEpisode(waiting, {
    rounds: { ...rounds, disrupt: rounds.disrupt + 1 },
    openedAt: quarantinedAt === undefined ? now : openedAt,
  });
}

function withoutRequest(ledger: Ledger, { request, ...work }: PlannedWork): Ledger {
  return { ...(request ? dismiss(ledger, ledger.faults.filter(isRequest)) : ledger), planned: work };
}
