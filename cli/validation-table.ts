import { listSome, plural } from '../core/text.js';
import type { Finding } from '../validator/finding.js';
import type { Report, Row } from '../validator/report.js';
import { heading, type Cell, type Colour, type Line } from './output.js';

const COLOURS: Record<string, Colour> = { pass: 'green', warning: 'yellow', unknown: 'yellow', fail: 'red' };
const SHOWN_PASSES = 4;

export function validationTable(report: Report): Line[] {
  return [heading('CHECK', 'RESULT', 'CRITICAL', 'DETAILS'), ...report.checks.flatMap(linesOf), '', [banner(report)]];
}

function linesOf({ name, result, critical, findings }: Row): Cell[][] {
  const passes = [...new Set(findings.filter(({ remedy }) => !remedy).map(({ message }) => message))];
  const notes = findings.filter(({ remedy }) => remedy);
  const label = (finding: Finding): string => (finding.result === result ? '' : `${wordFor(finding)}: `);
  const details: Cell[] = [
    ...(result === 'pass' && passes.length > 0 ? [listSome(passes, SHOWN_PASSES, '; ')] : []),
    ...[...new Map(notes.map((finding) => [finding.message, finding])).values()].flatMap((finding): Cell[] => [
      label(finding) + finding.message,
      { text: `  -> ${finding.remedy}`, colour: 'dim' },
    ]),
  ];
  const word = wordFor({ result, warning: findings.find(({ warning }) => warning)?.warning });
  const first: Cell[] = [name, { text: word, colour: COLOURS[word] ?? 'dim' }, critical ? 'yes' : 'no'];
  return details.map((detail, index) => [...(index === 0 ? first : ['', '', '']), detail]);
}

function wordFor({ result, warning }: Pick<Finding, 'result' | 'warning'>): string {
  if (result === 'fail' || result === 'unknown') return result;
  if (warning) return 'warning';
  return result === 'not-applicable' ? 'n/a' : result;
}

/** What a check means for the verdict: trouble that is not critical is a warning. */
function countsAs({ result, findings }: Row): string {
  const critical = findings.filter((finding) => finding.critical).map(wordFor);
  const blocking = ['fail', 'unknown'].find((word) => critical.includes(word));
  const isTroubled = findings.some((finding) => ['fail', 'unknown', 'warning'].includes(wordFor(finding)));
  return blocking ?? (isTroubled ? 'warning' : result);
}

function banner({ verdict, role, node, checks }: Report): Cell {
  const subject = node ? `The node ${node}` : `This ${role} cluster`;
  const count = (word: string): number => checks.filter((row) => countsAs(row) === word).length;
  const tally =
    `${count('fail')} failed, ${count('unknown')} unknown, ${plural(count('warning'), 'warning')}, ` +
    `${count('pass')} passed and ${count('not-applicable')} not applicable, of ${plural(checks.length, 'check')}`;
  if (verdict === 'ready') return { text: `${subject} is ready.`, colour: 'green' };
  if (verdict === 'not-ready') return { text: `${subject} is NOT READY: ${tally}.`, colour: 'red' };
  return { text: `${subject} is ready, with warnings: ${tally}.`, colour: 'yellow' };
}
