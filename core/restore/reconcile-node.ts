/** Brings one ledger of a restored database in line with what its Node and its requests' objects show. */
import { closeEpisode } from '../commands.js';
import type { Restore } from '../controls.js';
import type { HealthEvent } from '../event.js';
import { nameFaults } from '../faults/describe.js';
import type { Counted } from '../faults/findings.js';
import { dismiss, fold } from '../faults/fold.js';
import { isReady, type Condition, type Node } from '../kubernetes.js';
import { emptyLedger, withEpisode, type Episode, type Fault, type Ledger } from '../ledger.js';
import { claimedTypes, looksOwn } from '../marks/own-conditions.js';
import { isMarked } from '../marks/record.js';
import { observe, trackMachine } from '../observe.js';
import type { NodeVerdict } from '../reasons/restores.js';
import { episodeRequests } from '../repair/episode-requests.js';
import type { OpenSituation, Snapshot } from '../situation.js';
import { nextStamp, stampAt } from '../stamp.js';
import { openSituation } from '../steps/next-step.js';
import { listSome } from '../text.js';
import { isDoubtful } from './doubt.js';
import { adoptRequest, endOvertaken, planOf, type FoundRequest } from './requests.js';

/** What the cluster has on one machine. */
export interface Traces {
  /** The faults that its marks quote. */
  events: HealthEvent[];
  /** Oldest first. */
  requests: FoundRequest[];
  /** Where our Jobs and namespaced requests go. */
  namespace: string;
}

export interface Reconciled {
  ledger: Ledger;
  /** Undefined if nothing that was lost can matter to the node. */
  verdict?: NodeVerdict;
}

type Present = Snapshot & { node: Node };

export function reconcileNode(snapshot: Snapshot, traces: Traces, restore: Restore): Reconciled {
  const { node } = snapshot;
  // Its workflow ends the episode, as for any Node that is deleted.
  if (!node) return { ledger: snapshot.ledger };
  const ledger = claimPublished(snapshot.ledger, node);
  const unknown = traces.requests.filter(({ name }) => !ledger.orders.some((request) => request.name === name));
  const wasOut = isMarked(node) && (ledger.episode?.markedAfreshAt ?? 0) <= restore.lostUntil;
  return (wasOut ? keepOut : leaveInService)({ ...snapshot, ledger, node }, { ...traces, requests: unknown }, restore);
}

/** A condition that was published after the copy would otherwise be nobody's, and never change again. */
function claimPublished(ledger: Ledger, node: Node): Ledger {
  const types = [...new Set([...claimedTypes(ledger, node), ...publishedOn(node).map(({ type }) => type)])].sort();
  return types.length > 0 ? { ...ledger, ownConditions: { machineUid: node.metadata.uid, types } } : ledger;
}

/** Whether the Node shows anything that Lazaret has written. */
export function hasTraces(node: Node): boolean {
  return isMarked(node) || publishedOn(node).length > 0;
}

function publishedOn({ status }: Node): Condition[] {
  return (status?.conditions ?? []).filter(looksOwn);
}

function leaveInService(snapshot: Present, { requests }: Traces, restore: Restore): Reconciled {
  const { ledger, node, now } = snapshot;
  const { episode, lastEpisode, hold } = ledger;
  const { counting } = observe({ ...snapshot, ledger: withEpisode(ledger, { ending: undefined }) }).findings;
  const doubtful = faultsOf(counting).filter((fault) => isDoubtful(fault, restore));
  const wasMarked = (episode?.quarantinedAt ?? Infinity) <= restore.lostUntil;
  const wasRepaired =
    doubtful.length > 0 && requests.some(({ record }) => (record?.episode ?? 0) > (lastEpisode?.number ?? 0));
  if (!wasMarked && !wasRepaired)
    return { ledger, verdict: doubtful[0] ? { code: 'doubted', faults: nameFaults(doubtful) } : forgotten(snapshot) };

  const outcome = episode && episode.machineUid !== node.metadata.uid ? 'node-gone' : 'released';
  const closed = endOvertaken(closeEpisode(dismissLost(ledger, faultsOf(counting), restore), outcome, now), now);
  const newHold = (hold?.at ?? 0) > restore.lostUntil ? hold : undefined;
  return {
    ledger: observe({ ...snapshot, ledger: { ...closed, hold: newHold } }).ledger,
    verdict: { code: 'released' },
  };
}

/** A fault that got no marks, as behind a tripped breaker, has left only its condition. That is too little to act on. */
function forgotten({ ledger, node }: Present): NodeVerdict | undefined {
  const checks = publishedOn(node)
    .filter(({ type, status }) => status === 'True' && !ledger.faults.some(({ event }) => event.checkName === type))
    .map(({ type }) => type);
  return checks.length > 0 ? { code: 'forgotten', faults: listSome(checks, 3) } : undefined;
}

