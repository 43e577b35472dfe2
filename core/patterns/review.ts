/** What time, a dismissal or a new machine does to derived faults. */
import { dismiss } from '../faults/fold.js';
import type { Fault, Ledger } from '../ledger.js';
import { stampAt } from '../stamp.js';
import { isDerived, lapsesAt, matchOf, patternOf } from './derived.js';
import { EvidenceIndex } from './evidence-index.js';
import { standingMatch, type Evidence } from './match.js';
import type { Pattern } from './pattern.js';
import { withMatch } from './wording.js';

/** A fault that rests on evidence which no longer counts stays only if the rest of the evidence matches by itself. */
export function reviewPatterns(ledger: Ledger, patterns: Pattern[], now: number): Ledger {
  if (!ledger.faults.some(isDerived)) return ledger;
  const index = new EvidenceIndex(ledger);
  const isUndermined = (fault: Fault): boolean => isDerived(fault) && matchOf(fault).from < index.countsFrom(fault);
  const restated = (fault: Fault): Fault[] => {
    const evidence = evidenceFor(fault, index, patterns);
    const match = evidence && standingMatch(evidence);
    if (!match) return [];
    const sightings = [...new Set([match.at, match.until])].map(stampAt);
    return [{ id: fault.id, check: fault.check, event: withMatch(fault.event, evidence, match), sightings }];
  };
  const faults = ledger.faults.some(isUndermined)
    ? ledger.faults.flatMap((fault) => (isUndermined(fault) ? restated(fault) : [fault]))
    : ledger.faults;
  return dismiss(
    { ...ledger, faults },
    faults.filter((fault) => lapsesAt(fault, patterns) <= now),
  );
}

/** Whether the evidence from after that time matches by itself. One more event is no proof that a repair has failed. */
export function matchesAnew(fault: Fault, ledger: Ledger, patterns: Pattern[], after: number): boolean {
  if (matchOf(fault).from > after) return true;
  const evidence = evidenceFor(fault, new EvidenceIndex(ledger), patterns);
  return !!evidence && !!standingMatch({ ...evidence, countsFrom: Math.max(evidence.countsFrom, after + 1) });
}

function evidenceFor(fault: Fault, index: EvidenceIndex, patterns: Pattern[]): Evidence | undefined {
  const pattern = patternOf(fault, patterns);
  const own = pattern && index.ownSeries(pattern).find((series) => index.faultOn(pattern, series) === fault);
  return own && index.evidenceOn(pattern, own);
}
