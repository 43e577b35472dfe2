import { ObjectId, type Collection, type Db } from 'mongodb';
import type { HealthEvent } from '../../core/event.js';
import { checkFormat } from './documents.js';
import { eventFromStore } from './escaped-keys.js';
import type { JournalEntry } from './journal.js';

const SLICE_MS = 6 * 3_600_000;

/** Reads the journal by node. An index for that would slow every ingest, so this goes through it in slices of time. */
export class PastEvents {
  private readonly entries: Collection<JournalEntry>;

  constructor(db: Db) {
    this.entries = db.collection('events');
  }

  /** When the oldest entry arrived, to the second. */
  async keptSince(): Promise<number | undefined> {
    const oldest = await this.entries.findOne({}, { sort: { _id: 1 }, projection: { _id: 1 } });
    return oldest?._id.getTimestamp().getTime();
  }

  /** Those that arrived since then, in about that order. */
  async *unhealthy(node: string, since: number): AsyncGenerator<HealthEvent> {
    const cond = { $and: [{ $eq: ['$$this.nodeName', { $literal: node }] }, { $not: ['$$this.isHealthy'] }] };
    const projection = { format: 1, events: { $filter: { input: '$events', cond } } };
    for (let from = since; from <= Date.now(); from += SLICE_MS) {
      const _id = { $gte: firstIdAt(from), $lt: firstIdAt(from + SLICE_MS) };
      for await (const entry of this.entries.find({ _id, nodes: node }, { projection, batchSize: 50 })) {
        checkFormat(entry, `an event of ${node}`);
        yield* entry.events.map(eventFromStore);
      }
    }
  }
}

function firstIdAt(time: number): ObjectId {
  return ObjectId.createFromTime(Math.floor(time / 1000));
}
