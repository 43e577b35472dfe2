/** The functions that expressions may call, and what is wrong with a call. */
import { celEnv, isCelError, parse, plan, type CelEnv, type CelFunc } from '@bufbuild/cel';
import { strings } from '@bufbuild/cel/ext';
import { nearest } from '../errors.js';
import type { Operand } from './equality.js';
import { ANY, kindOf, written, type Shape } from './shape.js';

export const environment: CelEnv = celEnv({ funcs: strings });

const MACROS: Record<string, string> = {
  has: "has(a.b) takes a field; for a key, write 'b' in a",
  ...Object.fromEntries(
    ['exists', 'all', 'exists_one', 'filter', 'map'].map((name) => [name, `write it as list.${name}(one, ...)`]),
  ),
};

/** What other languages call them. */
const OTHER_NAMES: Record<string, string> = {
  beginsWith: 'startsWith',
  hasPrefix: 'startsWith',
  hasSuffix: 'endsWith',
  includes: 'contains',
  len: 'size',
  length: 'size',
  some: 'exists',
  any: 'exists',
  every: 'all',
  toLowerCase: 'lowerAscii',
  toUpperCase: 'upperAscii',
};

/** These parse their argument, so one that is written out can be tried now. */
const TRIALS = new Map(
  Object.entries({ matches: "''.matches(text)", duration: 'duration(text)', timestamp: 'timestamp(text)' }),
);

export function unknownFunction(name: string): Error {
  if (Object.hasOwn(MACROS, name)) return new Error(`calls ${name} wrongly: ${MACROS[name]}`);
  const known = [...environment.funcs].map((one) => one.name).filter((one) => !isOperator(one));
  const meant = nearest(name, [...known, ...Object.keys(MACROS), ...Object.keys(OTHER_NAMES)]);
  const hint = meant ? `; did you mean ${OTHER_NAMES[meant] ?? meant}?` : '';
  return new Error(`calls the unknown function ${name}${hint}`);
}

/** The result of a call, or why it always fails. */
export function resultOf(name: string, target: Operand | undefined, args: Operand[]): Shape | string {
  const overloads = [...(environment.funcs.find(name) ?? [])];
  const fitting = overloads.filter((overload) => accepts(overload, target, args));
  const [first] = fitting;
  if (!first) {
    const types = [...(target ? [target] : []), ...args].map(({ shape }) => shape.type).join(' and ');
    return `takes no ${types || 'empty call'}; ${remedyFor(name, overloads, target, args)}`;
  }
  const literal = args[0]?.shape.literal;
  const trial = TRIALS.get(name);
  const tried = trial && typeof literal === 'string' && plan(environment, parse(trial))({ text: literal });
  if (isCelError(tried)) return `cannot read ${written(literal)}: ${tried.message}`;
  if (fitting.some(({ result }) => result.name !== first.result.name)) return ANY;
  // A number that is cast is still one of its values.
  const values =
    ['int', 'double'].includes(name) && args[0]?.shape.type === 'double' ? args[0].shape.values : undefined;
  return { type: first.result.name, values };
}

export function isOperator(name: string): boolean {
  return !/^[a-z]/i.test(name);
}

function accepts(overload: CelFunc, target: Operand | undefined, args: Operand[]): boolean {
  const fits = (wanted: { name: string } | undefined, given: Operand | undefined): boolean =>
    wanted && given ? [wanted.name, 'dyn'].includes(given.shape.type) || wanted.name === 'dyn' : !wanted && !given;
  return (
    fits(overload.target, target) &&
    overload.arguments.length === args.length &&
    overload.arguments.every((wanted, index) => fits(wanted, args[index]))
  );
}

function remedyFor(name: string, overloads: CelFunc[], target: Operand | undefined, args: Operand[]): string {
  const [first, second] = args;
  if (target && first && ['list', 'map'].includes(target.shape.type)) {
    const form =
      name === 'contains' ? `${first.text} in ${target.text}` : `${target.text}.exists(one, one.${name}(...))`;
    return `did you mean ${form}?`;
  }
  if (name === '@in' && second?.shape.type === 'string') return `did you mean ${second.text}.contains(${first?.text})?`;
  if (!isOperator(name)) return `it is called as ${overloads.map(({ id }) => id).join(' or ')}`;
  const field = args.find(({ shape }) => shape.literal === undefined && ['string', 'double'].includes(shape.type));
  if (field && args.some(({ shape }) => shape.type === 'int')) return `did you mean int(${field.text})?`;
  return args.map(({ text, shape }) => `${text} is ${kindOf(shape)}`).join(', and ');
}
