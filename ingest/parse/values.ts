/** Readers for the values in an event. Written by hand, since every event passes through them. Null means unset. */
import { distance } from 'fastest-levenshtein';
import { clip, printable } from '../../core/text.js';
import { bareKey, isMapping } from '../../platform/mapping.js';

export class BadField extends Error {
  constructor(
    readonly field: string,
    cause: string,
  ) {
    super(cause);
  }
}

export type Reader<T> = (value: unknown, field: string) => T;

const LONE_SURROGATE = /\p{Surrogate}/gu;

export function mustBe(expected: string, value: unknown, field: string): BadField {
  return new BadField(field, `must be ${expected}, not ${describe(value)}`);
}

function describe(value: unknown): string {
  if (typeof value === 'string') return printable(JSON.stringify(clip(value, 80)));
  if (Array.isArray(value)) return 'an array';
  return isMapping(value) ? 'an object' : String(value);
}

export function isUnset(value: unknown): value is null | undefined {
  return value === undefined || value === null;
}

/** Reads the named fields in camel case, snake case or any other, and drops the rest, but for misspellings of them. */
export function objectWith<const Name extends string>(names: readonly Name[]): Reader<Partial<Record<Name, unknown>>> {
  const bySpelling = new Map(names.flatMap((name) => [[name, name] as const, [bareKey(name), name] as const]));
  const bareNames = names.map(bareKey);
  const nearest = (key: string): Name | undefined => names[bareNames.findIndex((name) => isSlipOf(name, key))];
  return (value, field) => {
    if (!isMapping(value)) throw mustBe('an object', value, field);
    const fields: Partial<Record<Name, unknown>> = {};
    for (const key of Object.keys(value)) {
      const name = bySpelling.get(key) ?? bySpelling.get(bareKey(key));
      const meant = name === undefined && nearest(bareKey(key));
      if (meant)
        throw new BadField(
          `${field && `${field}.`}${printable(clip(key, 80))}`,
          `is not a field; did you mean ${meant}?`,
        );
      if (name === undefined || isUnset(value[key])) continue;
      if (name in fields) throw new BadField(field ? `${field}.${name}` : name, 'is given twice, in two spellings');
      fields[name] = value[key];
    }
    return fields;
  };
}

/** One wrong letter, or two that have changed places, or any two in a long name, or a lost `is`. `id` is near too many other words. */
function isSlipOf(name: string, key: string): boolean {
  if (name === `is${key}`) return true;
  if (name.length < 4 || Math.abs(name.length - key.length) > 2) return false;
  const letters = (word: string): string => [...word].sort().join('');
  const edits = distance(name, key);
  return edits === 1 || (edits === 2 && (name.length > 10 || letters(name) === letters(key)));
}

/** Senders write XID codes and GPU indexes as numbers too. */
export function readText(value: unknown, field: string): string {
  if (typeof value === 'string') return value.replace(LONE_SURROGATE, '\ufffd');
  if (isUnset(value)) return '';
  if (typeof value === 'number' && Math.abs(value) <= Number.MAX_SAFE_INTEGER) return String(value);
  throw mustBe('a string', value, field);
}

/** Names are compared exactly, so a stray space would keep a rule from matching or a fault from clearing. */
export function readName(value: unknown, field: string): string {
  return readText(value, field).trim();
}

export function readRequiredName(value: unknown, field: string): string {
  const name = readName(value, field);
  if (name === '') throw new BadField(field, 'is required');
  return name;
}

export function readFlag(value: unknown, field: string): boolean {
  if (typeof value === 'boolean') return value;
  if (isUnset(value)) return false;
  if (typeof value === 'string' && /^(true|false)$/i.test(value)) return value.toLowerCase() === 'true';
  throw mustBe('true or false', value, field);
}

/** Protobuf's JSON puts integers in strings. */
export function readInteger(value: unknown, field: string, least: number, most: number): number {
  const number = typeof value === 'string' && /^-?\d+$/.test(value) ? Number(value) : (value ?? 0);
  if (typeof number === 'number' && Number.isInteger(number) && number >= least && number <= most) return number;
  throw mustBe(`a whole number from ${least} to ${most}`, value, field);
}

/** A lone item is a list of one, as PowerShell writes it. */
export function readList<T>(value: unknown, field: string, readItem: Reader<T>): T[] {
  if (isUnset(value) || value === '') return [];
  return Array.isArray(value)
    ? value.map((item, index) => readItem(item, `${field}[${index}]`))
    : [readItem(value, field)];
}

/** Reads a name in any letter case, or its number. Unset is number 0. */
export function enumOf<Name extends string>(numbers: Record<Name, number>): Reader<Name> {
  const names = Object.keys(numbers) as Name[];
  const bySpelling = new Map(names.flatMap((name) => [[name, name] as const, [String(numbers[name]), name] as const]));
  const expected = `one of ${names.map((name) => `${name} (${numbers[name]})`).join(', ')}`;
  return (value, field) => {
    const written = value ?? 0;
    const isScalar = typeof written === 'string' || typeof written === 'number';
    const name = isScalar ? bySpelling.get(String(written).trim().toUpperCase() || '0') : undefined;
    if (name === undefined) throw mustBe(expected, value, field);
    return name;
  };
}
