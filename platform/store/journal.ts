import { MongoServerError, ObjectId, type Collection, type Db, type WriteError } from 'mongodb';
import { isRecordOnly, type HealthEvent, type IncomingEvent } from '../../core/event.js';
import { batched } from '../batched.js';
import { checkFormat, DUPLICATE_KEY, DURABLE, failedWrites, FORMAT, REPEATABLE } from './documents.js';
import { EventKeys, type KeyedEvent } from './event-keys.js';
import { sharedReads } from './shared-reads.js';

/** Events that arrived together. One document for many costs MongoDB a tenth of a document for each. */
export interface JournalEntry {
  _id: ObjectId;
  format: number;
  receivedAt: Date;
  events: HealthEvent[];
  /** What each event is known by. No two entries share a key. */
  keys: string[];
  nodes: string[];
  /** Of the events as JSON, in characters. */
  size: number;
  redeliveries?: number;
  /** Until the events are folded. */
  pending?: true;
  /** While a replica that has found it abandoned folds it. */
  claimedUntil?: Date;
  /** From then on. */
  expiresAt?: Date;
}

const MAX_ENTRY_EVENTS = 200;
const MAX_ENTRY_SIZE = 1_000_000;
/** Larger entries are written by themselves, so that no lone event waits behind one. */
const MAX_SHARING_SIZE = 5000;
const CLAIM_MS = 10_000;
const PENDING = { pending: true } as const;
const OLDEST_FIRST = { sort: { receivedAt: 1 } } as const;

/** Every event that was acknowledged. */
export class Journal {
  private readonly entries: Collection<JournalEntry>;
  private readonly keyed = new EventKeys();

  constructor(
    db: Db,
    private readonly retention: number,
  ) {
    this.entries = db.collection('events');
  }

  async createIndexes(): Promise<void> {
    await this.entries.createIndexes([
      { key: { keys: 1 }, unique: true },
      { key: { receivedAt: 1 }, name: 'pending', partialFilterExpression: PENDING },
      { key: { expiresAt: 1 }, expireAfterSeconds: 0, sparse: true },
    ]);
  }

  /** Stores durably the events that are new, and returns them. `batchKey` is the sender's idempotency key. */
  async append(events: IncomingEvent[], batchKey?: string): Promise<JournalEntry[]> {
    const receivedAt = new Date();
    const stored: JournalEntry[] = [];
    for (const part of inParts(this.keyed.issue(events, batchKey, receivedAt))) {
      const entry = await this.insertNew(part, receivedAt);
      if (entry) stored.push(entry);
    }
    return stored;
  }

  readonly markFolded = batched(async (ids: ObjectId[]): Promise<void[]> => {
    const update = { $unset: PENDING, $set: { expiresAt: this.expiry() } };
    await this.entries.updateMany({ _id: { $in: ids } }, update, REPEATABLE);
    return [];
  });

  async pendingFor(node: string): Promise<HealthEvent[]> {
    const entries = await this.pendingEntries(node);
    for (const entry of entries) checkFormat(entry, `an event of ${node}`);
    return entries.flatMap(({ events }) => events.filter(({ nodeName }) => nodeName === node));
  }

  private readonly pendingEntries = sharedReads(async (nodes: readonly string[]) => {
    const entries = await this.entries.find({ ...PENDING, nodes: { $in: nodes } }, OLDEST_FIRST).toArray();
    return nodes.map((node) => entries.filter((entry) => entry.nodes.includes(node)));
  });

  /** Takes the oldest entry that has been pending since before that time, and keeps other replicas off it for a while. */
  async claimAbandoned(before: Date, except: ObjectId[]): Promise<JournalEntry | null> {
    const now = Date.now();
    const unclaimed = { claimedUntil: { $not: { $gt: new Date(now) } } };
    const filter = { ...PENDING, receivedAt: { $lt: before }, _id: { $nin: except }, ...unclaimed };
    const update = { $set: { claimedUntil: new Date(now + CLAIM_MS) } };
    return this.entries.findOneAndUpdate(filter, update, { ...OLDEST_FIRST, ...REPEATABLE });
  }

  async oldestPending(): Promise<Date | undefined> {
    return (await this.entries.findOne(PENDING, { ...OLDEST_FIRST, projection: { receivedAt: 1 } }))?.receivedAt;
  }

  async countPending(): Promise<number> {
    const sum = [
      { $match: PENDING },
      { $sort: OLDEST_FIRST.sort },
      { $group: { _id: null, count: { $sum: { $size: '$keys' } } } },
    ];
    return (await this.entries.aggregate<{ count: number }>(sum).next())?.count ?? 0;
  }

  private async insertNew(keyed: KeyedEvent[], receivedAt: Date): Promise<JournalEntry | undefined> {
    if (keyed.length === 0) return undefined;
    const events = keyed.map(({ event }) => event);
    const entry = {
      _id: new ObjectId(),
      format: FORMAT,
      receivedAt,
      events,
      keys: keyed.map(({ key }) => key),
      nodes: [...new Set(events.map(({ nodeName }) => nodeName))],
      size: keyed.reduce((sum, { size }) => sum + size, 0),
      ...(events.every(isRecordOnly) ? { expiresAt: this.expiry() } : PENDING),
    };
    const [failure] =
      entry.size > MAX_SHARING_SIZE ? await this.insertEach([entry]) : [await this.insertWithOthers(entry)];
    if (!failure) return entry;
    const known = failure.code === DUPLICATE_KEY ? await this.confirmKnown(entry.keys) : new Set();
    const others = keyed.filter(({ key }) => !known.has(key));
    if (others.length === keyed.length) throw new MongoServerError({ message: failure.errmsg, code: failure.code });
    return this.insertNew(others, receivedAt);
  }

  private readonly insertWithOthers = batched((entries: JournalEntry[]) => this.insertEach(entries));

  /** One durable write. Returns each entry's failure, if it has one. */
  private async insertEach(entries: JournalEntry[]): Promise<(WriteError | undefined)[]> {
    try {
      await this.entries.insertMany(entries, { ...DURABLE, ordered: false });
      return [];
    } catch (error) {
      const failures = failedWrites(error);
      if (!failures) throw error;
      return entries.map((_entry, position) => failures.find(({ index }) => index === position));
    }
  }

  /** The first delivery may not be on disk yet. A durable write to its entry waits until it is. */
  private async confirmKnown(keys: string[]): Promise<Set<string>> {
    const found = await this.entries.find({ keys: { $in: keys } }, { projection: { keys: 1 } }).toArray();
    const filter = { _id: { $in: found.map(({ _id }) => _id) } };
    const { matchedCount } = await this.entries.updateMany(filter, { $inc: { redeliveries: 1 } }, DURABLE);
    return new Set(matchedCount === found.length ? found.flatMap((entry) => entry.keys) : []);
  }

  private expiry(): Date {
    return new Date(Date.now() + this.retention);
  }
}

function* inParts(keyed: KeyedEvent[]): Generator<KeyedEvent[]> {
  let [start, size] = [0, 0];
  for (const [index, one] of keyed.entries()) {
    if (index - start === MAX_ENTRY_EVENTS || size > MAX_ENTRY_SIZE) {
      yield keyed.slice(start, index);
      [start, size] = [index, 0];
    }
    size += one.size;
  }
  yield keyed.slice(start);
}
