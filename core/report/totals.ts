import type { Digest } from './digest.js';
import { machineKey } from './hardware.js';
import { capacityHours, DAY_MS, HOUR_MS, hoursOut, isWithin, rounded, sum } from './periods.js';
import type { FleetSize } from './record.js';
import { isReported } from './recording.js';
import type { Losses, Period, Spread, Totals } from './report.js';

const ALWAYS = { since: -Infinity, until: Infinity };

export function isFailure({ kind, faults }: Digest): boolean {
  return (kind === 'repair' || kind === 'self-clear') && faults.some(isReported);
}

export function lossesOf(records: Digest[], period: Period): Losses {
  const begun = records.filter(({ openedAt }) => isWithin(openedAt, period));
  return {
    episodes: begun.length,
    failures: begun.filter(isFailure).length,
    repairs: sum(records, ({ attempts }) => attempts.filter(({ startedAt }) => isWithin(startedAt, period)).length),
    nodeHoursLost: rounded(sum(records, (record) => hoursOut(record, period))),
    gpuHoursLost: rounded(sum(records, (record) => record.gpus * hoursOut(record, period))),
  };
}

/** `records` are oldest first, and reach back a day before the period. */
export function totalsOf(records: Digest[], sizes: FleetSize[], period: Period): Totals {
  const begun = records.filter(({ openedAt }) => isWithin(openedAt, period));
  const ended = records.filter(({ endedAt, outOfService }) => isWithin(endedAt, period) && outOfService.length > 0);
  const openAt = (time: number): number =>
    records.filter(({ openedAt, endedAt = Infinity }) => openedAt < time && endedAt >= time).length;
  const kinds = { repair: 0, 'self-clear': 0, 'false-alarm': 0, planned: 0 };
  for (const { kind } of begun) kinds[kind]++;
  return {
    ...lossesOf(records, period),
    ...availabilityOf(records, sizes, period),
    kinds,
    carriedOver: openAt(period.since),
    open: openAt(period.until),
    plannedNodeHours: rounded(sum(records, (record) => (record.kind === 'planned' ? hoursOut(record, period) : 0))),
    podsRemoved: sum(begun, ({ podsRemoved }) => podsRemoved),
    returnsToService: ended.filter(isReturn).length,
    quickRelapses: quickRelapses(records).filter(({ openedAt }) => isWithin(openedAt, period)).length,
    timeToCordon: spreadOf(begun.flatMap(timeToCordon)),
    timeToDrain: spreadOf(begun.flatMap(({ drainTook }) => drainTook ?? [])),
    timeToRepair: spreadOf(ended.filter(isFailure).map((record) => hoursOut(record, ALWAYS) * HOUR_MS)),
  };
}

/** Time before the fleet was first counted is not time in service: nothing is known of it. */
function availabilityOf(
  records: Digest[],
  sizes: FleetSize[],
  { since, until }: Period,
): Pick<Totals, 'nodes' | 'availability' | 'gpuAvailability' | 'nodeHoursBetweenFailures'> {
  const counted = { since: Math.max(since, sizes[0]?.at ?? until), until };
  const { nodeHoursLost, gpuHoursLost, failures } = lossesOf(records, counted);
  const [nodeHours, gpuHours] = [capacityHours(sizes, 'nodes', counted), capacityHours(sizes, 'gpus', counted)];
  const ratio = (part: number, whole: number): number | null =>
    nodeHours > 0 && whole > 0 ? rounded(Math.max(0, part) / whole) : null;
  return {
    nodes: ratio(nodeHours, (until - counted.since) / HOUR_MS),
    availability: ratio(nodeHours - nodeHoursLost, nodeHours),
    gpuAvailability: ratio(gpuHours - gpuHoursLost, gpuHours),
    nodeHoursBetweenFailures: ratio(nodeHours - nodeHoursLost, failures),
  };
}

function isReturn({ outcome, outOfService }: Digest): boolean {
  return outOfService.length > 0 && outcome !== 'node-gone';
}

function quickRelapses(records: Digest[]): Digest[] {
  const returnedAt = new Map<string, number>();
  return records.filter((record) => {
    const machine = machineKey(record.machine);
    const isQuick = isFailure(record) && record.openedAt < (returnedAt.get(machine) ?? -Infinity) + DAY_MS;
    if (isReturn(record) && record.endedAt !== undefined) returnedAt.set(machine, record.endedAt);
    return isQuick;
  });
}

/** A node that was out already, as for planned work, had nothing to wait for. */
function timeToCordon({ faults, outOfService: [first] }: Digest): number[] {
  const [fault] = faults;
  if (!first || !fault || !isReported(fault)) return [];
  const took = first.from - Math.min(...faults.map(({ at }) => at));
  return took >= 0 ? [took] : [];
}

function spreadOf(milliseconds: number[]): Spread {
  const sorted = milliseconds.toSorted((a, b) => a - b);
  const count = sorted.length;
  const seconds = (value = 0): number => Math.round(value) / 1000;
  const upTo = (share: number): number => seconds(sorted[Math.ceil(share * count) - 1]);
  if (count === 0) return null;
  return { count, medianSeconds: upTo(0.5), p90Seconds: upTo(0.9), meanSeconds: seconds(sum(sorted, Number) / count) };
}
