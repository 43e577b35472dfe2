import { distance } from 'fastest-levenshtein';
import { clip, listSome, plural, printable } from '../core/text.js';
import { isMapping } from '../platform/mapping.js';

export type KeyPath = readonly PropertyKey[];

export interface Problem {
  path: KeyPath;
  cause: string;
}

const MAX_SHOWN = 100;

export class ConfigError extends Error {
  override name = 'ConfigError';

  /** Each problem is a line that says where it is and what is wrong. */
  constructor(problems: string | string[]) {
    const lines = [problems].flat().map((problem) => printable(hidePassword(problem)));
    super(
      lines.length === 1
        ? lines[0]
        : `The config has ${plural(lines.length, 'problem')}:\n  ${listSome(lines, MAX_SHOWN, '\n  ')}`,
    );
  }
}

/** `drain.policies[0].mode`. */
export function formatPath(path: KeyPath): string {
  const steps = path.map((step) => (typeof step === 'number' ? `[${step}]` : `.${clip(String(step), 80)}`));
  return steps.join('').replace(/^\./, '');
}

/** A user's value, made fit for a message. */
export function quote(value: unknown): string {
  if (typeof value === 'string') return JSON.stringify(clip(hidePassword(value), 80));
  if (Array.isArray(value)) return 'a list';
  return isMapping(value) ? 'a mapping' : String(value);
}

/** A hint to end a message with: the nearest known name, or all of them if none is near. */
export function suggest(written: string, known: readonly string[]): string {
  const meant = nearest(written, known);
  return meant ? `did you mean ${meant}?` : `use one of ${listSome([...known], 20)}`;
}

/** The known name that is nearest in any letter case, unless that is more than `edits` away. */
export function nearest(
  written: string,
  known: readonly string[],
  edits = Math.max(2, written.length / 2),
): string | undefined {
  const word = written.slice(0, 100).toLowerCase();
  const letters = (text: string): string => [...text].sort().join('');
  const ranked = known.map((name) => {
    const lowered = name.toLowerCase();
    const apart = distance(word, lowered);
    // Two letters that have changed places are one slip.
    return { name, apart: apart === 2 && letters(word) === letters(lowered) ? 1 : apart };
  });
  const [best] = ranked.sort((a, b) => a.apart - b.apart);
  return best && best.apart <= edits ? best.name : undefined;
}

/** Where any name is allowed: the known one that this is a slip of the finger away from. */
export function slipFrom(written: string, known: readonly string[]): string | undefined {
  return known.includes(written) ? undefined : nearest(written, known, written.length < 8 ? 1 : 2);
}

/** Hides up to the last `@`, since people forget to escape the ones in a password, or to where a value was clipped. */
function hidePassword(text: string): string {
  const scheme = text.indexOf('://');
  const end = Math.max(text.lastIndexOf('@'), text.lastIndexOf('..."'));
  return scheme >= 0 && end > scheme ? `${text.slice(0, scheme)}://***${text.slice(end)}` : text;
}
