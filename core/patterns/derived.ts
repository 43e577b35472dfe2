/** The faults that patterns raise. Each carries its match, since the evidence is kept for a shorter time. */
import { PATTERNS_AGENT, type HealthEvent } from '../event.js';
import { firstSeen, lastSeen, type Fault, type Ledger } from '../ledger.js';
import { millisecondsOf } from '../stamp.js';
import type { Match } from './match.js';
import { AFTERMATH_MS, quietPeriodOf, restsOnAbsence, type Pattern } from './pattern.js';

/** Keys in the fault's metadata. The agent and the check are those of the latest evidence. */
export const EVIDENCE = { from: 'evidenceFrom', agent: 'evidenceAgent', check: 'evidenceCheck' } as const;

export function isDerived({ event }: Fault): boolean {
  return event.agent === PATTERNS_AGENT;
}

export function patternOf({ event }: Fault, patterns: Pattern[]): Pattern | undefined {
  return patterns.find(({ name }) => name === event.checkName);
}

export function matchOf(fault: Fault): Match {
  const [at, until] = [millisecondsOf(firstSeen(fault)), millisecondsOf(lastSeen(fault))];
  return { from: Date.parse(fault.event.metadata[EVIDENCE.from] ?? '') || at, at, until };
}

/** The fault as its evidence was sent. Whoever silences a monitor distrusts what follows from it, too. */
export function asItsEvidence(event: HealthEvent): HealthEvent {
  const { [EVIDENCE.agent]: agent = event.agent, [EVIDENCE.check]: checkName = event.checkName } = event.metadata;
  return event.agent === PATTERNS_AGENT ? { ...event, agent, checkName } : event;
}

/** From when rule sets get to see a fault. Never, if its pattern is no longer configured. */
export function countsFrom(fault: Fault, patterns: Pattern[]): number {
  if (!isDerived(fault)) return 0;
  const pattern = patternOf(fault, patterns);
  if (!pattern) return Infinity;
  return restsOnAbsence(pattern) ? matchOf(fault).at + AFTERMATH_MS : 0;
}

/** While a config is rolled out, a replica may not know the pattern yet. So its fault is kept for a time, uncounted. */
const ORPHAN_MS = 3_600_000;

/** When time alone ends the fault. */
export function lapsesAt(fault: Fault, patterns: Pattern[]): number {
  if (!isDerived(fault)) return Infinity;
  const [pattern, last] = [patternOf(fault, patterns), millisecondsOf(lastSeen(fault))];
  if (pattern) return last + quietPeriodOf(pattern);
  return Math.max(last, millisecondsOf(fault.event.receivedAt ?? lastSeen(fault))) + ORPHAN_MS;
}

export function nextLapse({ faults }: Pick<Ledger, 'faults'>, patterns: Pattern[]): number {
  return faults.reduce((soonest, fault) => Math.min(soonest, lapsesAt(fault, patterns)), Infinity);
}
