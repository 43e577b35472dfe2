import type { IncomingEvent } from '../../core/event.js';
import { messageOf } from '../../core/text.js';
import { decodeText } from '../../platform/decode.js';
import { isMapping } from '../../platform/mapping.js';
import { readEvent } from './event-schema.js';
import { jsonDocuments } from './json.js';
import { BadEvents, checkEventSize, LIMITS, tooManyBytes, tooManyEvents } from './limits.js';
import { BadField } from './values.js';

export { BadEvents, LIMITS };

/** Reads one event, an array, `{"events": [...]}` or JSON Lines. One bad event refuses them all. */
export function parseEvents(body: Buffer, ownNode?: string): IncomingEvent[] {
  const events: IncomingEvent[] = [];
  for (const document of jsonDocuments(textOf(body))) {
    const written = eventsIn(document);
    if (events.length + written.length > LIMITS.batchEvents) throw tooManyEvents();
    for (const value of written) events.push(parseEvent(value, events.length, ownNode));
  }
  return events;
}

/** `index` is the event's place in its batch, for the error. `ownNode` stands in for a blank `nodeName`. */
export function parseEvent(value: unknown, index: number, ownNode?: string): IncomingEvent {
  checkEventSize(value, index);
  try {
    return readEvent(value, ownNode);
  } catch (error) {
    throw error instanceof BadField ? new BadEvents(400, error.message, index, error.field || undefined) : error;
  }
}

function textOf(body: Buffer): string {
  if (body.length > LIMITS.batchBytes) throw tooManyBytes();
  let text: string;
  try {
    text = decodeText(body);
  } catch (error) {
    throw new BadEvents(400, `the batch ${messageOf(error)}`);
  }
  if (!/\S/.test(text)) throw new BadEvents(400, 'the batch is empty; send one event or more as JSON');
  return text;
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
