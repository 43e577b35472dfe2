import { printable } from '../../core/text.js';
import { JsonError, parseJson } from '../../platform/json.js';
import { BadEvents, LIMITS, tooManyEvents } from './limits.js';

/** `{"events": [` puts an event two levels down. */
const MAX_DEPTH = LIMITS.nesting + 2;

/** The objects and arrays that follow each other in the text, on one line each or on many. */
export function* jsonDocuments(text: string): Generator<unknown> {
  const nonBlank = /\S/g;
  const budget = { values: LIMITS.batchValues };
  for (let count = 1, found; (found = nonBlank.exec(text)); count++) {
    if (count > LIMITS.batchEvents) throw tooManyEvents();
    const start = found.index;
    if (found[0] !== '{' && found[0] !== '[') {
      throw notJson(lineAt(text, start), `expected { or [ but found ${JSON.stringify(text.slice(start, start + 20))}`);
    }
    nonBlank.lastIndex = endOfDocument(text, start, budget);
    yield parse(text, start, nonBlank.lastIndex);
  }
}

/** Checks the limits on the way, before any memory is spent on values. */
function endOfDocument(text: string, start: number, budget: { values: number }): number {
  let depth = 0;
  for (let at = start; at < text.length; at++) {
    const character = text[at];
    if (character === '"') {
      at = endOfString(text, at);
    } else if (character === '}' || character === ']') {
      if (--depth === 0) return at + 1;
    } else if (character === '{' || character === '[' || character === ',') {
      if (character !== ',' && ++depth > MAX_DEPTH) {
        throw new BadEvents(
          400,
          `line ${lineAt(text, start)} starts JSON nested deeper than ${LIMITS.nesting} levels, or left unclosed`,
        );
      }
      if (--budget.values < 0)
        throw new BadEvents(413, `the batch has more than ${LIMITS.batchValues} values; send it in parts`);
    }
  }
  return text.length;
}

function endOfString(text: string, start: number): number {
  let at = start + 1;
  while (at < text.length && text[at] !== '"') at += text[at] === '\\' ? 2 : 1;
  return at;
}

function parse(text: string, start: number, end: number): unknown {
  try {
    return parseJson(text.slice(start, end));
  } catch (error) {
    throw error instanceof JsonError ? notJson(lineAt(text, start) + error.line - 1, error.message) : error;
  }
}

function notJson(line: number, cause: string): BadEvents {
  return new BadEvents(400, `not valid JSON from line ${line}: ${printable(cause)}`);
}

function lineAt(text: string, position: number): number {
  let line = 1;
  for (let at = 0; at < position; at++) if (text[at] === '\n') line++;
  return line;
}
