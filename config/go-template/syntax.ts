/** The syntax of Go's text/template, which NVSentinel's templates are written in. */
import { clip } from '../../core/text.js';

export class TemplateError extends Error {
  override readonly name = 'TemplateError';
}

/** What an operand starts with; `fields` follow it, as in `(index .A 0).B.C`. */
export type Operand = { fields: string[] } & (
  | { kind: 'constant'; value: string | number | boolean | null }
  | { kind: 'variable' | 'function'; name: string }
  | { kind: 'group'; pipeline: Pipeline }
);

export interface Pipeline {
  variables: string[];
  /** With `=` the variables exist already. */
  assigns: boolean;
  commands: Operand[][];
}

export type Part = { line: number } & (
  | { kind: 'text'; text: string }
  | { kind: 'print'; pipeline: Pipeline }
  | { kind: 'if' | 'with' | 'range'; pipeline: Pipeline; body: Part[]; otherwise: Part[] }
  | { kind: 'template'; name: string; pipeline?: Pipeline }
  | { kind: 'break' | 'continue' }
);

export interface Syntax {
  parts: Part[];
  definitions: Map<string, Part[]>;
  /** Each function and field that it names, whether or not a run would reach it. */
  names: { kind: 'function' | 'field'; name: string; line: number }[];
}

interface Piece {
  line: number;
  text?: string;
  words: string[];
}

