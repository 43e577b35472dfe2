/** An open episode's notes. A repeat of a known fault changes none. */
import { entityValues } from '../event.js';
import type { Node, StringMap } from '../kubernetes.js';
import { firstSeen, withEpisode, type Episode, type Fault, type Ledger } from '../ledger.js';
import { filterMap, recordOn, withoutMarks } from '../marks/record.js';
import type { Phase } from '../phases.js';
import { episodeRequests, lastRepair } from '../repair/episode-requests.js';
import { isAttempt, type ProviderRequest } from '../repair/request.js';
import { matchesGlob } from '../selector.js';
import type { Situation } from '../situation.js';
import { millisecondsOf } from '../stamp.js';
import { clip, printable } from '../text.js';
import { machineOf, realNumber } from './hardware.js';
import type { Act, EpisodeNotes, RecordedFault, Span } from './record.js';
import type { RecordSettings } from './settings.js';

const MOST = { faults: 32, entities: 8, labels: 64, spans: 50, pods: 100, acts: 50 };

/** A GPU node has over a hundred of these, and nobody groups by them. They are kept only by their full name. */
const BULK_LABELS =
  /^((beta\.)?kubernetes\.io\/|feature\.node\.kubernetes\.io\/|lazaret\.dev\/|nvidia\.com\/(?!gpu\.(product|clique)$|cuda\.driver-version\.full$))/;

/** The last part of `observe`. `before` is the ledger as it was read. */
export function takeNotes(situation: Situation, before: Ledger): Situation {
  const { ledger, policy, now } = situation;
  const { episode } = ledger;
  if (!episode) return situation;
  const node = situation.node?.metadata.uid === episode.machineUid ? situation.node : undefined;
  const known = before.episode ? notesOf(before, before.episode) : blankNotes(episode);
  const isOut = !episode.ending && !!node && recordOn(node)?.cordon !== undefined;
  // Marks that were only taints cannot be told from the ledger alone.
  const spans = episode.notes || isOut || episode.ending ? known.outOfService : [];
  const { drain, marking } = before.episode ?? {};
  const notes: EpisodeNotes = {
    ...known,
    ...(node && !episode.notes && describeNode(node, policy.records)),
    faults: withCounting(known, situation),
    // After an outage the cordon is seen late, but it cannot have landed after its lease.
    outOfService: isOut ? opened(spans, Math.min(now, marking?.leaseUntil ?? now)) : ended(spans, now),
    drainTook: known.drainTook ?? (drain?.report?.blockers.length === 0 ? now - drain.startedAt : undefined),
    ticket: ledger.hold?.ticket ?? known.ticket,
    ...(ledger.planned?.episode === episode.number && { isPlanned: true }),
  };
  return { ...situation, ledger: withEpisode(ledger, { notes }) };
}

/** An episode that version 1 opened has none, and gets what its ledger still tells. */
export function notesOf(ledger: Ledger, episode: Episode): EpisodeNotes {
  if (episode.notes) return episode.notes;
  const { quarantinedAt } = episode;
  const standing = ledger.faults.filter(({ event }) => event.isFatal).map(recorded);
  const repaired = episodeRequests(ledger).filter(isAttempt).flatMap(faultBehind);
  const faults = [...new Map([...repaired, ...standing].map((fault) => [fault.id, fault])).values()];
  return {
    ...blankNotes(episode),
    faults: faults.slice(0, MOST.faults),
    outOfService: quarantinedAt === undefined ? [] : [{ from: quarantinedAt }],
    ticket: ledger.hold?.ticket,
  };
}

/** To be called before the ledger's status is replaced by one with `phase`. */
export function notePhase(ledger: Ledger, phase: Phase | undefined, now: number): Ledger {
  const notes = ledger.episode?.notes;
  if (!notes || !phase) return ledger;
  const repairedAt = lastRepair(ledger)?.finishedAt ?? 0;
  const isLeft = ({ clearedAt, leftToPersonAt = -1 }: RecordedFault): boolean =>
    (phase === 'needs-attention' || !!ledger.hold) && clearedAt === undefined && leftToPersonAt < repairedAt;
  const faults = notes.faults.map((fault) =>
    isLeft(fault) ? { ...fault, leftToPersonAt: Math.max(now, repairedAt) } : fault,
  );
  const phases = phase === ledger.status?.phase ? notes.phases : phasesUntil(notes, ledger, now);
  return withEpisode(ledger, { notes: { ...notes, faults, phases } });
}

/** With the phase that the ledger's status shows. */
export function phasesUntil({ phases }: EpisodeNotes, { status }: Ledger, now: number): EpisodeNotes['phases'] {
  if (!status) return phases;
  return { ...phases, [status.phase]: (phases[status.phase] ?? 0) + Math.max(0, now - status.since) };
}