function keepOut(snapshot: Present, traces: Traces, restore: Restore): Reconciled {
  const { policy, now } = snapshot;
  const faultsIn = (events: HealthEvent[]): string[] =>
    fold(emptyLedger(snapshot.ledger.node), events, policy.quarantine.serialEntityTypes).faults.map(({ id }) => id);
  const known = trackMachine(snapshot);
  // What the marks quote is abridged, so it only stands in for a fault that the ledger lacks.
  const missing = traces.events.filter((event) => !faultsIn([event]).every((id) => hasFault(known, id)));
  const opened = reopen({ ...snapshot, ledger: fold(known, missing, policy.quarantine.serialEntityTypes) });
  const { record, episode } = opened;

  const unlisted = faultsOf(opened.findings.counting).filter(({ id }) => record && !record.faults.includes(id));
  const ledger = traces.requests
    .filter((found) => found.record?.episode === episode.number)
    .reduce(
      (soFar, found) => adoptRequest({ ...opened, ledger: soFar }, found, traces.namespace),
      endOvertaken(dismissLost(opened.ledger, unlisted, restore), now),
    );
  if (episode.ending) return { ledger, verdict: { code: 'overridden' } };

  const current = { ...opened, ...observe({ ...snapshot, ledger }), node: opened.node };
  const unseenUntil = hiddenRepairEnds(current, traces.requests, restore);
  const mayLandUntil = unseenUntil !== undefined && unseenUntil > now ? unseenUntil : undefined;
  const last = episodeRequests(ledger).findLast(({ purpose }) => purpose === 'repair' || purpose === 'verify');
  // After an older one, the node has waited, and a person may have put it on hold.
  const isFollowed = !!last && last.createdAt + last.task.timeout > restore.lostUntil && unseenUntil === undefined;
  const orphaned = !knowsWhyMarked(current, faultsIn(traces.events)) || undefined;
  const faults = nameFaults(faultsOf(current.findings.counting)) || undefined;
  return {
    ledger: withEpisode(current.ledger, { restored: { isFollowed, mayLandUntil }, orphaned }),
    verdict: isFollowed
      ? { code: 'followed', action: last.action, name: last.name }
      : { code: 'kept', faults, mayLandUntil },
  };
}

/** The episode as the marks show it. What the copy says of its drain, its release or its end no longer holds. */
function reopen(snapshot: Present): OpenSituation {
  const { ledger, policy } = snapshot;
  const situation = observe({ ...snapshot, ledger: { ...ledger, episode: undefined, problem: undefined } });
  const [was, is] = [ledger.episode, situation.ledger.episode];
  const lasting: Partial<Episode> | undefined =
    was && was.number === is?.number && was.machineUid === is.machineUid
      ? { openedAt: was.openedAt, rounds: was.rounds, gpusBefore: was.gpusBefore, quarantinedAt: was.quarantinedAt }
      : undefined;
  const noticeGiven = policy.drain.notice ? true : was?.noticeGiven;
  const opened = openSituation({ ...situation, ledger: withEpisode(situation.ledger, { ...lasting, noticeGiven }) });
  if (!opened) throw new Error(`${ledger.node} has marks and no episode`);
  return opened;
}

/** If a repair could have been requested that has no object to read, when that would have timed out. */
function hiddenRepairEnds(current: OpenSituation, found: FoundRequest[], { lostUntil }: Restore): number | undefined {
  const { node, ledger, policy } = current;
  const actions = Object.values(policy.remediation.actions);
  const longest = Math.max(0, ...actions.map(({ timeout }) => timeout));
  const isUnread = found.some(
    ({ record, createdAt }) => !(record && planOf(record, policy)) && createdAt + longest > lostUntil,
  );
  const isUnexplained =
    (!isReady(node) || !!node.metadata.deletionTimestamp) && episodeRequests(ledger, 'repair').length === 0;
  const suspects = actions.filter(
    ({ provider }) =>
      isUnread ||
      isUnexplained ||
      provider === 'webhook' ||
      (provider === 'karpenter' && node.metadata.deletionTimestamp),
  );
  return suspects.length > 0 ? lostUntil + Math.max(...suspects.map(({ timeout }) => timeout)) : undefined;
}

/** If not, only `lazaret release` ends the episode. Marks that list no fault may be those of a hold. */
function knowsWhyMarked({ ledger, record, findings }: OpenSituation, quoted: string[]): boolean {
  const requests = episodeRequests(ledger);
  const isAccountedFor = (id: string): boolean =>
    findings.counting.some(({ fault }) => fault.id === id) ||
    requests.some(({ faultIds }) => faultIds.includes(id)) ||
    (quoted.includes(id) && !hasFault(ledger, id));
  return record?.faults.length ? record.faults.every(isAccountedFor) : requests.length > 0 || !!ledger.hold;
}

/** What has been reported since the restore stands. */
function dismissLost(ledger: Ledger, faults: Fault[], { lostUntil }: Restore): Ledger {
  return dismiss(ledger, faults, nextStamp(stampAt(lostUntil)));
}

function hasFault({ faults }: Ledger, id: string): boolean {
  return faults.some((fault) => fault.id === id);
}

function faultsOf(counted: Counted[]): Fault[] {
  return counted.map(({ fault }) => fault);
}
