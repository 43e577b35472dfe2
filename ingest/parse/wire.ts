import { PROCESSING_STRATEGIES, RECOMMENDED_ACTIONS, type IncomingEvent } from '../../core/event.js';
import { isMapping } from '../../platform/mapping.js';
import { parseEvent } from './events.js';

/** By field, in lower case as in NVSentinel's MongoDB: the numbers we know, and what any other is read as. */
const OPEN_ENUMS = new Map<string, { known: number[]; otherwise: number }>([
  ['recommendedaction', { known: Object.values(RECOMMENDED_ACTIONS), otherwise: RECOMMENDED_ACTIONS.UNKNOWN }],
  ['processingstrategy', { known: Object.values(PROCESSING_STRATEGIES), otherwise: PROCESSING_STRATEGIES.STORE_ONLY }],
]);

/** Reads an event that was a protobuf message. A newer monitor may use enum numbers that we lack, and is still heard. */
export function parseWireEvent(value: unknown, index: number, ownNode?: string): IncomingEvent {
  if (!isMapping(value)) return parseEvent(value, index, ownNode);
  const fields = Object.entries(value).map(([key, item]) => {
    const values = OPEN_ENUMS.get(key.toLowerCase());
    return [key, values && typeof item === 'number' && !values.known.includes(item) ? values.otherwise : item];
  });
  return parseEvent(Object.fromEntries(fields), index, ownNode);
}
