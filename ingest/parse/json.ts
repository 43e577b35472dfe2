import { printable } from '../../core/text.js';
import { JsonError, parseJson } from '../../platform/json.js';
import { isMapping } from '../../platform/mapping.js';
import { lineAt, outline, type Outline, type Span } from './json-outline.js';
import { BadEvents, LIMITS, tooLargeEvent, tooManyEvents } from './limits.js';

/** A longer document is parsed one event at a time, since nothing else runs during a parse. */
const AT_ONCE_CHARS = 250_000;
/** Escapes make a character take up to six. */
const MAX_EVENT_CHARS = 16 * LIMITS.eventBytes;

/** The events in the objects and arrays that follow each other in the text. `index` gives the next one's, for errors. */
export function* writtenEvents(text: string, index: () => number): Generator<unknown> {
  const nonBlank = /\S/g;
  let valuesLeft: number = LIMITS.batchValues;
  for (let count = 1, found; (found = nonBlank.exec(text)); count++) {
    if (count > LIMITS.batchEvents) throw tooManyEvents();
    const start = found.index;
    if (found[0] !== '{' && found[0] !== '[') {
      throw notJson(lineAt(text, start), `expected { or [ but found ${JSON.stringify(text.slice(start, start + 20))}`);
    }
    const document = outline(text, start, valuesLeft);
    valuesLeft -= document.values;
    nonBlank.lastIndex = document.end;
    if (document.items.length + index() > LIMITS.batchEvents) throw tooManyEvents();
    if (document.end - start <= AT_ONCE_CHARS)
      yield* eventsIn(parseFrom(text.slice(start, document.end), () => lineAt(text, start)));
    else yield* oneByOne(text, document, index);
  }
}

function eventsIn(document: unknown): unknown[] {
  if (Array.isArray(document)) return document;
  if (!isMapping(document) || 'agent' in document || 'Agent' in document) return [document];

  const key = ['events', 'Events'].find((name) => name in document);
  if (key === undefined) return [document];
  const events = document[key] ?? [];
  if (Array.isArray(events)) return events;
  throw new BadEvents(400, 'events must be an array', undefined, 'events');
}

function* oneByOne(text: string, { items, ...document }: Outline, index: () => number): Generator<unknown> {
  const parseSpan = ({ start, end, values }: Span, before = ''): unknown => {
    const written = text.slice(start, end).trim();
    const line = (): number => lineAt(text, written ? text.indexOf(written.charAt(0), start) : end);
    if (values > LIMITS.eventBytes || before.length + written.length > MAX_EVENT_CHARS) {
      throw tooLargeEvent(index(), `, or is left unclosed on line ${line()}`);
    }
    return parseFrom(before.replaceAll('\n', ' ') + written, line);
  };
  const [first, last] = [items[0], items.at(-1)];
  if (!first || !last) return yield* eventsIn(parseSpan(document));

  const isEmpty = first === last && text.slice(first.start, first.end).trim() === '';
  for (const item of isEmpty ? [] : items) yield parseSpan(item);

  const opening = text.slice(document.start, first.start);
  const values = items.reduce((left, item) => left - item.values - 1, document.values);
  const frame = parseSpan({ start: last.end, end: document.end, values }, opening);
  if (eventsIn(frame).length > 0) throw tooLargeEvent(index() - items.length);
}

export function parseFrom(json: string, firstLine: () => number): unknown {
  try {
    return parseJson(json);
  } catch (error) {
    throw error instanceof JsonError ? notJson(firstLine() + error.line - 1, error.message) : error;
  }
}

function notJson(line: number, cause: string): BadEvents {
  return new BadEvents(400, `not valid JSON from line ${line}: ${printable(cause)}`);
}
