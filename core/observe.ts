import { applyRules, NO_FINDINGS, type Findings } from './faults/findings.js';
import { dismiss, raiseFloor } from './faults/fold.js';
import { endConditions, foldConditions } from './faults/node-conditions.js';
import { trackSymptoms } from './incidents/symptoms.js';
import { bootIdOf, installedGpusOf, type Node } from './kubernetes.js';
import { lastSeen, withEpisode, type Ledger } from './ledger.js';
import { isRequest } from './maintenance/planned-work.js';
import { endFinishedWork, takeTurn } from './maintenance/turn.js';
import { reasonToStandAside } from './managed.js';
import { mayBeStripped, noteWholeMarks } from './marks/admission.js';
import { isHeldByNvsentinel } from './marks/nvsentinel.js';
import { isMarked, missingMarks, overrideOf, recordOn, standsFor, withoutMarks } from './marks/record.js';
import { reviewPatterns } from './patterns/review.js';
import type { Policy } from './policy.js';
import { endHold, isDrainedForHold, outlivesNode, watchHold, withoutHold } from './recovery/hold.js';
import { judgePast } from './recovery/past.js';
import { clearByRepair, trackEffect } from './repair/aftermath.js';
import { episodeRequests, lastRepair } from './repair/episode-requests.js';
import { trackRepair } from './repair/machine.js';
import { supersede } from './repair/overrule.js';
import { isInFlight, isSlowToEnd } from './repair/request.js';
import { excuseUncordon, noteCordon } from './repair/uncordons.js';
import { rejectUnverified, trackShortfall } from './repair/verification.js';
import { takeNotes } from './report/notes.js';
import type { Situation, Snapshot } from './situation.js';
import { withAlertChecks } from './sources/endings.js';
import { latest, NEVER, nextStamp, stampAt, type Stamp } from './stamp.js';

/** Brings the ledger up to date with the Node and the time. Observing twice changes nothing more. */
export function observe(snapshot: Snapshot): Situation {
  return judgePast(takeNotes(update(snapshot), snapshot.ledger));
}

function update(snapshot: Snapshot): Situation {
  const { node, policy, controls, now } = snapshot;
  let ledger = trackRepair(trackMachine(snapshot), node, now);
  if (ledger.hold?.until !== undefined && ledger.hold.until <= now) ledger = withoutHold(ledger);
  if (node && ledger.episode?.ending === 'overridden') {
    ledger = noteTakenBack(ledger, node);
    const retaken = retake({ ...snapshot, ledger }, node);
    if (retaken) return retaken;
  }
  if (!node || ledger.episode?.ending) {
    return { ...snapshot, ledger: { ...endFinishedWork(ledger, node), faulty: false }, findings: NO_FINDINGS };
  }

  const theirs = withoutMarks(node);
  let ruled: { faults: Ledger['faults']; findings: Findings } | undefined;
  const findings = (): Findings => {
    if (ruled?.faults !== ledger.faults) {
      ruled = { faults: ledger.faults, findings: applyRules(ledger, theirs, policy, controls, now) };
    }
    return ruled.findings;
  };

  ledger = reviewPatterns(ledger, policy.patterns, now);
  ledger = foldConditions(ledger, node, policy.conditions, now);
  ledger = endFinishedWork(ledger, node);
  ledger = openEpisode(ledger, node, findings(), now);
  ledger = watchHold(ledger, node, policy, now);
  ledger = noticeOverride(ledger, node, findings(), policy, now);
  ledger = endHold(ledger, node, findings(), policy, now);
  ledger = supersede(ledger, node, policy, now);
  ledger = takeTurn({ ...snapshot, ledger }, node, findings());
  ledger = trackEffect(ledger, node, findings(), now);
  ledger = endConditions(ledger, node, policy.conditions);
  ledger = clearByRepair(ledger, node, findings(), policy);
  ledger = reviewPatterns(ledger, policy.patterns, now);
  ledger = trackProgress(ledger, node, findings(), now);
  ledger = rejectUnverified(trackShortfall(ledger, node, policy, now), node, policy, now);
  ledger = trackShortfall(trackProgress(ledger, node, findings(), now), node, policy, now);
  ledger = endFinishedWork(ledger, node);
  ledger = trackSymptoms({ ...snapshot, ledger }, node, findings());
  const faulty = findings().counting.some(({ fault }) => !isRequest(fault));
  return { ...snapshot, ledger: { ...ledger, faulty }, findings: findings() };
}

/** The first time that cannot belong to an event already in the ledger, or to the Node as it was just read. */
export function horizon(ledger: Ledger, now: number): Stamp {
  return latest([stampAt(now), ...ledger.faults.map((fault) => nextStamp(lastSeen(fault)))]);
}

