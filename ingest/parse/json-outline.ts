import { BadEvents, LIMITS } from './limits.js';

/** A stretch of the text, with the number of JSON values in it. */
export interface Span {
  start: number;
  end: number;
  values: number;
}

export interface Outline extends Span {
  /** Of the array that is the document, or else of the one under a list key. */
  items: Span[];
}

/** `{"events": [` puts an event two levels down. */
const MAX_DEPTH = LIMITS.nesting + 2;
const LIST_KEYS = ['"events"', '"Events"'];

/** Finds where the object or array at `start` and its events end. It checks the limits, and builds no value. */
export function outline(text: string, start: number, valuesLeft: number, listKeys = LIST_KEYS): Outline {
  const items: Span[] = [];
  let [at, depth, values, listDepth, isAfterListKey] = [start, 0, 0, 0, false];
  let item: Span | undefined;
  const endItem = (open: Span): void => {
    // One more than a batch may have is enough to refuse it.
    if (items.length <= LIMITS.batchEvents) items.push({ start: open.start, end: at, values: values - open.values });
  };

  for (; at < text.length; at++) {
    const character = text[at];
    if (character === '"') {
      if (depth === 1) isAfterListKey = listKeys.some((key) => text.startsWith(key, at));
      at = endOfString(text, at);
    } else if (character === '}' || character === ']') {
      if (item && depth === listDepth) {
        endItem(item);
        item = undefined;
      }
      if (--depth === 0) return { start, end: at + 1, values, items };
    } else if (character === '{' || character === '[' || character === ',') {
      if (character !== ',' && ++depth > MAX_DEPTH) throw tooDeep(lineAt(text, start));
      if (++values > valuesLeft) throw tooManyValues();
      if (character === '[' && !listDepth && (depth === 1 || (depth === 2 && isAfterListKey))) listDepth = depth;
      else if (item && depth === listDepth) endItem(item);
      else continue;
      item = { start: at + 1, end: text.length, values };
    }
  }
  if (item) endItem(item);
  return { start, end: text.length, values, items };
}

export function lineAt(text: string, position: number): number {
  let line = 1;
  for (let at = 0; at < position; at++) if (text[at] === '\n') line++;
  return line;
}

function endOfString(text: string, start: number): number {
  let at = start + 1;
  while (at < text.length && text[at] !== '"') at += text[at] === '\\' ? 2 : 1;
  return at;
}

function tooDeep(line: number): BadEvents {
  return new BadEvents(400, `line ${line} starts JSON nested deeper than ${LIMITS.nesting} levels, or left unclosed`);
}

function tooManyValues(): BadEvents {
  return new BadEvents(413, `the batch has more than ${LIMITS.batchValues} values; send it in parts`);
}
