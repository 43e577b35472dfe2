import type { StringMap } from './kubernetes.js';
import { clip } from './text.js';

interface Requirement {
  key: string;
  accepts(value: string | undefined): boolean;
}

const LABEL_NAME = /^[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$/;
const DNS_LABEL = /^[a-z0-9]([a-z0-9-]*[a-z0-9])?$/;
const INTEGER = /^-?\d+$/;

const EXISTENCE = /^(!?)\s*([^\s!=<>()]+)$/;
const COMPARISON = /^([^\s!=<>()]+)\s*(==|!=|=|<|>)\s*(\S*)$/;
const MEMBERSHIP = /^([^\s!=<>()]+)\s+(in|notin)\s*\(([^()]*)\)$/i;
/** A comma outside parentheses, or a whole parenthesis so that its commas are passed over. */
const SEPARATOR_OR_SET = /,|\([^()]*\)/g;

const MAX_REMEMBERED = 1000;
const remembered = new Map<string, Requirement[]>();

export function isNodeName(text: string): boolean {
  return text.length <= 253 && text.split('.').every((part) => DNS_LABEL.test(part));
}

export function isLabelKey(text: string): boolean {
  const slash = text.indexOf('/');
  return LABEL_NAME.test(text.slice(slash + 1)) && (slash < 0 || isNodeName(text.slice(0, slash)));
}

export function isLabelValue(text: string): boolean {
  return text === '' || LABEL_NAME.test(text);
}

/** Whether a Kubernetes label selector, as `kubectl -l` takes it, selects these labels. '' selects everything. */
export function selects(selector: string, labels: StringMap | undefined): boolean {
  return requirementsOf(selector).every((requirement) =>
    requirement.accepts(labels && Object.hasOwn(labels, requirement.key) ? labels[requirement.key] : undefined),
  );
}

/** Whether `narrow` has every term of `wide`, and so selects nothing more. */
export function includesTerms(narrow: string, wide: string): boolean {
  const terms = splitTerms(narrow);
  return splitTerms(wide).every((term) => term === '' || terms.includes(term));
}

/** Throws an error that says what is wrong with the selector, if anything is. */
export function checkSelector(selector: string): void {
  requirementsOf(selector);
}

/** `*` stands for any text and `?` for one character. Only the last `*` is retried, so no glob is slow. */
export function matchesGlob(glob: string, text: string): boolean {
  let inGlob = 0;
  let inText = 0;
  let retry: { inGlob: number; inText: number } | undefined;
  while (inText < text.length) {
    if (glob[inGlob] === '*') {
      retry = { inGlob: ++inGlob, inText };
    } else if (glob[inGlob] === '?' || glob[inGlob] === text[inText]) {
      inGlob++;
      inText++;
    } else if (retry) {
      inGlob = retry.inGlob;
      inText = ++retry.inText;
    } else {
      return false;
    }
  }
  return /^\**$/.test(glob.slice(inGlob));
}

function requirementsOf(selector: string): Requirement[] {
  let requirements = remembered.get(selector);
  if (!requirements) {
    requirements = selector.trim() === '' ? [] : splitTerms(selector).map(parseTerm);
    if (remembered.size >= MAX_REMEMBERED) remembered.clear();
    remembered.set(selector, requirements);
  }
  return requirements;
}

function splitTerms(selector: string): string[] {
  const commas = [...selector.matchAll(SEPARATOR_OR_SET)].filter(([found]) => found === ',').map(({ index }) => index);
  return [-1, ...commas].map((previous, position) => selector.slice(previous + 1, commas[position]).trim());
}

function parseTerm(term: string): Requirement {
  const [, negation, lonelyKey] = EXISTENCE.exec(term) ?? [];
  if (lonelyKey) return { key: validKey(lonelyKey), accepts: (value) => (value === undefined) === (negation === '!') };

  const [, key, operator = '', operand = ''] = COMPARISON.exec(term) ?? MEMBERSHIP.exec(term) ?? [];
  if (key) return { key: validKey(key), accepts: testFor(operator.toLowerCase(), operand) };

  throw new Error(
    `${quote(term)} is not a selector term; write key, !key, key=value, key!=value, key in (a,b) or key notin (a,b)`,
  );
}

function testFor(operator: string, operand: string): Requirement['accepts'] {
  if (operator === '<' || operator === '>') {
    if (!INTEGER.test(operand)) throw new Error(`${operator} needs a whole number, not ${quote(operand)}`);
    const bound = BigInt(operand);
    return (value = '') => INTEGER.test(value) && (operator === '<' ? BigInt(value) < bound : BigInt(value) > bound);
  }
  const listed = new Set<string | undefined>(operand.split(',').map((value) => validValue(value.trim())));
  const excludes = operator === '!=' || operator === 'notin';
  return (value) => listed.has(value) !== excludes;
}

function validKey(key: string): string {
  if (!isLabelKey(key)) throw new Error(`${quote(key)} is not a valid label key`);
  return key;
}

function validValue(value: string): string {
  if (!isLabelValue(value)) throw new Error(`${quote(value)} is not a valid label value`);
  return value;
}

function quote(text: string): string {
  return JSON.stringify(clip(text, 80));
}
