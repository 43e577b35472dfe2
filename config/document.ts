import { closeSync, openSync, readSync } from 'node:fs';
import { parse as parseTomlText, TomlError } from 'smol-toml';
import { Composer, isScalar, Lexer, LineCounter, Parser, visit, type CST, type Document } from 'yaml';
import { messageOf } from '../core/text.js';
import { decodeText } from '../platform/decode.js';
import { isMapping } from '../platform/mapping.js';
import { ConfigError, formatPath, quote, type KeyPath } from './errors.js';

const FILE_LIMITS = { bytes: 1024 * 1024, nesting: 64, aliases: 1000, values: 100_000 };

const TOO_DEEP = `is nested deeper than ${FILE_LIMITS.nesting} levels`;

const READ_FAILURES: Record<string, string> = {
  ENOENT: 'there is no such file',
  EISDIR: 'is a folder, not a file',
  EACCES: 'permission to read it is denied',
};

/** Reads one byte past the limit at most, since a pipe has no size to ask for. */
export function readBytes(file: string): Buffer {
  const buffer = Buffer.allocUnsafe(FILE_LIMITS.bytes + 1);
  let size = 0;
  let descriptor: number | undefined;
  try {
    descriptor = openSync(file, 'r');
    for (let read = 1; read > 0 && size < buffer.length; size += read) {
      read = readSync(descriptor, buffer, size, buffer.length - size, null);
    }
  } catch (error) {
    throw new ConfigError(`${file}: ${READ_FAILURES[(error as NodeJS.ErrnoException).code ?? ''] ?? messageOf(error)}`);
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
  if (size > FILE_LIMITS.bytes) throw new ConfigError(`${file}: is larger than the limit of 1 MiB`);
  return buffer.subarray(0, size);
}

/** The file's content as plain data. Undefined if it holds only blanks and comments. */
export function parseDocument(file: string, bytes: Buffer): unknown {
  return parsing(file, bytes, (text) => {
    const contents = /\.toml$/i.test(file) ? [parseToml(file, text)] : parseYaml(file, text, true);
    if (contents.length > 1) throw new Error('holds several YAML documents; merge them into one');
    return plainCopy(contents[0]);
  });
}

/** As Helm and Kubernetes read YAML: there may be several documents, and of two equal keys the later counts. */
export function parseTheirYaml(file: string, bytes: Buffer): unknown[] {
  return parsing(file, bytes, (text) => parseYaml(file, text, false).map(plainCopy));
}

function parsing<T>(file: string, bytes: Buffer, parse: (text: string) => T): T {
  try {
    return parse(decodeText(bytes).replace(/\r\n?/g, '\n'));
  } catch (error) {
    throw error instanceof ConfigError ? error : new ConfigError(`${file}: ${messageOf(error)}`);
  }
}

/** Text copied from a web page fails for a reason that no editor shows. */
function syntaxError(file: string, text: string, problems: string[]): ConfigError {
  const line = text.split('\n').findIndex((content) => content.includes('\u00a0')) + 1;
  const hint = line > 0 ? [`${file}:${line}: has a no-break space; replace it with an ordinary one`] : [];
  return new ConfigError([...hint, ...problems]);
}

function parseToml(file: string, text: string): unknown {
  try {
    const table = parseTomlText(text);
    return Object.keys(table).length > 0 ? table : undefined;
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    // The rest of the message quotes the file, passwords included.
    throw syntaxError(file, text, [`${file}:${error.line}:${error.column}: ${error.message.split('\n')[0]}`]);
  }
}

function parseYaml(file: string, text: string, keysOnce: boolean): unknown[] {
  const lineCounter = new LineCounter();
  // The library's own search for duplicate keys takes quadratic time.
  const options = { merge: true, uniqueKeys: false, logLevel: 'error' } as const;
  const documents = [...new Composer(options).compose(syntaxOf(text, lineCounter))];

  const problems = documents.flatMap((document) => problemsOf(document, keysOnce));
  if (problems.length > 0) {
    const lines = problems.map(({ offset, cause }) => {
      const { line, col } = lineCounter.linePos(offset);
      return `${file}:${line}:${col}: ${cause}`;
    });
    throw syntaxError(file, text, [...new Set(lines)]);
  }

  return documents
    .map((document): unknown => document.toJS({ maxAliasCount: FILE_LIMITS.aliases }))
    .filter((content) => content !== null);
}

/** Gives up as soon as the text is too deep, long before the library would run out of stack. */
function* syntaxOf(text: string, lineCounter: LineCounter): Generator<CST.Token> {
  const parser = new Parser(lineCounter.addNewLine);
  lineCounter.addNewLine(0);
  for (const lexeme of new Lexer().lex(text)) {
    yield* parser.next(lexeme);
    // The document and the current scalar are on the stack too.
    if (parser.stack.length > FILE_LIMITS.nesting + 2) throw new Error(TOO_DEEP);
  }
  yield* parser.end();
}

function problemsOf(document: Document.Parsed, keysOnce: boolean): { offset: number; cause: string }[] {
  const problems = [...document.errors, ...document.warnings].map(({ code, pos, message }) => ({
    offset: pos[0],
    cause: code === 'TAG_RESOLVE_FAILED' ? `${message}; put quotes around text that starts with !` : message,
  }));
  if (problems.length > 0) return problems;

  let aliases = 0;
  visit(document, {
    Alias() {
      if (++aliases > FILE_LIMITS.aliases) throw new Error(`has more than ${FILE_LIMITS.aliases} YAML aliases`);
    },
    Map(_key, map) {
      const seen = new Set<string>();
      for (const { key } of map.items) {
        const offset = (isScalar(key) ? key : map).range?.[0] ?? 0;
        const name = isScalar(key) ? String(key.value) : undefined;
        if (name === undefined)
          problems.push({ offset, cause: 'a key must be text; put quotes around a {{ variable }}' });
        else if (keysOnce && seen.has(name)) problems.push({ offset, cause: `the key ${quote(name)} is given twice` });
        else seen.add(name);
      }
    },
  });
  return problems;
}

/** A copy with aliases expanded and dates as text. The limits also end an alias that contains itself. */
function plainCopy(document: unknown): unknown {
  let values = 0;
  function copy(value: unknown, path: KeyPath): unknown {
    if (path.length > FILE_LIMITS.nesting) throw new Error(TOO_DEEP);
    if (++values > FILE_LIMITS.values) throw new Error(`holds more than ${FILE_LIMITS.values} values`);
    if (path.at(-1) === '__proto__') throw new Error(`${formatPath(path)}: this key is not allowed`);
    if (value instanceof Date) return value.toISOString();
    if (Array.isArray(value)) return value.map((item, index) => copy(item, [...path, index]));
    if (!isMapping(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, copy(item, [...path, key])]));
  }
  return copy(document, []);
}