export function notePodsRemoved(ledger: Ledger, names: string[]): Ledger {
  const notes = ledger.episode?.notes;
  if (!notes || names.length === 0) return ledger;
  const pods = [...notes.pods, ...names].slice(0, MOST.pods);
  return withEpisode(ledger, { notes: { ...notes, pods, podsRemoved: notes.podsRemoved + names.length } });
}

/** A command can come before the episode that it calls for. Any other is forgotten if no episode is open. */
export function noteAct(ledger: Ledger, { at, by, what }: Act): Ledger {
  const isCalledFor = ledger.hold ?? ledger.planned;
  const acts = [...(ledger.acts ?? []), { at, by: clip(by, 256), what: clip(what, 400) }].slice(-MOST.acts);
  return { ...ledger, acts: ledger.episode || isCalledFor ? acts : undefined };
}

export function ended(spans: Span[], now: number): Span[] {
  return spans.map(({ from, until }) => ({ from, until: until ?? Math.max(from, now) }));
}

function opened(spans: Span[], from: number): Span[] {
  const last = spans.at(-1);
  if (last && (last.until === undefined || spans.length >= MOST.spans))
    return [...spans.slice(0, -1), { from: last.from }];
  return [...spans, { from: Math.max(from, last?.until ?? 0) }];
}

function blankNotes({ machineUid: uid }: Episode): EpisodeNotes {
  return { machine: { uid }, labels: {}, faults: [], outOfService: [], phases: {}, podsRemoved: 0, pods: [] };
}

function describeNode(node: Node, settings: RecordSettings): Pick<EpisodeNotes, 'machine' | 'labels'> {
  return { machine: machineOf(node, settings.serialKey), labels: chosenLabels(withoutMarks(node), settings.labels) };
}

function chosenLabels({ metadata }: Node, globs: string[]): StringMap {
  const named = filterMap(metadata.labels, (key) => globs.includes(key));
  const matched = filterMap(
    metadata.labels,
    (key) => !BULK_LABELS.test(key) && globs.some((glob) => matchesGlob(glob, key)),
  );
  return Object.fromEntries(Object.entries({ ...named, ...matched }).slice(0, MOST.labels));
}

function withCounting(
  { faults: known, isPlanned }: EpisodeNotes,
  { ledger, findings, now }: Situation,
): RecordedFault[] {
  const counting = findings.counting.map(({ fault }) => fault);
  const counts = new Set(counting.map(({ id }) => id));
  const cordons = new Set(findings.cordoning.map(({ fault }) => fault.id));
  const attempts = episodeRequests(ledger).filter(isAttempt);
  const mayBeRepairsDoing = ({ id, leftToPersonAt }: RecordedFault): boolean =>
    !!isPlanned && attempts.length > 0 && !leftToPersonAt && !attempts.some(({ faultIds }) => faultIds.includes(id));
  const added = counting
    .filter(({ id }) => !known.some((fault) => fault.id === id))
    .slice(0, MOST.faults - known.length)
    .map((fault): RecordedFault => ({ ...recorded(fault), isIncidental: true }));
  return [...known, ...added].map((fault) => ({
    ...fault,
    clearedAt: counts.has(fault.id) ? undefined : (fault.clearedAt ?? now),
    isIncidental: cordons.has(fault.id) && !mayBeRepairsDoing(fault) ? undefined : fault.isIncidental,
  }));
}

function recorded(fault: Fault): RecordedFault {
  const { agent, checkName, errorCode, message, entitiesImpacted, metadata } = fault.event;
  return {
    id: fault.id,
    agent: short(agent),
    check: short(checkName),
    code: errorCode[0] && short(errorCode[0]),
    message: clip(printable(message), 1000),
    entities: entitiesImpacted
      .slice(0, MOST.entities)
      .map(({ entityType, entityValue }) => ({ entityType: short(entityType), entityValue: short(entityValue) })),
    gpu: realNumber(entityValues(fault.event, 'GPU_UUID')[0]),
    serial: realNumber(metadata.serial),
    chassisSerial: realNumber(metadata.chassis_serial),
    at: millisecondsOf(firstSeen(fault)),
  };
}

/** A request quotes the fault that it is for. */
function faultBehind({ faultIds: [id], values, createdAt }: ProviderRequest): RecordedFault[] {
  const { agent, checkName: check, message, errorCodes, gpuUuids } = values;
  return id ? [{ id, agent, check, code: errorCodes[0], message, entities: [], gpu: gpuUuids[0], at: createdAt }] : [];
}

function short(text: string): string {
  return clip(printable(text), 128);
}
