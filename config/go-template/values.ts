/** The Go values that a template works with. */
import { compareText } from '../../core/text.js';
import { TemplateError } from './syntax.js';

/** A value of a protobuf enum compares as its number, and prints as its name. */
export class Enum {
  constructor(
    readonly name: string,
    readonly number: number,
  ) {}
}

export type Member = Value | ((...operands: Value[]) => Value);

export class Struct {
  constructor(
    readonly members: Record<string, Member>,
    /** As a nil pointer is, whose getters still work. */
    readonly isNil = false,
  ) {}
}

export class GoMap {
  readonly entries: Map<string, Value>;

  /** `missing` is what `index` gives for a key that it lacks. */
  constructor(
    entries: [string, Value][],
    readonly missing: Value,
  ) {
    this.entries = new Map(entries);
  }
}

export type Value = null | boolean | number | string | Enum | Struct | GoMap | Value[];

const SEAL = /"\ue002(\d+)\ue001"|[\ue000\ue002](\d+)\ue001/g;

type Sealed = { text: string } | { quoted: string } | { variable: string };

/**
 * Go prints an event's text into YAML, where a quote or a line break could add fields to the object. Here a seal is
 * printed in its place, which YAML takes for a plain word, and is opened once the object is parsed.
 */
export class Seals {
  private readonly sealed: Sealed[] = [];
  private readonly byText = new Map<string, string>();

  seal(text: string): string {
    if (text === '') return text;
    if (!this.byText.has(text)) this.byText.set(text, `\ue000${this.sealed.push({ text }) - 1}\ue001`);
    return this.byText.get(text) ?? '';
  }

  /** For text that is not known yet. It can be printed, and nothing can depend on it. */
  later(variable: string): string {
    return `\ue000${this.sealed.push({ variable }) - 1}\ue001`;
  }

  /** YAML takes the quotes off. Where it does not, as in a block of JSON, the text between them is escaped. */
  quote(text: string): string {
    return `"\ue002${this.sealed.push({ quoted: text }) - 1}\ue001"`;
  }

  /** In one pass, so that text which looks like a seal stays as it is. */
  open(text: string, spell?: (variable: string, inQuotes: boolean) => string): string {
    return text.replace(SEAL, (seal, inQuotes?: string, bare?: string) => {
      const sealed = this.sealed[Number(inQuotes ?? bare)];
      if (!sealed) return seal;
      if ('text' in sealed) return sealed.text;
      if ('quoted' in sealed) {
        if (!inQuotes) return this.open(sealed.quoted, spell);
        return JSON.stringify(this.open(sealed.quoted, spell && ((variable) => spell(variable, true))));
      }
      if (!spell) throw new TemplateError('it depends on the node or the event');
      return spell(sealed.variable, false);
    });
  }

  /** Keys come in order, as Go has them. */
  entriesOf(map: GoMap): [string, Value][] {
    return [...map.entries].sort(([a], [b]) => compareText(a, b)).map(([key, value]) => [this.seal(key), value]);
  }

  isTrue(value: Value): boolean {
    if (value instanceof Struct) return !value.isNil;
    if (value instanceof Enum) return value.number !== 0;
    if (value instanceof GoMap) return value.entries.size > 0;
    if (Array.isArray(value)) return value.length > 0;
    return Boolean(typeof value === 'string' ? this.open(value) : value);
  }

  /** As `%v` does. */
  print(value: Value): string {
    if (value instanceof Enum) return value.name;
    if (Array.isArray(value)) return `[${value.map((item) => this.print(item)).join(' ')}]`;
    if (value instanceof GoMap) {
      return `map[${this.entriesOf(value)
        .map(([key, item]) => `${key}:${this.print(item)}`)
        .join(' ')}]`;
    }
    if (!(value instanceof Struct)) return String(value ?? '<nil>');
    const { String: toText } = value.members;
    if (value.isNil) return '<nil>';
    if (typeof toText === 'function') return this.print(toText());
    throw new TemplateError(`it prints a whole structure; name one of its fields`);
  }
}