const MAX_CHARS = 65_536;
const MAX_DEPTH = 16;
const COMMENT = /\/\*[^]*?\*\/(?=(\s-)?\}\})/y;
const CLOSE = /\s+-\}\}|\s*\}\}/y;
const WORD = /\s*("(?:[^"\\\n]|\\.)*"|`[^`]*`|'(?:[^'\\\n]|\\.)+'|:=|[=,|(]|\)(?:\.\w+)*|[\w$.+-]+)/y;
const ESCAPE = /\\(?:x(\w{2})|u(\w{4})|U(\w{8})|([0-7]{3})|([^]))/g;
const ESCAPED: Record<string, string> = { a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' };

export function parseGoTemplate(text: string): Syntax {
  if (text.length > MAX_CHARS) throw new TemplateError(`it is longer than ${MAX_CHARS} characters`);
  return new Parser(piecesOf(text)).all();
}

/** A dash inside the braces trims the white space outside them. */
function piecesOf(source: string): Piece[] {
  const pieces: Piece[] = [];
  let [position, line, trims] = [0, 1, false];
  const take = (pattern: RegExp): RegExpExecArray | null => {
    pattern.lastIndex = position;
    const found = pattern.exec(source);
    position += found?.[0].length ?? 0;
    line += (found?.[0].split('\n').length ?? 1) - 1;
    return found;
  };
  for (;;) {
    const [, before = '', opening] = take(/([^]*?)(\{\{(?:-\s)?|$)/y) ?? [];
    const text = trims ? before.trimStart() : before;
    pieces.push({ line, text: opening?.includes('-') ? text.trimEnd() : text, words: [] });
    if (!opening) return pieces;
    const action: Piece = { line, words: [] };
    if (!take(COMMENT)) pieces.push(action);
    let closing;
    while (!(closing = take(CLOSE))) {
      const word = take(WORD)?.[1];
      if (word === undefined) {
        const rest = source.slice(position).trim();
        const cause = rest.includes('}}')
          ? `${clip(rest.split('\n')[0] ?? '', 30)} is not understood`
          : 'a {{ is never closed';
        throw new TemplateError(`line ${action.line}: ${cause}`);
      }
      action.words.push(word);
    }
    trims = closing[0].includes('-');
  }
}

class Parser {
  private readonly syntax: Syntax = { parts: [], definitions: new Map(), names: [] };
  private position = 0;
  private line = 1;
  private words: string[] = [];

  constructor(private readonly pieces: Piece[]) {}

  all(): Syntax {
    const { parts, end } = this.parts(0);
    if (end) this.fail(`its {{ ${end} }} has no {{ if }}`);
    return { ...this.syntax, parts };
  }

  /** Up to the next `else` or `end`. */
  private parts(depth: number): { parts: Part[]; end?: string } {
    if (depth > MAX_DEPTH) this.fail(`it is nested deeper than ${MAX_DEPTH} levels`);
    const parts: Part[] = [];
    for (let piece; (piece = this.pieces[this.position++]);) {
      ({ line: this.line, words: this.words } = piece);
      const [first] = this.words;
      if (first === 'end' || first === 'else') return { parts, end: this.words.shift() };
      parts.push(piece.text === undefined ? this.action(depth) : { kind: 'text', text: piece.text, line: this.line });
    }
    return { parts };
  }

  private action(depth: number): Part {
    const { line, words } = this;
    const [kind] = words;
    if (kind === 'if' || kind === 'with' || kind === 'range') {
      words.shift();
      const pipeline = this.whole();
      const { parts: body, end } = this.parts(depth + 1);
      // `else if` is an `if` inside the `else`, which shares its `end`.
      if (end === 'else' && this.words.length > 0) {
        if (this.words[0] !== kind) this.fail(`{{ else ${this.words[0]} }} cannot follow {{ ${kind} }}`);
        return { kind, line, pipeline, body, otherwise: [this.action(depth + 0.1)] };
      }
      if (!end) this.fail('an {{ end }} is missing');
      return { kind, line, pipeline, body, otherwise: end === 'else' ? this.body(depth) : [] };
    }
    if (kind === 'define' || kind === 'block' || kind === 'template') {
      const [, quoted = ''] = words.splice(0, 2);
      if (!/^["`]/.test(quoted)) this.fail(`{{ ${kind} }} needs a name in quotes`);
      const name = unquote(quoted);
      const pipeline = words.length > 0 ? this.whole() : undefined;
      if (kind !== 'template') this.syntax.definitions.set(name, this.body(depth));
      return kind === 'define' ? { kind: 'text', text: '', line } : { kind: 'template', name, pipeline, line };
    }
    return kind === 'break' || kind === 'continue' ? { kind, line } : { kind: 'print', pipeline: this.whole(), line };
  }

  private body(depth: number): Part[] {
    const { parts, end } = this.parts(depth + 1);
    return end === 'end' ? parts : this.fail('an {{ end }} is missing');
  }

  private whole(): Pipeline {
    const pipeline = this.pipeline(0);
    return this.words.length === 0 ? pipeline : this.fail('a ) has no (');
  }

  private pipeline(depth: number): Pipeline {
    const { words } = this;
    if (depth > MAX_DEPTH) this.fail(`it is nested deeper than ${MAX_DEPTH} levels`);
    const sign = words[1] === ',' ? 3 : 1;
    const head = words[0]?.startsWith('$') && /^:?=$/.test(words[sign] ?? '') ? words.splice(0, sign + 1) : [];
    const commands: Operand[][] = [];
    do {
      const operands: Operand[] = [];
      while (words[0] && !/^[|)]/.test(words[0])) operands.push(this.operand(depth));
      if (operands.length === 0) this.fail('a value is missing');
      commands.push(operands);
    } while (words[0] === '|' && words.shift());
    return { variables: head.filter((word) => word.startsWith('$')), assigns: head.at(-1) === '=', commands };
  }

  private operand(depth: number): Operand {
    const word = this.words.shift() ?? '';
    if (word === '(') {
      const pipeline = this.pipeline(depth + 1);
      return { kind: 'group', pipeline, fields: this.fieldsOf(this.words.shift() ?? this.fail('a ( has no )')) };
    }
    const value = constantOf(word);
    if (value !== undefined) return { kind: 'constant', value, fields: [] };
    if (word === '.') return { kind: 'variable', name: '.', fields: [] };
    const [, name] = /^(\$\w*|)(\.[A-Za-z_]\w*)*$/.exec(word) ?? [];
    if (name !== undefined) return { kind: 'variable', name: name || '.', fields: this.fieldsOf(word) };
    if (!/^[A-Za-z_]\w*$/.test(word)) this.fail(`${clip(word, 30)} is not understood`);
    this.syntax.names.push({ kind: 'function', name: word, line: this.line });
    return { kind: 'function', name: word, fields: [] };
  }

  private fieldsOf(word: string): string[] {
    const fields = word.split('.').slice(1);
    for (const name of fields) this.syntax.names.push({ kind: 'field', name, line: this.line });
    return fields;
  }

  private fail(cause: string): never {
    throw new TemplateError(`line ${this.line}: ${cause}`);
  }
}

function constantOf(word: string): string | number | boolean | null | undefined {
  if (/^["`]/.test(word)) return unquote(word);
  if (word.startsWith("'")) return unquote(word).codePointAt(0);
  if (word === 'true' || word === 'false') return word === 'true';
  if (word === 'nil') return null;
  const number = /^[+-]?\.?\d/.test(word) ? Number(word.replace(/^0(?=[0-7]+$)/, '0o').replaceAll('_', '')) : NaN;
  return Number.isNaN(number) ? undefined : number;
}

function unquote(word: string): string {
  if (word.startsWith('`')) return word.slice(1, -1);
  return word
    .slice(1, -1)
    .replace(ESCAPE, (_all, x?: string, u?: string, wide?: string, octal?: string, letter = '') => {
      if (letter) return ESCAPED[letter as string] ?? (letter as string);
      const code = octal ? parseInt(octal, 8) : Number(`0x${x ?? u ?? wide}`);
      if (!(code <= 0x10ffff)) throw new TemplateError(`${clip(word, 30)} has an escape that is not valid`);
      return String.fromCodePoint(code);
    });
}
