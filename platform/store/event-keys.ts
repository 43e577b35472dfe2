import { hash, randomUUID } from 'node:crypto';
import type { HealthEvent, IncomingEvent } from '../../core/event.js';
import { latest, NEVER, nextStamp, stampAt, type Stamp } from '../../core/stamp.js';
import { compareText } from '../../core/text.js';

/** An event as it is stored: with a stamp, and with the key by which a redelivery is known. */
export interface KeyedEvent {
  key: string;
  event: HealthEvent;
  size: number;
}

export class EventKeys {
  private lastArrival: Stamp = NEVER;

  /** One for each key. */
  issue(events: IncomingEvent[], batchKey: string | undefined, receivedAt: Date): KeyedEvent[] {
    const now = stampAt(receivedAt.getTime());
    const keyed = new Map<string, KeyedEvent>();
    for (const [index, event] of events.entries()) {
      const content = contentOf(event);
      const key = keyOf(event, content, batchKey && `${batchKey}#${index}`);
      if (keyed.has(key)) continue;
      const generatedTimestamp = this.stampFor(event.generatedTimestamp, now);
      keyed.set(key, { key, event: { ...event, generatedTimestamp }, size: content.length });
    }
    return [...keyed.values()];
  }

  /** A missing or future stamp becomes the time of arrival, which never stands still or goes back. */
  private stampFor(given: Stamp | undefined, now: Stamp): Stamp {
    // The clock reads whole milliseconds, so a stamp within the current one is not in the future.
    if (given !== undefined && given.slice(0, 23) <= now.slice(0, 23)) {
      if (given > now) this.lastArrival = latest([this.lastArrival, given]);
      return given;
    }
    this.lastArrival = now > this.lastArrival ? now : nextStamp(this.lastArrival);
    return this.lastArrival;
  }
}

/** The parser puts all fields in one order. Only the order of the metadata is the sender's. */
function contentOf(event: IncomingEvent): string {
  return JSON.stringify({ ...event, metadata: Object.entries(event.metadata).sort(([a], [b]) => compareText(a, b)) });
}

/** A sender's keys count per node and agent, so that one monitor's numbering cannot hide another's events. */
function keyOf(event: IncomingEvent, content: string, batchKey: string | undefined): string {
  const given = batchKey || event.metadata.idempotencyKey || event.id;
  if (!given && !event.generatedTimestamp) return randomUUID();
  const identity = given ? JSON.stringify([event.nodeName, event.agent, given]) : content;
  return hash('sha256', identity, 'base64url').slice(0, 22);
}
