/** How far each pattern has come with an event, for `config explain`. */
import type { HealthEvent } from '../event.js';
import { atOnce, fold } from '../faults/fold.js';
import type { Ledger } from '../ledger.js';
import type { Policy } from '../policy.js';
import { collectorsOf, deviceTypesOf } from './collectors.js';
import { EvidenceIndex } from './evidence-index.js';
import { gather } from './gather.js';
import { countingRuns, isDisproved, measureAt } from './match.js';
import { restsOnAbsence, type Pattern } from './pattern.js';
import { isEvidence, Report } from './report.js';
import { keyOf, type Subject } from './series.js';
import { describeMeasure } from './wording.js';

export interface Progress {
  name: string;
  /** `evidence` if the event counts, and the pattern does not match yet. */
  result: 'match' | 'evidence' | 'no-match';
  reached: number;
  needed: number;
  why: string;
  /** The fault, if it matches. */
  fault?: HealthEvent;
}

/** Folds as ingest does, but applies no overrides. */
export function foldWithPatterns(before: Ledger, events: HealthEvent[], { patterns, quarantine }: Policy): Ledger {
  const { ledger, derived } = atOnce(gather(before, events, patterns));
  return fold(ledger, [...events, ...derived], quarantine.serialEntityTypes);
}

/** Of the patterns whose checks and codes take the event, which the ledger must already have. */
export function progressWith(event: HealthEvent, ledger: Ledger, patterns: Pattern[]): Progress[] {
  const index = new EvidenceIndex(ledger);
  const isAmong = (wanted: string[], found: string[]): boolean =>
    wanted.length === 0 || found.some((one) => wanted.includes(one));
  return (event.isHealthy || !isEvidence(event) ? [] : patterns)
    .filter(({ checks, codes }) => isAmong(checks, [event.checkName]) && isAmong(codes, event.errorCode))
    .map((pattern) => ({
      name: pattern.name,
      needed: pattern.measure.count,
      ...judge(pattern, new Report(event), index),
    }));
}

function judge(pattern: Pattern, report: Report, index: EvidenceIndex): Omit<Progress, 'name' | 'needed'> {
  const collector = collectorsOf(pattern).own;
  const subject = collector.read(report)?.subject;
  if (!subject) return { result: 'no-match', reached: 0, why: whyNotTaken(pattern, report) };
  const own = index.series.get(keyOf(collector.source, subject));
  if (!own || report.at < index.countsFromFor(pattern, subject))
    return { result: 'no-match', reached: 0, why: 'it is too old to count' };

  const evidence = index.evidenceOn(pattern, own);
  const runs = countingRuns(evidence);
  const { reached } = measureAt(evidence, runs, report.at);
  const fault = index.faultOn(pattern, subject)?.event;
  const run = runs.findLast(({ from }) => from <= report.at);
  const isSpoiled = !fault && run && restsOnAbsence(pattern) && isDisproved(evidence, run);
  const objection = pattern.measure.kind === 'alone' ? ', but it was not alone' : ', but there are some elsewhere';
  const why = `${reached} of ${describeMeasure(pattern)}${describeSubject(subject)}${isSpoiled ? objection : ''}`;
  return { result: fault ? 'match' : 'evidence', reached, why, fault };
}

function whyNotTaken(pattern: Pattern, report: Report): string {
  const { bits, when, confinedTo, measure } = pattern;
  const registers = Object.entries(bits);
  if (registers.length > 0 && !registers.some(([register, wanted]) => report.hasBit(register, wanted)))
    return `none of these bits is set: ${registers.map(([register, all]) => `${all.join(', ')} of ${register}`).join('; ')}`;
  if (when && !when.test(report.event)) return `${when.text.trim().replace(/\s+/g, ' ')} is not true`;
  const types = [...deviceTypesOf(pattern), ...confinedTo, ...(measure.kind === 'distinct' ? measure.of : [])];
  return `it names no ${types.find((type) => !report.entities([type])) ?? 'error code'}`;
}

function describeSubject({ entities, code }: Subject): string {
  const parts = [...(code ? [`code ${code}`] : []), ...entities.map((one) => `${one.entityType} ${one.entityValue}`)];
  return parts.length > 0 ? ` (${parts.join(', ')})` : '';
}
