/** A match in words, and as an event. */
import { formatDuration, timeText } from '../duration.js';
import { healthEvent, PATTERNS_AGENT, type HealthEvent } from '../event.js';
import { CLEARED_BY } from '../sources/endings.js';
import { fieldsFor } from '../sources/severity.js';
import { NEVER, stampAt } from '../stamp.js';
import { plural, printable } from '../text.js';
import { EVIDENCE } from './derived.js';
import type { Evidence, Match } from './match.js';
import type { Pattern } from './pattern.js';
import type { Subject } from './series.js';

/** What all matches of a pattern on one subject have in common, which makes them one fault. */
export function faultFor(pattern: Pattern, { entities, code }: Subject, nodeName: string): HealthEvent {
  const { name, componentClass, codes } = pattern;
  return healthEvent({
    ...fieldsFor(pattern),
    nodeName,
    agent: PATTERNS_AGENT,
    componentClass,
    checkName: name,
    errorCode: code === undefined ? codes.slice(0, Number(codes.length === 1)) : [code],
    entitiesImpacted: entities,
    generatedTimestamp: NEVER,
  });
}

/** The event, naming this match and its evidence. */
export function withMatch(event: HealthEvent, { pattern, own: { latest } }: Evidence, match: Match): HealthEvent {
  const message = [
    pattern.description.trim().replace(/[^.!?]$/, '$&.'),
    `Evidence: ${describeMeasure(pattern)}, from ${timeText(match.from)} to ${timeText(match.at)}.`,
    latest && `The latest, at ${timeText(latest.at)} from ${latest.agent}: ${latest.checkName} ${latest.message}`,
  ];
  return {
    ...event,
    message: printable(message.filter(Boolean).join(' ').trim()),
    generatedTimestamp: stampAt(match.until),
    metadata: {
      ...event.metadata,
      [EVIDENCE.from]: new Date(match.from).toISOString(),
      ...(latest && { [EVIDENCE.agent]: latest.agent, [EVIDENCE.check]: latest.checkName }),
      ...(pattern.clearedBy !== 'person' && { [CLEARED_BY]: 'repair' }),
    },
  };
}

/** As in `3 events within 1h`. */
export function describeMeasure({ measure, within, confinedTo }: Pattern): string {
  const where = confinedTo.length > 0 ? `, and none on another ${confinedTo.join(' or ')}` : '';
  const window = `within ${formatDuration(within)}${where}`;
  switch (measure.kind) {
    case 'count':
      return `${plural(measure.count, 'event')} ${window}`;
    case 'bursts':
      return `${plural(measure.count, 'burst')} ${window}`;
    case 'distinct':
      return `${measure.count} values of ${measure.of.join(' and ')} ${window}`;
    case 'alone':
      return `1 error with no other ${window}`;
    case 'repairs':
      return `${plural(measure.count, 'repair')} ${window}, and then this fault`;
  }
}
