import type { IncomingEvent } from '../../core/event.js';
import { messageOf } from '../../core/text.js';
import { decodeText } from '../../platform/decode.js';
import { readEvent } from './event-schema.js';
import { writtenEvents } from './json.js';
import { BadEvents, checkEventSize, LIMITS, tooManyBytes, tooManyEvents } from './limits.js';
import { BadField } from './values.js';

export { BadEvents, LIMITS };

/** Reads one event, an array, `{"events": [...]}` or JSON Lines. One bad event refuses them all. */
export function parseEvents(body: Buffer, ownNode?: string): IncomingEvent[] {
  return [...readEvents(body, ownNode)];
}

/** The same, with little work between one event and the next. */
export function* readEvents(body: Buffer, ownNode?: string): Generator<IncomingEvent> {
  let index = 0;
  for (const value of writtenEvents(textOf(body), () => index)) {
    if (index === LIMITS.batchEvents) throw tooManyEvents();
    yield parseEvent(value, index, ownNode);
    index++;
  }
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

export function textOf(body: Buffer): string {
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
