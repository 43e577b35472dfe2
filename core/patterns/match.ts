/** Whether, and since when, the evidence about one subject matches a pattern. */
import { mayRepeat } from './collectors.js';
import { AFTERMATH_MS, quietPeriodOf, restsOnAbsence, type Pattern } from './pattern.js';
import { joinValues, SEVERAL } from './report.js';
import type { Run, Series } from './series.js';

/** All that a pattern's verdict on one subject depends on. */
export interface Evidence {
  pattern: Pattern;
  own: Series;
  against?: Series;
  /** When the device was reported healthy, or a repair took effect. */
  recoveries: number[];
  /** When this machine was repaired for a fault. */
  repairs: number[];
  /** What is older has been dealt with, or is about another machine. */
  countsFrom: number;
  /** Before this, what speaks against a match may have been forgotten. */
  wholeFrom: number;
}

export interface Match {
  /** The oldest evidence that it rests on. */
  from: number;
  /** When the pattern was complete. */
  at: number;
  /** The latest evidence. */
  until: number;
}

/** The match that no quiet period has ended. `known` is one that stands, and that this evidence no longer shows. */
export function standingMatch(evidence: Evidence, known?: Match): Match | undefined {
  const quiet = quietPeriodOf(evidence.pattern);
  let runs = countingRuns(evidence);
  for (let earlier = known; ;) {
    const found = firstMatch(evidence, runs);
    const match = earlier && earlier.at <= (found?.at ?? Infinity) ? earlier : found;
    if (!match) return undefined;
    let { until } = match;
    for (const { from, to } of runs) if (from - until <= quiet) until = Math.max(until, to);
    runs = runs.filter(({ from }) => from > until);
    if (earlier && earlier.at <= until) earlier = undefined;
    if (runs.length === 0 && !earlier) return { ...match, until };
  }
}

export function countingRuns({ own, pattern, countsFrom }: Pick<Evidence, 'own' | 'pattern' | 'countsFrom'>): Run[] {
  const runs = own.runs.filter(({ to }) => to >= countsFrom);
  if (runs.every(({ from }) => from >= countsFrom)) return runs;
  // A burst goes on across that time. Of a value, only its last event is known to lie after it.
  const startOf = ({ to }: Run): number => (pattern.measure.kind === 'distinct' ? to : countsFrom);
  return runs
    .map((run) => (run.from < countsFrom ? { ...run, from: startOf(run) } : run))
    .sort((a, b) => a.from - b.from);
}

/** A measure can only rise where a run begins. */
function firstMatch(evidence: Evidence, runs: Run[]): Match | undefined {
  const { pattern, wholeFrom, countsFrom } = evidence;
  const { kind, count } = pattern.measure;
  const needsMore = kind === 'bursts' ? runs.length < count : kind === 'repairs' && evidence.repairs.length < count;
  for (const run of needsMore ? [] : runs) {
    const at = run.from;
    if (restsOnAbsence(pattern) && (at < wholeFrom || isDisproved(evidence, run))) continue;
    const { reached, from } = measureAt(evidence, runs, at);
    if (reached >= count) return { from: Math.max(from, countsFrom), at, until: run.to };
  }
  return undefined;
}

/** How far the pattern has come in the window that ends then, and when the first of that was. */
export function measureAt(evidence: Evidence, runs: Run[], at: number): { reached: number; from: number } {
  const { measure, within } = evidence.pattern;
  const start = at - within;
  const recent = runs.filter(({ from, to }) => from <= at && to >= start);
  const from = recent.reduce((first, run) => Math.min(first, Math.max(run.from, start)), at);
  switch (measure.kind) {
    case 'count':
      return { reached: mostByOneMonitor(recent), from };
    case 'bursts':
      return { reached: recent.filter((run, index) => !sticksTo(recent[index - 1], run, evidence)).length, from };
    case 'distinct': {
      const values = new Set(recent.map(({ value }) => value));
      return { reached: values.delete(SEVERAL) ? Math.max(2, values.size) : values.size, from };
    }
    case 'alone':
      return { reached: Math.min(1, recent.length), from: at };
    case 'repairs': {
      const repairs = evidence.repairs.filter((time) => time >= Math.max(start, evidence.countsFrom) && time < at);
      return { reached: repairs.length, from: Math.min(at, ...repairs) };
    }
  }
}

function mostByOneMonitor(runs: Run[]): number {
  const sums = new Map<string | undefined, number>();
  for (const { value, lines = 1 } of runs) sums.set(value, (sums.get(value) ?? 0) + lines);
  return Math.max(0, ...sums.values());
}

/** Some errors keep being logged until the device is reset. They are news only after that. */
function sticksTo(before: Run | undefined, run: Run, { pattern: { measure }, own, recoveries }: Evidence): boolean {
  const sticky = measure.kind === 'bursts' ? measure.sticky : undefined;
  if (!before || !sticky?.codes.includes(own.code ?? '') || run.from - before.to > sticky.gap) return false;
  return !recoveries.some((time) => time >= before.to && time <= run.from);
}

/** Whether the error was not alone, or not confined to its place. */
export function isDisproved({ pattern, own, against, recoveries }: Evidence, { from: at, id }: Run): boolean {
  const isAlone = pattern.measure.kind === 'alone';
  if (isAlone && !mayRepeat(pattern) && id === undefined) return true;
  const ours = isAlone ? own.code : joinValues(own.entities.slice(-pattern.confinedTo.length));
  const matters = (to: number): boolean =>
    to >= at - pattern.within && !(isAlone && recoveries.some((time) => time > to && time <= at));
  const isOther = ({ value }: Run): boolean => value === undefined || (ours !== undefined && value !== ours);
  if (against?.lostUntil !== undefined && matters(against.lostUntil)) return true;
  return !!against?.runs.some((run) => run.from <= at + AFTERMATH_MS && isOther(run) && matters(run.to));
}
