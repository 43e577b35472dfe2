import { randomUUID } from 'node:crypto';
import type { Collection, Db } from 'mongodb';
import type { Restore } from '../../core/controls.js';
import type { Counter } from '../../core/restore/counter.js';
import { compareAndSet, Conflict, DURABLE, FORMAT, type Versioned } from './documents.js';

/** No node can have this name. */
const COUNTER_ID = '(counter)';
/** For whatever goes through all the ledgers. */
export const OF_NODES = { _id: { $ne: COUNTER_ID } };

const AFTER = { ...DURABLE, returnDocument: 'after' } as const;

interface CounterDocument extends Counter {
  _id: string;
  format: number;
  confirmations: number;
}

/** One for each ID that the counter has had. */
interface TwinDocument extends Pick<Counter, 'count' | 'raisedAt'> {
  _id: string;
  format: number;
  confirmations?: number;
}

export interface StoredRestore {
  restore?: Restore;
  revision: number;
}

/** The counter by which a restore is noticed, and the note that one has been. */
export class Restores {
  /** A restore goes one collection at a time, and none may put the ledgers or the limits back unnoticed. */
  private readonly counters: Collection<CounterDocument>;
  private readonly twins: Collection<TwinDocument>;
  private readonly notes: Collection<Versioned & StoredRestore>;

  constructor(db: Db) {
    this.counters = db.collection('ledgers');
    this.twins = db.collection('fleet');
    this.notes = db.collection('fleet');
  }

  /** A primary that has been deposed, and has yet to learn of it, may answer with an old count. */
  async counter(): Promise<Counter | undefined> {
    const counter = await this.counters.findOne({ _id: COUNTER_ID });
    return counter ? lowerOf(counter, await this.twins.findOne(twinOf(counter))) : undefined;
  }

  /** Reads by a durable write, which only the true primary can finish. A database that has no counter gets one. */
  async confirmedCounter(): Promise<Counter> {
    const confirm = { $inc: { confirmations: 1 } };
    const update = { ...confirm, $setOnInsert: { format: FORMAT, id: randomUUID(), count: 0 } };
    const counter = orConflict(
      await this.counters.findOneAndUpdate({ _id: COUNTER_ID }, update, { ...AFTER, upsert: true }),
    );
    return lowerOf(counter, await this.twins.findOneAndUpdate(twinOf(counter), confirm, AFTER));
  }

  /** Throws `Conflict` if the counter has gone back since it was read, or it could catch up with its mirror. */
  async raise({ id, count }: Counter, now: number): Promise<Counter> {
    const unmoved = { count: { $gte: count } };
    const update = { $inc: { count: 1 }, $set: { raisedAt: now } };
    const raised = orConflict(await this.counters.findOneAndUpdate({ _id: COUNTER_ID, id, ...unmoved }, update, AFTER));
    const follow = { $max: { count: raised.count }, $set: { format: FORMAT, raisedAt: now } };
    const isFirst = count === 0;
    const twin = { ...twinOf(raised), ...(!isFirst && unmoved) };
    orConflict(await this.twins.findOneAndUpdate(twin, follow, { ...AFTER, upsert: isFirst }));
    return raised;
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

function twinOf({ id }: Counter): { _id: string } {
  return { _id: `counter ${id}` };
}

function lowerOf(counter: Counter, twin: TwinDocument | null): Counter {
  const { count = 0, raisedAt } = twin ?? {};
  return count < counter.count ? { ...counter, count, raisedAt } : counter;
}

function orConflict<Found>(counter: Found | null): Found {
  if (!counter) throw new Conflict("the database's counter keeps being changed by others");
  return counter;
}
