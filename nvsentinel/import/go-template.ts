/** As much of Go's text/template as can be worked out before the event is known. */
import { clip } from '../../core/text.js';

/** Plain to YAML wherever it stands. */
export const MARKER = '__lazaret__';

/** Text that is only known when a node is repaired. It can be printed, and nothing can depend on it. */
export function later(variable: string): string {
  return `${MARKER}${variable}${MARKER}`;
}

/** A list has one item, which stands for all. */
export type Value = string | number | boolean | [string];
export type Inputs = Map<string, Value>;

type Part = string | { print: string } | Block;

interface Block {
  keyword: string;
  /** The last may have no expression, and is then the `else`. */
  branches: { expression?: string; parts: Part[] }[];
}

const MAX_CHARS = 65_536;
const MAX_DEPTH = 16;
const WORD = /"(?:[^"\\]|\\.)*"|`[^`]*`|[()|]|[^\s()|]+/g;

export function renderGoTemplate(template: string, inputs: Inputs): string {
  if (template.length > MAX_CHARS) throw new Error(`it is longer than ${MAX_CHARS} characters`);
  return render(parse(template), inputs);
}

function parse(template: string): Part[] {
  const root: Block = { keyword: '', branches: [{ parts: [] }] };
  const open = [root];
  const add = (part: Part): unknown => open.at(-1)?.branches.at(-1)?.parts.push(part);
  for (const piece of piecesOf(template)) {
    if ('text' in piece) {
      add(piece.text);
      continue;
    }
    const [, keyword, expression] = /^(if|range|else\s+if|else|end)\b\s*([^]*)$/.exec(piece.action) ?? [];
    if (keyword === 'if' || keyword === 'range') {
      const block = { keyword, branches: [{ expression, parts: [] }] };
      add(block);
      if (open.push(block) > MAX_DEPTH) throw new Error(`it is nested deeper than ${MAX_DEPTH} levels`);
    } else if (keyword) {
      if (open.length === 1) throw new Error(`its {{ ${keyword} }} has no {{ if }}`);
      if (keyword === 'end') open.pop();
      else open.at(-1)?.branches.push({ expression: expression || undefined, parts: [] });
    } else if (!piece.action.startsWith('/*')) {
      add({ print: piece.action });
    }
  }
  if (open.length > 1) throw new Error('an {{ end }} is missing');
  return root.branches[0]?.parts ?? [];
}

/** A dash inside the braces trims the white space outside them. */
function* piecesOf(template: string): Generator<{ text: string } | { action: string }> {
  let trimsNext = false;
  for (let position = 0; ;) {
    const start = template.indexOf('{{', position);
    const end = template.indexOf('}}', start + 2);
    if (start >= 0 && end < 0) throw new Error('a {{ is never closed');
    const action = start < 0 ? '' : template.slice(start + 2, end);
    let text = template.slice(position, start < 0 ? undefined : start);
    if (trimsNext) text = text.trimStart();
    yield { text: /^-\s/.test(action) ? text.trimEnd() : text };
    if (start < 0) return;
    trimsNext = /\s-$/.test(action);
    yield { action: action.replace(/^-\s|\s-$/g, '').trim() };
    position = end + 2;
  }
}

function render(parts: Part[], inputs: Inputs): string {
  const texts = parts.map((part) => {
    if (typeof part === 'string') return part;
    if ('print' in part) return textOf(evaluate(part.print, inputs));
    if (part.keyword === 'if') {
      const taken = part.branches.find(
        ({ expression }) => expression === undefined || isTrue(evaluate(expression, inputs)),
      );
      return render(taken?.parts ?? [], inputs);
    }
    const [{ expression = '', parts: body = [] } = {}] = part.branches;
    const list = evaluate(expression, inputs);
    if (!Array.isArray(list)) throw new Error(`{{ range ${clip(expression, 60)} }} is not over a list`);
    return list.map((item) => render(body, new Map([...inputs, ['.', item]]))).join('');
  });
  return texts.join('');
}

function evaluate(expression: string, inputs: Inputs): Value {
  const words: string[] = [...(expression.match(WORD) ?? [])];
  if (words.length > 200) throw new Error('an expression is too long');

  function pipeline(): Value {
    let value = command([]);
    while (words[0] === '|' && words.shift()) value = command([value]);
    return value;
  }
  function command(piped: Value[]): Value {
    const name = /^(?!true$|false$)[a-z]\w*$/.test(words[0] ?? '') ? words.shift() : undefined;
    const operands: Value[] = [];
    while (words.length > 0 && words[0] !== '|' && words[0] !== ')') operands.push(operand());
    if (name) return call(name, [...operands, ...piped]);
    if (operands[0] !== undefined && operands.length + piped.length === 1) return operands[0];
    throw new Error(`{{ ${clip(expression, 60)} }} is not understood`);
  }
  function operand(): Value {
    const word = words.shift() ?? '';
    if (word === '(') {
      const inner = pipeline();
      words.shift();
      return inner;
    }
    if (word.startsWith('"')) return JSON.parse(word) as string;
    if (word.startsWith('`')) return word.slice(1, -1);
    if (/^(-?\d+|true|false)$/.test(word)) return JSON.parse(word) as number | boolean;
    const value = inputs.get(word.replace(/^\$(?=\.)/, ''));
    if (value === undefined) throw new Error(`Lazaret's templates have nothing for ${clip(word, 60)}`);
    return value;
  }
  return pipeline();
}

function call(name: string, values: Value[]): Value {
  const [first = '', ...rest] = values;
  switch (name) {
    case 'eq':
      return rest.some((other) => known(other) === known(first));
    case 'ne':
      return !call('eq', values);
    case 'not':
      return !isTrue(first);
    case 'and':
      return values.find((value) => !isTrue(value)) ?? values.at(-1) ?? '';
    case 'or':
      return values.find(isTrue) ?? values.at(-1) ?? '';
    case 'quote':
      return JSON.stringify(textOf(first));
    case 'printf':
      return String(known(first)).replace(/%(.?)/g, (_verb, letter: string) => {
        if (!/[sdvq]/.test(letter)) throw new Error(`printf's %${letter} is not understood`);
        const text = textOf(rest.shift() ?? '');
        return letter === 'q' ? JSON.stringify(text) : text;
      });
    default:
      throw new Error(`the function ${clip(name, 60)} is not understood`);
  }
}

/** A list counts as filled. If it is not, the resource gets an empty one. */
function isTrue(value: Value): boolean {
  return Array.isArray(value) || Boolean(known(value));
}

function known(value: Value): string | number | boolean {
  if (typeof value !== 'object' && !String(value).includes(MARKER)) return value;
  throw new Error("it has a condition on the node or the event, and Lazaret's templates have no conditions");
}

function textOf(value: Value): string {
  if (Array.isArray(value)) throw new Error('it prints a whole list');
  const text = String(value);
  if (text.length > MAX_CHARS) throw new Error(`it gives more than ${MAX_CHARS} characters`);
  return text;
}
