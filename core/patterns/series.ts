/** What a ledger remembers for patterns. Adding to it is a union, so neither order nor repeats change it. */
import type { Entity } from '../event.js';
import { canonical, compareText } from '../text.js';

/** The events of one kind that are about one thing. Times are epoch milliseconds, by the events' stamps. */
export interface Series extends Subject {
  /** A digest of what is collected. Replicas with different rules thus leave each other's series alone. */
  source: string;
  /** Oldest first. */
  runs: Run[];
  /** The end of the newest run that had no room. */
  lostUntil?: number;
  /** For how long a run can matter after its end. */
  span: number;
  latest?: Sample;
}

export interface Subject {
  entities: Entity[];
  code?: string;
}

/** Events with one value, none of them further from the next than the series allows. */
export interface Run {
  from: number;
  to: number;
  value?: string;
  /** Set while the run is a single event. */
  id?: string;
  /** How many lines that event sums up, if more than one. */
  lines?: number;
}

export interface Sample {
  at: number;
  agent: string;
  checkName: string;
  message: string;
}

/** An event may be this much older than the newest, and still meets all that it belongs with. */
export const MAX_LATENESS_MS = 48 * 3_600_000;
const MAX_SERIES_PER_SOURCE = 64;
/** In runs, of about 100 bytes each. */
export const MAX_WEIGHT = 3000;
const SERIES_WEIGHT = 6;

export function keyOf(source: string, { entities, code = '' }: Subject): string {
  return entities.reduce((key, { entityType, entityValue }) => `${key}\0${entityType}\0${entityValue}`, source + code);
}

/** Joins the runs of each value that are at most `gap` apart. With no gap, every event stays a run of its own. */
export function joinRuns(runs: Run[], gap: number | undefined): Run[] {
  const joined: Run[] = [];
  const open = new Map<string | undefined, Run>();
  for (const run of runs.toSorted(oldestFirst)) {
    const last = open.get(run.value);
    if (last?.id !== undefined && last.id === run.id) continue;
    if (last && gap !== undefined && run.from - last.to <= gap) {
      last.to = Math.max(last.to, run.to);
      last.id = last.lines = undefined;
    } else {
      const copy = { ...run };
      open.set(run.value, copy);
      joined.push(copy);
    }
  }
  return joined;
}

function oldestFirst(a: Run, b: Run): number {
  return a.from - b.from || compareText(a.value ?? '', b.value ?? '') || compareText(a.id ?? '', b.id ?? '');
}

/** Keeps the runs that ended last. */
export function withinRoom(series: Series, room: number): Series {
  if (series.runs.length <= room) return series;
  const byEnd = series.runs.toSorted((a, b) => a.to - b.to);
  const lostUntil = Math.max(series.lostUntil ?? 0, byEnd.at(-room - 1)?.to ?? 0);
  return { ...series, runs: byEnd.slice(-room).sort(oldestFirst), lostUntil };
}

export function laterSample(a: Sample | undefined, b: Sample): Sample {
  return a && (a.at - b.at || compareText(canonical(a), canonical(b))) >= 0 ? a : b;
}

export function endOf(runs: Run[]): number {
  return runs.reduce((end, { to }) => Math.max(end, to), 0);
}

export function newestIn(all: Series[]): number {
  return all.reduce((newest, { runs }) => Math.max(newest, endOf(runs)), 0);
}

export function weightOf(all: Series[]): number {
  return all.reduce((sum, { runs }) => sum + SERIES_WEIGHT + runs.length, 0);
}

/** Drops what is too old to matter. If that is not enough, the source that takes most room loses its stalest series. */
export function forgetSurplus(all: Series[]): Series[] {
  const horizon = newestIn(all) - MAX_LATENESS_MS;
  const current = all
    .flatMap((series) => since(series, horizon - series.span))
    .map((series) => ({ series, key: keyOf(series.source, series), end: endOf(series.runs) }))
    .sort((a, b) => b.end - a.end || compareText(a.key, b.key));
  const bySource = new Map<string, number[]>();
  // How much its source has taken up to and with this series.
  const ranked = current.flatMap((entry) => {
    const taken = bySource.get(entry.series.source) ?? [];
    const rank = (taken.at(-1) ?? 0) + weightOf([entry.series]);
    bySource.set(entry.series.source, taken);
    return taken.push(rank) > MAX_SERIES_PER_SOURCE ? [] : [{ ...entry, rank }];
  });
  let weight = 0;
  return ranked
    .sort((a, b) => a.rank - b.rank)
    .filter(({ series }) => (weight += weightOf([series])) <= MAX_WEIGHT)
    .sort((a, b) => compareText(a.key, b.key))
    .map(({ series }) => series);
}

function since(series: Series, time: number): Series[] {
  const runs = series.runs.filter(({ to }) => to >= time);
  return runs.length === 0 ? [] : [runs.length === series.runs.length ? series : { ...series, runs }];
}
