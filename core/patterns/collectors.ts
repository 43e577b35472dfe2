/** Which series each pattern needs, and what an event adds to them. */
import { oncePerObject } from '../once-per-object.js';
import { canonical, clip, digest } from '../text.js';
import { AFTERMATH_MS, CODE, quietPeriodOf, type Pattern } from './pattern.js';
import type { Report } from './report.js';
import type { Run, Subject } from './series.js';

export interface Collector {
  source: string;
  /** Empty for all. */
  checks: string[];
  /** See `joinRuns`. */
  gap: number | undefined;
  /** How many runs each series keeps. */
  room: number;
  span: number;
  /** Whether it may evaluate CEL. */
  isSlow?: boolean;
  read(report: Report): { subject: Subject; run: Run } | undefined;
}

export interface Collectors {
  /** The events that it counts. */
  own: Collector;
  /** Those that speak against a match: another error on the device, or the same one in another place. */
  against?: Collector;
  /** Healthy events, which end an error and part one from the next. */
  recoveries?: Collector;
}

/** Beyond what a match needs, so that events which arrive out of order still find their place. */
const SPARE_RUNS = { events: 24, bursts: 64 };
const MAX_CODE = 64;

export const collectorsOf = oncePerObject((pattern: Pattern): Collectors => {
  const { measure, confinedTo } = pattern;
  const needsRecoveries = measure.kind === 'alone' || (measure.kind === 'bursts' && measure.sticky);
  return {
    own: ownEvents(pattern),
    ...(measure.kind === 'alone' && { against: otherErrors(pattern, measure.except) }),
    ...(confinedTo.length > 0 && { against: places(pattern) }),
    ...(needsRecoveries && { recoveries: healthyEvents(pattern) }),
  };
});

/** Patterns that look at the same other events share their series. */
export const collectorsFor = oncePerObject((patterns: Pattern[]): Collector[] => {
  const all = patterns.flatMap((pattern) => Object.values<Collector>({ ...collectorsOf(pattern) }));
  return [...new Map(all.map((collector) => [collector.source, collector])).values()];
});

export function deviceTypesOf({ per }: Pattern): string[] {
  return per.filter((type) => type !== CODE);
}

function ownEvents(pattern: Pattern): Collector {
  const { name, checks, per, confinedTo, bits, measure, within, when } = pattern;
  const types = [...deviceTypesOf(pattern), ...confinedTo];
  const [takes, told] = [selectorOf(pattern), [...types, ...Object.keys(bits)]];
  const gap = gapOf(pattern);
  const of = measure.kind === 'distinct' ? measure.of : undefined;
  return {
    source: sourceOf(name, selectionOf(pattern), per, confinedTo, measure.kind, gap, of),
    checks,
    gap,
    room: measure.count + (measure.kind === 'bursts' ? SPARE_RUNS.bursts : SPARE_RUNS.events),
    span: within,
    isSlow: !!when,
    read(report) {
      const entities = takes(report) && report.entities(types);
      const code = per.includes(CODE) && entities ? codeOf(report, pattern) : undefined;
      if (!entities || code === '') return undefined;
      const run: Run = { from: report.at, to: report.at };
      if (of) run.value = report.valueIn(of);
      if (measure.kind === 'count') {
        // Two monitors that read one log report each line twice.
        Object.assign(run, { id: report.id, value: clip(report.event.agent, MAX_CODE) });
        if (report.lines > 1 && !report.variesIn(told)) run.lines = report.lines;
      }
      if (measure.kind === 'alone' && !mayRepeat(pattern) && report.lines === 1) run.id = report.id;
      return of && run.value === undefined ? undefined : { subject: { entities, ...(code && { code }) }, run };
    },
  };
}

function gapOf(pattern: Pattern): number | undefined {
  const { measure, within } = pattern;
  switch (measure.kind) {
    case 'count':
      return undefined;
    case 'bursts':
      return measure.gap;
    case 'distinct':
      return Math.min(within, quietPeriodOf(pattern));
    case 'alone':
      return mayRepeat(pattern) ? AFTERMATH_MS : within;
    case 'repairs':
      return AFTERMATH_MS;
  }
}

/** Whether an error that comes alone is still alone if it comes again. */
export function mayRepeat({ measure, codes }: Pattern): boolean {
  return measure.kind === 'alone' && codes.length > 0 && codes.every((code) => measure.except.includes(code));
}

function otherErrors(pattern: Pattern, except: string[]): Collector {
  const { checks, codes, within } = pattern;
  const types = deviceTypesOf(pattern);
  // An error of another listed code has a series of its own, and is told from this one by its value.
  const harmless = new Set([...except, ...(codes.length === 1 ? codes : [])]);
  return {
    source: sourceOf('others', checks, [...harmless].sort(), codes.length > 1 && codes, types, within),
    ...{ checks, gap: AFTERMATH_MS, room: SPARE_RUNS.events, span: within },
    read(report) {
      const { isHealthy, errorCode } = report.event;
      const code = errorCode.length === 0 ? '' : errorCode.find((one) => !harmless.has(one));
      const entities = !isHealthy && code !== undefined && report.entities(types);
      const run = { from: report.at, to: report.at, ...(code && codes.includes(code) && { value: code }) };
      return entities ? { subject: { entities }, run } : undefined;
    },
  };
}

function places(pattern: Pattern): Collector {
  const { checks, confinedTo, within, when } = pattern;
  const [takes, types] = [selectorOf(pattern), deviceTypesOf(pattern)];
  return {
    source: sourceOf('places', selectionOf(pattern), types, confinedTo, within),
    ...{ checks, gap: within, room: SPARE_RUNS.events, span: within, isSlow: !!when },
    read(report) {
      const entities = takes(report) && report.entities(types);
      const value = entities ? report.valueIn(confinedTo) : undefined;
      return entities && value ? { subject: { entities }, run: { from: report.at, to: report.at, value } } : undefined;
    },
  };
}

function healthyEvents(pattern: Pattern): Collector {
  const { checks, within } = pattern;
  const types = deviceTypesOf(pattern);
  return {
    source: sourceOf('recoveries', checks, types, within),
    ...{ checks, gap: 0, room: SPARE_RUNS.events, span: within },
    read(report) {
      const { isHealthy, errorCode, entitiesImpacted } = report.event;
      if (!isHealthy || errorCode.length > 0) return undefined;
      const entities = entitiesImpacted.length === 0 ? [] : report.entities(types);
      return entities && { subject: { entities }, run: { from: report.at, to: report.at } };
    },
  };
}

function selectorOf({ codes, bits, when }: Pattern): (report: Report) => boolean {
  const registers = Object.entries(bits);
  return (report) =>
    !report.event.isHealthy &&
    (codes.length === 0 || report.event.errorCode.some((code) => codes.includes(code))) &&
    (registers.length === 0 || registers.some(([register, wanted]) => report.hasBit(register, wanted))) &&
    (when?.test(report.event) ?? true);
}

function codeOf({ event }: Report, { codes }: Pattern): string {
  return clip(event.errorCode.find((code) => codes.length === 0 || codes.includes(code)) ?? '', MAX_CODE);
}

function selectionOf({ checks, codes, bits, when }: Pattern): unknown[] {
  return [checks.toSorted(), codes.toSorted(), bits, when?.text.replace(/\s+/g, ' ').trim()];
}

function sourceOf(...parts: unknown[]): string {
  return digest(canonical(parts), 8);
}
