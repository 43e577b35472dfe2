/** Which remedy cured a fault. A provider's success and a monitor's all-clear do not tell: only staying away does. */
import { compareText } from '../text.js';
import type { Digest } from './digest.js';
import { groupBy } from './groups.js';
import { machineKey } from './hardware.js';
import { isWithin, rounded } from './periods.js';
import { faultName } from './record.js';
import { isReported } from './recording.js';
import type { Cure, ReportTerms } from './report.js';

type Verdict = 'stayed' | 'returned' | 'cured' | 'tooEarly';

/** One episode's faults of one name. Eight GPUs with the same Xid are one case, and one try for each repair. */
interface Case {
  record: Digest;
  name: string;
  faults: Digest['faults'];
}

/** `records` are oldest first, and go on past the period, so that a later return is seen. */
export function curesIn(records: Digest[], terms: ReportTerms): Cure[] {
  const cases = records.flatMap((record) =>
    [...groupBy(record.faults.filter(isReported), faultName)].map(([name, faults]) => ({ record, name, faults })),
  );
  const returned = casesThatReturned(cases, terms.curedAfter);
  const tries = cases.flatMap((one) => {
    const { endedAt = Infinity } = one.record;
    const verdict = returned.has(one) ? 'returned' : endedAt + terms.curedAfter <= terms.now ? 'cured' : 'tooEarly';
    return triesIn(one, verdict).filter(({ at }) => isWithin(at, terms));
  });
  const rows = [...groupBy(tries, ({ fault, action }) => `${fault}\n${action}`).values()].map(tally);
  return [...groupBy(rows, ({ fault }) => fault).values()]
    .map((ofFault) => ({ ofFault, tried: ofFault.reduce((total, { tried }) => total + tried, 0) }))
    .sort((a, b) => b.tried - a.tried)
    .flatMap(({ ofFault }) => ofFault.sort((a, b) => b.cured - a.cured || compareText(a.action, b.action)));
}

/** Whether a fault was left to a person after this repair, or with none at any time. */
export function hasOutlasted(faults: Digest['faults'], repair: { startedAt: number } | undefined): boolean {
  return faults.some(({ leftToPersonAt = -Infinity }) => leftToPersonAt > (repair?.startedAt ?? 0));
}

interface Try {
  fault: string;
  action: string;
  at: number;
  verdict: Verdict;
}

/** Only the last remedy can have worked, and gets `verdict`. */
function triesIn({ record, name: fault, faults }: Case, verdict: Verdict): Try[] {
  const repairs = record.attempts.filter((attempt) => faults.some(({ id }) => attempt.faults.includes(id)));
  const tries = repairs.map(({ action, startedAt: at }): Try => ({ fault, action, at, verdict: 'stayed' }));
  const last = repairs.at(-1);
  const wasLeft = hasOutlasted(faults, last);
  if (last && last.result !== 'failed' && !wasLeft)
    return [...tries.slice(0, -1), { fault, action: last.action, at: last.startedAt, verdict }];
  if (record.endedAt === undefined) return tries;
  const byHand = wasLeft || (record.outcome !== 'released' && record.outcome !== 'no-action');
  const action = record.kind === 'false-alarm' ? '(dismissed)' : byHand ? '(by hand)' : '(by itself)';
  return [...tries, { fault, action, at: record.endedAt, verdict }];
}

/** A fault is back if it is on the same GPU, wherever that is now, or on the same machine where either names no GPU. */
function casesThatReturned(cases: Case[], within: number): Set<Case> {
  const returned = new Set<Case>();
  const nextAt = new Map<string, number>();
  for (const one of cases.toReversed()) {
    const { record, name, faults } = one;
    const machine = machineKey(record.machine);
    const deadline = (record.endedAt ?? -Infinity) + within;
    const sought = faults.flatMap(({ gpu }) => (gpu ? [gpu, `${machine} no GPU`] : [machine]));
    if (sought.some((place) => (nextAt.get(`${name} ${place}`) ?? Infinity) <= deadline)) returned.add(one);
    for (const place of [machine, ...faults.map(({ gpu }) => gpu ?? `${machine} no GPU`)])
      nextAt.set(`${name} ${place}`, record.openedAt);
  }
  return returned;
}

function tally(tries: Try[]): Cure {
  const counts = { stayed: 0, returned: 0, cured: 0, tooEarly: 0 };
  for (const { verdict } of tries) counts[verdict]++;
  const { fault = '', action = '' } = tries[0] ?? {};
  const told = tries.length - counts.tooEarly;
  return { fault, action, tried: tries.length, ...counts, cureRate: told > 0 ? rounded(counts.cured / told) : null };
}
