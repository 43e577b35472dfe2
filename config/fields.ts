/** The kinds of value that sections are built from. Each also reads its text form, as variables and Helm give it. */
import { z } from 'zod';
import { DURATION_PATTERN, parseDuration } from '../core/duration.js';
import { messageOf } from '../core/text.js';
import { isMapping } from '../platform/mapping.js';
import { quote, suggest } from './errors.js';

/** Gives the value that the rest of the product reads. */
export type Field<T> = z.ZodType<T, unknown>;

/** A mapping with fixed keys. A key with nothing after it is as good as absent. */
export function section<Shape extends z.ZodRawShape>(shape: Shape): Field<z.output<z.ZodObject<Shape>>> {
  return z.preprocess(withoutNulls, knownKeys(shape));
}

export function knownKeys<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> {
  const refusal = (key: string): string => `unknown key ${quote(key)}; ${suggest(key, Object.keys(shape))}`;
  return z.strictObject(shape, {
    error: (issue) => (issue.code === 'unrecognized_keys' ? issue.keys.map(refusal).join('\n') : undefined),
  });
}

export function withoutNulls(value: unknown): unknown {
  if (!isMapping(value)) return value;
  return Object.fromEntries(Object.entries(value).filter(([, item]) => item !== null && item !== undefined));
}

/** Turns a function that throws into a step of a schema. */
export function readWith<In, Out>(read: (value: In) => Out): (value: In, context: z.RefinementCtx) => Out {
  return (value, context) => {
    try {
      return read(value);
    } catch (error) {
      context.addIssue({ code: 'custom', message: messageOf(error) });
      return z.NEVER;
    }
  };
}

/** YAML reads an unquoted `true` or `1` as something else than the text that was meant. */
export const anyText: Field<string> = z.preprocess(
  (value) => (typeof value === 'boolean' || Number.isSafeInteger(value) ? String(value) : value),
  z.string(),
);

export function textThat(isValid: (text: string) => boolean, expected: string): Field<string> {
  return anyText.refine(isValid, { error: ({ input }) => `${quote(input)} is not ${expected}` });
}

export const text: Field<string> = anyText.refine((value) => value.trim() !== '', 'must not be empty');

export const flag: Field<boolean> = z.preprocess((value) => {
  const word = typeof value === 'string' || typeof value === 'number' ? String(value).trim() : '';
  if (/^(true|yes|on|1)$/i.test(word)) return true;
  return /^(false|no|off|0)$/i.test(word) ? false : value;
}, z.boolean());

export function numeric(schema: z.ZodType<number>): Field<number> {
  return z.preprocess(
    (value) => (typeof value === 'string' && /^[+-]?\d+(\.\d+)?$/.test(value.trim()) ? Number(value) : value),
    schema,
  );
}

export const duration: Field<number> = anyText.transform(readWith(parseDuration)).meta({ pattern: DURATION_PATTERN });
export const positiveDuration: Field<number> = duration.refine((length) => length > 0, 'must be longer than 0s');

/** The name that the value spells, whatever its letter case; else the value itself. */
export function spelledAs(names: readonly string[], value: unknown): unknown {
  if (typeof value !== 'string' && typeof value !== 'boolean') return value;
  const word = String(value).trim().toLowerCase();
  return names.find((name) => name.toLowerCase() === word) ?? value;
}

export function choice<const Name extends string>(names: readonly Name[]): Field<Name> {
  return z.preprocess((value) => spelledAs(names, value), z.enum(names));
}

/** A list in which no two entries have the same name. */
export function distinctList<T>(entry: Field<T>, nameOf: (entry: T) => string | undefined): Field<T[]> {
  return z.array(entry).superRefine((entries, context) => {
    const seen = new Set<string>();
    entries.map(nameOf).forEach((name, index) => {
      if (name === undefined) return;
      if (seen.has(name)) context.addIssue({ code: 'custom', path: [index], message: `${quote(name)} is used twice` });
      seen.add(name);
    });
  });
}

const TYPE_NAMES: Record<string, string> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a mapping of keys to values',
  record: 'a mapping of keys to values',
};

/** Says zod's findings in the words of someone who writes YAML. */
export const plainWords: z.core.$ZodErrorMap = (issue) => {
  if (issue.input === undefined) return 'is required';
  switch (issue.code) {
    case 'invalid_type':
      return `must be ${TYPE_NAMES[issue.expected] ?? issue.expected}, not ${quote(issue.input)}`;
    case 'invalid_value':
      return `must be one of ${issue.values.join(', ')}, not ${quote(issue.input)}`;
    case 'too_small':
      if (issue.origin === 'array') return 'must not be empty';
      return `must be ${issue.inclusive ? 'at least' : 'more than'} ${issue.minimum}, not ${quote(issue.input)}`;
    case 'too_big':
      return `must be at most ${issue.maximum}, not ${quote(issue.input)}`;
    case 'invalid_key':
      return issue.issues[0]?.message;
    default:
      return undefined;
  }
};
