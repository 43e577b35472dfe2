/** The functions of text/template. NVSentinel adds none. */
import { TemplateError } from './syntax.js';
import { Enum, GoMap, Struct, type Seals, type Value } from './values.js';

type GoFunction = (operands: Value[], seals: Seals) => Value;

const VERB = /%([-+# 0]*)(\d{0,3})(?:\.(\d{1,2}))?(.?)/g;
const RADIX: Record<string, number> = { d: 10, x: 16, X: 16, o: 8, b: 2 };
const HTML: Record<string, string> = { '"': '&#34;', "'": '&#39;', '&': '&amp;', '<': '&lt;', '>': '&gt;' };

export const FUNCTIONS = new Map<string, GoFunction>(
  Object.entries({
    not: ([value = null], seals) => !seals.isTrue(value),
    eq: ([first = null, ...others], seals) => others.some((other) => compare(first, other, seals) === 0),
    ne: ordering((sign) => sign !== 0),
    lt: ordering((sign) => sign < 0),
    le: ordering((sign) => sign <= 0),
    gt: ordering((sign) => sign > 0),
    ge: ordering((sign) => sign >= 0),
    len: ([value = null], seals) => (value instanceof GoMap ? value.entries.size : sequenceOf(value, seals).length),
    index: ([value = null, ...keys], seals) => keys.reduce<Value>((from, key) => itemOf(from, key, seals), value),
    slice,
    print,
    println: (operands, seals) => `${operands.map((value) => seals.print(value)).join(' ')}\n`,
    printf,
    quote: (operands, seals) => seals.quote(print(operands, seals)),
    html: escaping((text) => text.replace(/["'&<>]/g, (sign) => HTML[sign] ?? sign)),
    js: escaping((text) =>
      text.replace(/[\\'"]/g, '\\$&').replace(/[<>&=]|[^ -\uffff]/g, (sign) => `\\u${hex(sign.charCodeAt(0), 4)}`),
    ),
    urlquery: escaping((text) =>
      [...Buffer.from(text)]
        .map((byte) =>
          String.fromCharCode(byte)
            .replace(/[^\w.~ -]/, `%${hex(byte, 2)}`)
            .replace(' ', '+'),
        )
        .join(''),
    ),
  } satisfies Record<string, GoFunction>),
);

function ordering(holds: (sign: number) => boolean): GoFunction {
  return (operands, seals) => {
    const [a = null, b = null] = operands;
    if (operands.length !== 2) throw new TemplateError('a comparison takes two values');
    return holds(compare(a, b, seals));
  };
}

function compare(first: Value, second: Value, seals: Seals): number {
  const [a, b] = [first, second].map((value) => {
    if (value instanceof Enum) return value.number;
    if (value instanceof Struct && value.isNil) return null;
    return typeof value === 'string' ? seals.open(value) : value;
  });
  if (a === null || b === null) return Number(a !== b);
  if (typeof a === 'string' && typeof b === 'string') return Buffer.compare(Buffer.from(a), Buffer.from(b));
  if (typeof a === typeof b && typeof a !== 'object') return Number(a) - Number(b);
  const hint =
    first instanceof Enum || second instanceof Enum ? '; an action is a number, and its .String is text' : '';
  throw new TemplateError(`it compares values of different types, which fails in NVSentinel too${hint}`);
}

/** Go counts text in bytes. */
function sequenceOf(value: Value, seals: Seals): Value[] | Buffer {
  if (typeof value === 'string') return Buffer.from(seals.open(value));
  if (Array.isArray(value)) return value;
  throw new TemplateError('it takes something for a list that is none');
}

function itemOf(from: Value, key: Value, seals: Seals): Value {
  if (from instanceof GoMap && typeof key === 'string') return from.entries.get(seals.open(key)) ?? from.missing;
  const items = sequenceOf(from, seals);
  const item = typeof key === 'number' ? items[key] : undefined;
  if (item === undefined)
    throw new TemplateError(`it asks for item ${seals.open(seals.print(key))} of ${items.length}`);
  return item;
}

function slice([value = null, ...bounds]: Value[], seals: Seals): Value {
  const items = sequenceOf(value, seals);
  const [start = 0, end = items.length] = bounds.map((bound) => (typeof bound === 'number' ? bound : NaN));
  if (!(start >= 0 && start <= end && end <= items.length)) {
    throw new TemplateError(`it asks for items ${start} to ${end} of ${items.length}`);
  }
  return Array.isArray(items) ? items.slice(start, end) : seals.seal(items.toString('utf8', start, end));
}

/** A space goes between two operands of which neither is text. */
function print(operands: Value[], seals: Seals): string {
  const isText = (index: number): boolean => index < 0 || typeof operands[index] === 'string';
  return operands.map((value, index) => (isText(index - 1) || isText(index) ? '' : ' ') + seals.print(value)).join('');
}

function escaping(escape: (text: string) => string): GoFunction {
  return (operands, seals) => seals.seal(escape(seals.open(print(operands, seals))));
}

function printf([format, ...operands]: Value[], seals: Seals): string {
  if (typeof format !== 'string') throw new TemplateError('printf needs a format');
  const text = format.replace(
    VERB,
    (_all, flags: string, width: string, precision: string | undefined, verb: string) => {
      if (verb === '%') return verb;
      if (operands.length === 0) throw new TemplateError(`printf has no value for %${verb}`);
      const one = (value: Value): string => {
        if (Array.isArray(value)) return `[${value.map(one).join(' ')}]`;
        if (value instanceof GoMap)
          return `map[${seals
            .entriesOf(value)
            .map((entry) => entry.map(one).join(':'))
            .join(' ')}]`;
        const written = formatted(value, verb, precision, seals);
        const lacking = width ? Math.max(0, Number(width) - [...seals.open(written)].length) : 0;
        if (flags.includes('-')) return written + ' '.repeat(lacking);
        return (flags.includes('0') ? '0' : ' ').repeat(lacking) + written;
      };
      return one(operands.shift() ?? null);
    },
  );
  if (operands.length > 0) throw new TemplateError('printf has more values than its format takes');
  return text;
}

function formatted(value: Value, verb: string, precision: string | undefined, seals: Seals): string {
  const number = value instanceof Enum ? value.number : value;
  if (typeof number === 'number' && (verb === 'd' || (Object.hasOwn(RADIX, verb) && !(value instanceof Enum)))) {
    const digits = number.toString(RADIX[verb]);
    return verb === 'X' ? digits.toUpperCase() : digits;
  }
  if (typeof value === 'number' && verb === 'f') return value.toFixed(Number(precision ?? 6));
  const isText = typeof value !== 'number' && typeof value !== 'boolean';
  if (!(isText ? /[vsqx]/ : /[vt]/).test(verb)) throw new TemplateError(`printf's %${verb} does not fit its value`);
  const whole = seals.print(value);
  const text = precision && isText ? seals.seal([...seals.open(whole)].slice(0, Number(precision)).join('')) : whole;
  if (verb === 'x') return seals.seal(Buffer.from(seals.open(text)).toString('hex'));
  return verb === 'q' ? seals.quote(text) : text;
}

function hex(code: number, digits: number): string {
  return code.toString(16).toUpperCase().padStart(digits, '0');
}
