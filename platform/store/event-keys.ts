import { hash, randomUUID } from 'node:crypto';
import type { HealthEvent, IncomingEvent } from '../../core/event.js';
import { latest, NEVER, shifted, stampAt, type Stamp } from '../../core/stamp.js';
import { compareText } from '../../core/text.js';

/** An event as it is stored: with a stamp, and with the key by which a redelivery is known. */
export interface KeyedEvent {
  key: string;
  /** Of the content, if the key is the sender's choice and so says nothing of that. */
  fingerprint?: string;
  /** Its place in a batch that has an idempotency key. */
  index?: number;
  event: HealthEvent;
  size: number;
}

export class KeyReused extends Error {
  override readonly name = 'KeyReused';

  constructor(index: number) {
    super(`the Idempotency-Key has been used with other content: events[${index}] differs. Send it with a new key`);
  }
}

/** Leaves space for events of the same sender that arrive later and belong in between. */
const AHEAD_STEP_NANOS = 1000;

export class EventKeys {
  private lastArrival: Stamp = NEVER;

  /** One for each event that is no repeat of an earlier one in the batch. */
  *issue(events: IncomingEvent[], batchKey: string | undefined, receivedAt: Date): Generator<KeyedEvent> {
    const stamps = this.stampsFor(events, stampAt(receivedAt.getTime()));
    const seen = new Set<string>();
    for (const [index, event] of events.entries()) {
      const keyed = withKey(event, { ...event, ...stamps(index) }, batchKey ? { batchKey, index } : undefined);
      const identity = keyed.key + (keyed.fingerprint ?? '');
      if (!seen.has(identity)) yield keyed;
      seen.add(identity);
    }
  }

  /** A missing or future stamp becomes the time of arrival, which never stands still or goes back. */
  private stampsFor(
    events: IncomingEvent[],
    now: Stamp,
  ): (index: number) => Pick<HealthEvent, 'generatedTimestamp' | 'sentAs'> {
    // The clock reads whole milliseconds, so a stamp within the current one is not in the future.
    const isAhead = (stamp: Stamp): boolean => stamp.slice(0, 23) > now.slice(0, 23);
    const ahead = events
      .flatMap(({ generatedTimestamp }) => generatedTimestamp ?? [])
      .filter(isAhead)
      .sort()
      .reverse();
    const replaced = new Map<Stamp, Stamp>();
    const stamps = events.map(({ generatedTimestamp: given }) => {
      if (given === undefined) return this.nextArrival(now, 1);
      if (isAhead(given)) replaced.set(ahead.pop() ?? given, this.nextArrival(now, AHEAD_STEP_NANOS));
      else if (given > now) this.lastArrival = latest([this.lastArrival, given]);
      return given;
    });
    return (index) => {
      const stamp = stamps[index] ?? now;
      const arrival = replaced.get(stamp);
      return arrival ? { generatedTimestamp: arrival, sentAs: stamp } : { generatedTimestamp: stamp };
    };
  }

  private nextArrival(now: Stamp, stepNanos: number): Stamp {
    this.lastArrival = now > this.lastArrival ? now : shifted(this.lastArrival, stepNanos);
    return this.lastArrival;
  }
}

/**
 * For an event whose key is taken by one with other content. A monitor may give a fault and its clear one ID, so both
 * count. A batch's key has no such use, and its sender is told.
 */
export function asAnother(keyed: KeyedEvent): KeyedEvent {
  if (keyed.index !== undefined) throw new KeyReused(keyed.index);
  return { ...keyed, key: shortHash(`${keyed.key} ${keyed.fingerprint}`) };
}

/** A sender's keys count per node and agent, so that one monitor's numbering cannot hide another's events. */
function withKey(sent: IncomingEvent, event: HealthEvent, batch?: { batchKey: string; index: number }): KeyedEvent {
  const given = batch ? `${batch.batchKey}#${batch.index}` : sent.metadata.idempotencyKey || sent.id;
  // An ID stays with its event when a sender stamps each try anew.
  const content = contentOf(given && !batch ? { ...sent, generatedTimestamp: undefined } : sent);
  const size = content.length;
  if (!given) return { key: sent.generatedTimestamp ? shortHash(content) : randomUUID(), event, size };
  const key = shortHash(JSON.stringify([sent.nodeName, sent.agent, given]));
  return { key, fingerprint: shortHash(content).slice(0, 11), index: batch?.index, event, size };
}

/** The parser puts all fields in one order. Only the order of the metadata is the sender's. */
function contentOf({ sentBy, ...event }: IncomingEvent): string {
  return JSON.stringify({ ...event, metadata: Object.entries(event.metadata).sort(([a], [b]) => compareText(a, b)) });
}

function shortHash(text: string): string {
  return hash('sha256', text, 'base64url').slice(0, 22);
}
