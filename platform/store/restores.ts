import { randomUUID } from 'node:crypto';
import type { Collection, Db } from 'mongodb';
import type { Restore } from '../../core/controls.js';
import type { Counter } from '../../core/restore/counter.js';
import { compareAndSet, Conflict, DURABLE, FORMAT, type Versioned } from './documents.js';

/** No node can have this name. */
const COUNTER_ID = '(counter)';
/** For whatever goes through all the ledgers. */
export const OF_NODES = { _id: { $ne: COUNTER_ID } };

interface CounterDocument extends Counter {
  _id: string;
  format: number;
  confirmations: number;
}

export interface StoredRestore {
  restore?: Restore;
  revision: number;
}

/** The counter by which a restore is noticed, and the note that one has been. */
export class Restores {
  /** It lies among the ledgers. A restore goes one collection at a time, and none may put them back unnoticed. */
  private readonly counters: Collection<CounterDocument>;
  private readonly notes: Collection<Versioned & StoredRestore>;

  constructor(db: Db) {
    this.counters = db.collection('ledgers');
    this.notes = db.collection('fleet');
  }

  /** A primary that has been deposed, and has yet to learn of it, may answer with an old count. */
  async counter(): Promise<Counter | undefined> {
    return (await this.counters.findOne({ _id: COUNTER_ID })) ?? undefined;
  }

  /** Reads by a durable write, which only the true primary can finish. A database that has no counter gets one. */
  async confirmedCounter(): Promise<Counter> {
    const update = { $inc: { confirmations: 1 }, $setOnInsert: { format: FORMAT, id: randomUUID(), count: 0 } };
    const options = { ...DURABLE, upsert: true, returnDocument: 'after' } as const;
    return orConflict(await this.counters.findOneAndUpdate({ _id: COUNTER_ID }, update, options));
  }

  /** Throws `Conflict` if the counter has gone back since it was read, or it could catch up with its mirror. */
  async raise({ id, count }: Counter, now: number): Promise<Counter> {
    const update = { $inc: { count: 1 }, $set: { raisedAt: now } };
    const options = { ...DURABLE, returnDocument: 'after' } as const;
    return orConflict(
      await this.counters.findOneAndUpdate({ _id: COUNTER_ID, id, count: { $gte: count } }, update, options),
    );
  }

  async noted(): Promise<StoredRestore> {
    return (await this.notes.findOne({ _id: 'restore' })) ?? { revision: 0 };
  }

  /** Throws `Conflict` if the note has changed since `before` was read. */
  note(before: StoredRestore, restore: Restore): Promise<void> {
    return compareAndSet(this.notes, 'restore', before.revision, { restore }, DURABLE);
  }

  /** Under a new ID, so that no copy of the earlier database can pass for this one. */
  async startAnew({ lost }: Restore): Promise<void> {
    const update = { $set: { format: FORMAT, id: randomUUID(), count: 0 }, $addToSet: { replaces: { $each: lost } } };
    await this.counters.updateOne({ _id: COUNTER_ID }, update, { ...DURABLE, upsert: true });
  }
}

function orConflict(counter: Counter | null): Counter {
  if (!counter) throw new Conflict("the database's counter keeps being changed by others");
  return counter;
}
