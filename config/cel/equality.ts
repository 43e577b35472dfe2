/** Finds comparisons whose sides can never be equal, and what was probably meant. */
import { nearest } from '../errors.js';
import { kindOf, written, type Shape } from './shape.js';

export interface Operand {
  shape: Shape;
  /** As it is written. */
  text: string;
}

export interface Mistake {
  cause: string;
  /** Careful people write this on purpose, so it is worth a word only if the expression cannot match. */
  mayBeMeant?: boolean;
}

/** `compare` writes the whole comparison with another value. */
export function neverEqual(a: Operand, b: Operand, compare: (value: string) => string): Mistake | undefined {
  const [{ shape, text }, other] = [a, b.shape];
  if (shape.type === 'dyn' || other.type === 'dyn') return undefined;
  if (other.type === 'null_type' || (other.nullable && shape.nullable && shape.type !== other.type)) {
    if (shape.nullable || shape.type === 'null_type') return undefined;
    return { cause: `${text} is never null; has() or "in" tells whether it is there`, mayBeMeant: true };
  }
  if (kindOf(shape) !== kindOf(other)) {
    return { cause: `${text} is ${kindOf(shape)}, and never equals ${b.text}; ${remedyFor(a, b, compare)}` };
  }
  if (shape.values && other.literal !== undefined && !Object.values(shape.values).includes(other.literal as string)) {
    return { cause: `${text} is never ${b.text}; ${valueMeant(shape.values, other.literal, compare)}` };
  }
  if (shape.nullable && other.entries?.length === 0) {
    return { cause: `${text} is null when it is empty; did you mean ${compare('null')}?`, mayBeMeant: true };
  }
  const { item } = shape;
  return item && other.entries?.map((entry) => neverEqual(entryOf(a), literalOf(entry), String)).find(Boolean);
}

export function entryOf({ shape, text }: Operand): Operand {
  return { shape: shape.item ?? { type: 'dyn' }, text: `an entry of ${text}` };
}

export function literalOf(shape: Shape): Operand {
  return { shape, text: shape.literal === undefined ? kindOf(shape) : written(shape.literal) };
}

function remedyFor({ shape, text }: Operand, other: Operand, compare: (value: string) => string): string {
  const { literal } = other.shape;
  const word = String(literal).trim().toLowerCase();
  if (shape.fields) return `compare one of its fields: ${Object.keys(shape.fields).join(', ')}`;
  if (shape.item?.fields) return `did you mean ${text}.exists(one, ...)?`;
  if (other.shape.type === 'list') return `did you mean ${text} in ${other.text}?`;
  if (shape.type === 'list') {
    return `did you mean ${literal === undefined ? other.text : written(String(literal))} in ${text}?`;
  }
  if (shape.values) return valueMeant(shape.values, literal, compare);
  if (literal === undefined || shape.type === 'map') return `compare it with ${kindOf(shape.item ?? shape)}`;
  if (shape.type === 'string') return `did you mean ${compare(written(String(literal)))}?`;
  if (shape.type === 'bool') return `did you mean ${compare(String(['true', 'yes', '1'].includes(word)))}?`;
  return /^-?\d+(\.\d+)?$/.test(word) ? `did you mean ${compare(word)}?` : `compare it with ${kindOf(shape)}`;
}

function valueMeant(
  values: NonNullable<Shape['values']>,
  literal: Shape['literal'],
  compare: (value: string) => string,
): string {
  const names = Object.keys(values);
  const spell = (name: string, form: (value: string) => string): string =>
    form(written(values[name])) + (values[name] === name ? '' : ` (${name})`);
  const meant =
    typeof literal === 'string' && (names.find((name) => String(values[name]) === literal) ?? nearest(literal, names));
  return meant
    ? `did you mean ${spell(meant, compare)}?`
    : `use one of ${names.map((name) => spell(name, String)).join(', ')}`;
}
