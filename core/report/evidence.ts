/** What a vendor asks for before it takes a machine or a GPU back. It names no person and no workload. Times are RFC 3339. */
import type { StringMap } from '../kubernetes.js';
import { filterMap } from '../marks/record.js';
import type { RequestState } from '../repair/request.js';
import { hasOutlasted } from './cures.js';
import type { EventTally } from './event-tally.js';
import { groupBy } from './groups.js';
import { machineKey } from './hardware.js';
import { hoursOut, rounded, sum } from './periods.js';
import { faultName, type EpisodeKind, type EpisodeRecord, type Machine, type RecordedFault } from './record.js';
import { isReported } from './recording.js';
import type { Period } from './report.js';

export interface Evidence {
  node: string;
  since: string;
  until: string;
  /** More than one if the name has had several, or a faulty GPU has been in another. */
  machines: (Omit<Machine, 'uid'> & {
    nodes: string[];
    labels: StringMap;
    firstEpisode: string;
    lastEpisode: string;
  })[];
  /** Those that have had a fault. */
  gpus: { uuid?: string; serial?: string; pci?: string; chassisSerial?: string }[];
  totals: { episodes: number; repairs: number; hoursOutOfService: number };
  /** From the journal, warnings included. `reportsSince` is set if that does not reach back to `since`. */
  reports: ReportedFault[];
  reportsSince?: string;
  reportsLeftOut: number;
  episodes: EpisodeEvidence[];
}

export interface ReportedFault {
  fault: string;
  gpu?: string;
  pci?: string;
  isFatal: boolean;
  count: number;
  first: string;
  last: string;
  messages: { at: string; text: string }[];
}

export interface EpisodeEvidence {
  node: string;
  /** Its place in `machines`, from 1. */
  machine: number;
  kind: EpisodeKind;
  ticket?: string;
  openedAt: string;
  endedAt?: string;
  faults: { fault: string; at: string; gpu?: string; serial?: string; message: string; cameBackAt?: string }[];
  /** `faultStayed` if a fault that it was for needed another repair, or a person. */
  repairs: { action: string; at: string; result: RequestState; why?: string; faultStayed: boolean }[];
  verifications: { at: string; result: RequestState; why?: string }[];
}

export interface EvidenceSources extends Period {
  node: string;
  /** Oldest first. */
  records: EpisodeRecord[];
  tally: EventTally;
  /** When the journal's oldest entry arrived. */
  journalSince?: number;
}

const HARDWARE_LABELS = /^(nvidia\.com\/|node\.kubernetes\.io\/instance-type$)/;

export function evidenceFrom(sources: EvidenceSources): Evidence {
  const { node, since, until, tally, journalSince = until } = sources;
  const records = sources.records.filter(({ faults }) => faults.some(isReported));
  const byMachine = groupBy(records, ({ machine }) => machineKey(machine));
  const machines = [...byMachine.keys()];
  const faults = records.flatMap((record) => record.faults).map((fault) => ({ ...fault, pci: pciOf(fault) }));
  return {
    node,
    since: iso(since),
    until: iso(until),
    machines: [...byMachine.values()].flatMap(describeMachine),
    gpus: gpusIn([...faults, ...tally.list()]),
    totals: {
      episodes: records.length,
      repairs: sum(records, ({ attempts }) => attempts.length),
      hoursOutOfService: rounded(sum(records, (record) => hoursOut(record, sources))),
    },
    reports: tally.list().map(({ fault, gpu, pci, isFatal, count, firstAt, lastAt, messages }) => ({
      ...{ fault, gpu, pci, isFatal, count, first: iso(firstAt), last: iso(lastAt) },
      messages: messages.map(({ at, text }) => ({ at: iso(at), text })),
    })),
    ...(journalSince > since && { reportsSince: iso(journalSince) }),
    reportsLeftOut: tally.leftOut,
    episodes: records.map((record, index) =>
      describeEpisode(record, records.slice(index + 1), machines.indexOf(machineKey(record.machine)) + 1),
    ),
  };
}

function describeMachine(records: EpisodeRecord[]): Evidence['machines'] {
  const [first, last] = [records[0], records.at(-1)];
  if (!first || !last) return [];
  const { uid, ...numbers } = last.machine;
  const nodes = [...new Set(records.map(({ node }) => node))];
  const labels = filterMap(last.labels, (key) => HARDWARE_LABELS.test(key));
  return [{ ...numbers, nodes, labels, firstEpisode: iso(first.openedAt), lastEpisode: iso(last.openedAt) }];
}

function gpusIn(faults: { gpu?: string; serial?: string; pci?: string; chassisSerial?: string }[]): Evidence['gpus'] {
  const named = faults.filter(({ gpu, serial }) => gpu ?? serial);
  return [...groupBy(named, ({ gpu, serial }) => gpu ?? serial ?? '').values()].map((ofGpu) => {
    const known = (field: keyof (typeof named)[number]): string | undefined =>
      ofGpu.findLast((one) => one[field])?.[field];
    return { uuid: known('gpu'), serial: known('serial'), pci: known('pci'), chassisSerial: known('chassisSerial') };
  });
}

function describeEpisode(record: EpisodeRecord, later: EpisodeRecord[], machine: number): EpisodeEvidence {
  const { node, kind, ticket, openedAt, endedAt, faults, attempts, verifications } = record;
  return {
    ...{ node, machine, kind, ticket, openedAt: iso(openedAt) },
    endedAt: endedAt === undefined ? undefined : iso(endedAt),
    faults: faults.filter(isReported).map((fault) => {
      const { at, gpu, serial, message } = fault;
      const back = returnOf(fault, record, later);
      return { fault: faultName(fault), at: iso(at), gpu, serial, message, cameBackAt: back && iso(back.at) };
    }),
    repairs: attempts.map((attempt, index) => {
      const { action, startedAt, result, why } = attempt;
      const served = faults.filter(({ id }) => attempt.faults.includes(id));
      const wasTriedAgain = attempts.slice(index + 1).some((next) => served.some(({ id }) => next.faults.includes(id)));
      return { action, at: iso(startedAt), result, why, faultStayed: wasTriedAgain || hasOutlasted(served, attempt) };
    }),
    verifications: verifications.map(({ startedAt, result, why }) => ({ at: iso(startedAt), result, why })),
  };
}

function returnOf(fault: RecordedFault, { machine }: EpisodeRecord, later: EpisodeRecord[]): RecordedFault | undefined {
  return later
    .flatMap((record) =>
      record.faults.filter(({ gpu }) =>
        gpu && fault.gpu ? gpu === fault.gpu : machineKey(record.machine) === machineKey(machine),
      ),
    )
    .find((other) => faultName(other) === faultName(fault));
}

function pciOf({ entities }: RecordedFault): string | undefined {
  return entities.find(({ entityType }) => entityType.toUpperCase() === 'PCI')?.entityValue;
}

function iso(time: number): string {
  return new Date(time).toISOString();
}
