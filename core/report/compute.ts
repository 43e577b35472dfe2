import { compareText } from '../text.js';
import { curesIn } from './cures.js';
import type { Digest } from './digest.js';
import { groupBy } from './groups.js';
import { HOUR_MS, meanOpen } from './periods.js';
import { faultName, type FleetSize } from './record.js';
import { isReported } from './recording.js';
import { NO_LABEL, type Period, type Report, type ReportTerms, type Row, type WorstNode } from './report.js';
import { isFailure, lossesOf, totalsOf } from './totals.js';

const WORST_NODES = 10;
const PLOT_POINTS = 336;

/** `all` are oldest first, and are those that lasted until a day before the period, or later. */
export function reportOn(all: Digest[], sizes: FleetSize[], terms: ReportTerms): Report {
  const { since, until, by, curedAfter } = terms;
  const records = all.filter(({ openedAt, endedAt = Infinity }) => openedAt < until && endedAt >= since);
  const plot = (isPlanned: boolean): number[] =>
    meanOpen(
      records.flatMap(({ kind, outOfService }) => ((kind === 'planned') === isPlanned ? outOfService : [])),
      terms,
      PLOT_POINTS,
    );
  const countedSince = sizes[0]?.at ?? since;
  return {
    since: new Date(since).toISOString(),
    until: new Date(until).toISOString(),
    ...(countedSince > since && { countedSince: new Date(countedSince).toISOString() }),
    by,
    curedAfterHours: curedAfter / HOUR_MS,
    totals: totalsOf(all, sizes, terms),
    rows: rowsOf(by === 'action' ? records.flatMap(splitByAction) : records, (record) => nameOf(record, by), terms),
    worstNodes: worstNodes(records, terms),
    cures: curesIn(all, terms),
    outOfService: { unplanned: plot(false), planned: plot(true) },
  };
}

function rowsOf(records: Digest[], name: (record: Digest) => string, period: Period): Row[] {
  return [...groupBy(records, name)]
    .map(([name, group]) => ({ name, ...lossesOf(group, period) }))
    .sort((a, b) => b.nodeHoursLost - a.nodeHoursLost || b.episodes - a.episodes || compareText(a.name, b.name));
}

/** An episode goes into one row, so that the rows add up to the totals. */
function nameOf(record: Digest, by: string): string {
  if (by === 'node') return record.node;
  if (by === 'action') return record.attempts[0]?.action ?? '(no repair)';
  if (by === 'fault') return firstFault(record);
  return Object.hasOwn(record.labels, by) ? (record.labels[by] ?? '') : NO_LABEL;
}

function firstFault({ faults, kind }: Digest): string {
  const [first] = faults.filter(isReported).sort((a, b) => a.at - b.at);
  return first ? faultName(first) : kind === 'planned' ? '(planned)' : '(none counted)';
}

/** Each attempt counts under its own action. The episode and its hours go with the last. */
function splitByAction(record: Digest): Digest[] {
  const nothing = { openedAt: -Infinity, outOfService: [] };
  const earlier = record.attempts.slice(0, -1).map((attempt) => ({ ...record, ...nothing, attempts: [attempt] }));
  return [...earlier, { ...record, attempts: record.attempts.slice(-1) }];
}

function worstNodes(records: Digest[], period: Period): WorstNode[] {
  const failures = records.filter(isFailure);
  return rowsOf(failures, ({ node }) => node, period)
    .sort((a, b) => b.failures - a.failures)
    .slice(0, WORST_NODES)
    .map((row) => {
      const own = failures.filter(({ node }) => node === row.name);
      const [[fault = ''] = []] = [...groupBy(own, firstFault)].sort(([, a], [, b]) => b.length - a.length);
      return { ...row, fault };
    });
}