/** Faults belong to a machine. Creation times are cut to the second, so the last sight of the old one counts too. */
export function trackMachine({ ledger, node, now }: Pick<Snapshot, 'ledger' | 'node' | 'now'>): Ledger {
  const { machine } = ledger;
  if (node && node.metadata.uid === machine?.uid) return ledger;
  const ended = withEpisode(ledger, ledger.episode?.machineUid === node?.metadata.uid ? {} : { ending: 'node-gone' });
  const lasting = outlivesNode(ledger.hold) ? ledger.hold : undefined;
  if (!node) {
    const anything = machine ?? (lasting ? undefined : ledger.hold) ?? ledger.faults[0];
    return anything ? raiseFloor({ ...ended, machine: undefined, hold: lasting }, horizon(ledger, now)) : ended;
  }
  const born = latest([stampAt(Date.parse(node.metadata.creationTimestamp)), machine?.seenAt ?? NEVER]);
  const adopted = { uid: node.metadata.uid, seenAt: horizon(ledger, now) };
  // A hold on the old machine would have opened an episode. A healthy node may have been replaced long ago, unnoticed.
  const forOldMachine = machine && ledger.episode && stampAt(ledger.hold?.at ?? 0) <= born;
  const hold = forOldMachine ? lasting : ledger.hold;
  return raiseFloor({ ...ended, machine: adopted, hold }, born);
}

function openEpisode(ledger: Ledger, node: Node, findings: Findings, now: number): Ledger {
  const showing = isMarked(node) || isHeldByNvsentinel(node);
  const called = findings.counting.length > 0 || findings.pending || ledger.hold || ledger.planned || showing;
  if (ledger.episode || !called) return ledger;
  const known = ledger.lastEpisode?.number ?? 0;
  const marked = recordOn(node)?.episode ?? 0;
  return {
    ...ledger,
    episode: {
      number: Math.max(known + 1, marked),
      machineUid: node.metadata.uid,
      // Queues go by this, and the nodes of one pass are all seen at the same time.
      openedAt: Math.min(ledger.awaitsMarksSince ?? now, now),
      streaks: [],
      rounds: { quarantine: 0, disrupt: 0 },
      gpusBefore: installedGpusOf(node),
      ...(marked > known && ledger.faults.length === 0 && { orphaned: true }),
    },
  };
}

function noticeOverride(ledger: Ledger, node: Node, findings: Findings, policy: Policy, now: number): Ledger {
  if (reasonToStandAside(node, policy))
    return withEpisode(watchBoot(ledger, node, now), { stoodAside: true, drain: undefined });
  if (!overrideOf(node)) {
    const whole = withEpisode(noteWholeMarks(ledger, node), { stoodAside: undefined, retaken: undefined });
    return node.spec.unschedulable ? noteCordon(whole) : whole;
  }
  if (ledger.episode?.stoodAside || ledger.episode?.retaken || mayBeStripped(ledger)) return ledger;
  const onlyUncordoned = missingMarks(node).taints.length === 0;
  const excused = onlyUncordoned && excuseUncordon(ledger, node, findings.cordoning.length > 0, policy, now);
  if (excused) return excused;
  // Whoever took the node back could only know of the faults on it. Any others start a new episode.
  const record = recordOn(node);
  const known = ledger.faults.filter((fault) => standsFor(record, fault));
  return noteTakenBack(withEpisode({ ...dismiss(ledger, known), hold: undefined }, { ending: 'overridden' }), node);
}

function watchBoot(ledger: Ledger, node: Node, now: number): Ledger {
  const [id, before] = [bootIdOf(node), ledger.episode?.watchedBoot];
  return id === '' || id === before?.id ? ledger : withEpisode(ledger, { watchedBoot: { id, since: before && now } });
}

/** An override cannot end while its request may still land. A new fault does not wait for that. */
function retake(snapshot: Snapshot, node: Node): Situation | undefined {
  const { ledger, now } = snapshot;
  const isTheirCordon = ledger.episode?.takenBack?.cordon && node.spec.unschedulable;
  if (isTheirCordon || !episodeRequests(ledger).some((request) => isSlowToEnd(request, now))) return undefined;
  const goingOn = withEpisode(ledger, { ending: undefined, takenBack: undefined, retaken: true });
  const situation = update({ ...snapshot, ledger: goingOn });
  const { counting, pending } = situation.findings;
  return counting.length > 0 || pending || ledger.hold ? situation : undefined;
}

/** Withdrawing a repair takes time, in which someone may put back a mark that they have removed. */
function noteTakenBack(ledger: Ledger, node: Node): Ledger {
  return withEpisode(ledger, { takenBack: missingMarks(node, ledger.episode?.takenBack) });
}

function trackProgress(ledger: Ledger, node: Node, findings: Findings, now: number): Ledger {
  const { episode } = ledger;
  if (!episode) return ledger;
  const record = recordOn(node);
  const repair = lastRepair(ledger);
  const faulty = (record?.cordon ? findings.cordoning : findings.counting).length > 0;
  const clear = record && !faulty && !episode.ending && !(repair && isInFlight(repair));
  return withEpisode(ledger, {
    streaks: findings.streaks,
    quarantinedAt: episode.quarantinedAt ?? (record && now),
    clashes: record?.clashes,
    clearSince: clear ? (episode.clearSince ?? now) : undefined,
    ...withAlertChecks(episode, findings),
    ...(faulty && { waived: undefined, recheck: episode.recheck && { after: episode.recheck.after } }),
    ...(episode.drain?.gpus.length === 0 && episode.drain.report?.blockers.length === 0 && { emptied: true }),
    ...(findings.cordoning.length === 0 && !isDrainedForHold(ledger) && { drain: undefined, drainForcedAt: undefined }),
  });
}
