import { MongoBulkWriteError, ObjectId, type Collection, type Db } from 'mongodb';
import { isRecordOnly, type HealthEvent, type IncomingEvent } from '../core/event.js';
import { latest, NEVER, nextStamp, stampAt, type Stamp } from '../core/stamp.js';
import { canonical, digest } from '../core/text.js';
import { checkFormat, DURABLE, FORMAT, REPEATABLE } from './documents.js';

export interface JournalEntry {
  _id: string;
  format: number;
  node: string;
  receivedAt: Date;
  event: HealthEvent;
  /** Until the event is folded. */
  pending?: true;
  /** From then on. */
  expiresAt?: Date;
}

/** Every event that was acknowledged. */
export class Journal {
  private readonly entries: Collection<JournalEntry>;
  private lastArrival: Stamp = NEVER;

  constructor(
    db: Db,
    private readonly retention: number,
  ) {
    this.entries = db.collection('events');
  }

  async createIndexes(): Promise<void> {
    await this.entries.createIndexes([
      { key: { node: 1, receivedAt: 1 }, name: 'pending', partialFilterExpression: { pending: true } },
      { key: { expiresAt: 1 }, expireAfterSeconds: 0, sparse: true },
    ]);
  }

  /** Stores the events durably, and returns how many were new. `batchKey` is the sender's idempotency key. */
  async append(events: IncomingEvent[], batchKey?: string): Promise<number> {
    if (events.length === 0) return 0;
    const receivedAt = new Date();
    const now = stampAt(receivedAt.getTime());
    const entries = events.map((event, index): JournalEntry => {
      const _id = identityOf(event, batchKey && `${batchKey}#${index}`);
      const stamped = { ...event, generatedTimestamp: this.stampFor(event.generatedTimestamp, now) };
      const fate = isRecordOnly(event) ? { expiresAt: this.expiry() } : { pending: true as const };
      return { _id, format: FORMAT, node: event.nodeName, receivedAt, event: stamped, ...fate };
    });
    try {
      await this.entries.insertMany(entries, { ...DURABLE, ordered: false });
      return entries.length;
    } catch (error) {
      if (!(error instanceof MongoBulkWriteError) || !onlyRepeats(error)) throw error;
      return error.insertedCount;
    }
  }

  async pendingFor(node: string, limit: number): Promise<JournalEntry[]> {
    const entries = await this.entries.find({ node, pending: true }, { limit, batchSize: limit }).toArray();
    for (const entry of entries) checkFormat(entry, `an event of ${node}`);
    return entries;
  }

  async markFolded(entries: JournalEntry[]): Promise<void> {
    const update = { $unset: { pending: true as const }, $set: { expiresAt: this.expiry() } };
    await this.entries.updateMany({ _id: { $in: entries.map((entry) => entry._id) } }, update, REPEATABLE);
  }

  /** Each node with events still to fold, and when the oldest of them arrived. */
  async backlog(): Promise<{ node: string; oldest: Date }[]> {
    const byNode = this.entries.aggregate<{ _id: string; oldest: Date }>(
      [{ $match: { pending: true } }, { $group: { _id: '$node', oldest: { $min: '$receivedAt' } } }],
      { hint: 'pending' },
    );
    return (await byNode.toArray()).map(({ _id, oldest }) => ({ node: _id, oldest }));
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

  private expiry(): Date {
    return new Date(Date.now() + this.retention);
  }
}

/** Keys count per node and agent, so that one monitor's numbering cannot hide another's events. */
function identityOf(event: IncomingEvent, batchKey: string | undefined): string {
  const key = batchKey || event.metadata.idempotencyKey || event.id;
  if (key) return digest(JSON.stringify([event.nodeName, event.agent, key]), 32);
  return event.generatedTimestamp ? digest(canonical(event), 32) : new ObjectId().toHexString();
}

function onlyRepeats(error: MongoBulkWriteError): boolean {
  const failures = [error.writeErrors].flat();
  return failures.length > 0 && failures.every(({ code }) => code === 11000) && !error.result.getWriteConcernError();
}
