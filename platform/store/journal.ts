import { MongoServerError, ObjectId, type Collection, type Db, type WriteError } from 'mongodb';
import { isRecordOnly, type HealthEvent, type IncomingEvent } from '../../core/event.js';
import { stampAt } from '../../core/stamp.js';
import { batched } from '../batched.js';
import { breathe } from '../breathe.js';
import { currentSpan, type Traceparent } from '../telemetry/tracing.js';
import { checkFormat, DUPLICATE_KEY, DURABLE, failureOfEach, FORMAT, REPEATABLE } from './documents.js';
import { eventFromStore, eventToStore } from './escaped-keys.js';
import { asAnother, EventKeys, type KeyedEvent } from './event-keys.js';
import { arrivedIn } from './fold-span.js';
import { sharedReads } from './shared-reads.js';

/** Events that arrived together. One document for many costs MongoDB a tenth of a document for each. */
export interface JournalEntry {
  _id: ObjectId;
  format: number;
  receivedAt: Date;
  events: HealthEvent[];
  /** What each event is known by. No two entries share a key. */
  keys: string[];
  /** In the order of the keys, if a sender chose any of them. */
  fingerprints?: string[];
  nodes: string[];
  /** Of the events as JSON, in characters. */
  size: number;
  redeliveries?: number;
  /** With tracing on, the span that stored it. */
  span?: Traceparent;
  /** Until the events are folded. */
  pending?: true;
  /** Until then it is left to the replica that folds it, which keeps putting this off. */
  claimedUntil?: Date;
  /** From then on. */
  expiresAt?: Date;
}

type Known = Pick<JournalEntry, '_id' | 'keys' | 'fingerprints'>;

export interface Arrival {
  node: string;
  events: number;
  span?: Traceparent;
}

const MAX_ENTRY_EVENTS = 200;
const MAX_ENTRY_SIZE = 250_000;
/** Larger entries are written by themselves, so that no lone event waits behind one. */
const MAX_SHARING_SIZE = 5000;
const CLAIM_MS = 5000;
const RENEW_AFTER_MS = 1000;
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

  /**
   * Stores durably the events that are new, and yields them as they are stored. `batchKey` is the sender's idempotency
   * key. If that has come with other events, this throws `KeyReused` and stores none. An entry is pending unless all
   * its events are idle.
   */
  async *append(events: IncomingEvent[], batchKey?: string, isIdle = isRecordOnly): AsyncGenerator<JournalEntry> {
    const receivedAt = new Date();
    const parts = await inParts(this.keyed.issue(events, batchKey, receivedAt));
    if (batchKey) for (const part of parts.slice(1)) withoutKnown(part, await this.findKnown(part));
    for (const part of parts) {
      const entry = await this.insertNew(part, receivedAt, isIdle);
      if (entry) yield entry;
    }
  }

  readonly markFolded = batched(async (ids: ObjectId[]): Promise<void[]> => {
    const update = { $unset: PENDING, $set: { expiresAt: this.expiry() } };
    await this.entries.updateMany({ _id: { $in: ids } }, update, REPEATABLE);
    return [];
  });

  async pendingFor(node: string): Promise<HealthEvent[]> {
    const entries = await this.pendingEntries(node);
    for (const entry of entries) checkFormat(entry, `an event of ${node}`);
    return entries.flatMap(eventsOf).filter(({ nodeName }) => nodeName === node);
  }

  private readonly pendingEntries = sharedReads(async (nodes: readonly string[]) => {
    const events = { $filter: { input: '$events', cond: { $in: ['$$this.nodeName', { $literal: nodes }] } } };
    const options = { ...OLDEST_FIRST, projection: { format: 1, receivedAt: 1, nodes: 1, span: 1, events } };
    const entries = await this.entries.find({ ...PENDING, nodes: { $in: nodes } }, options).toArray();
    return nodes.map((node) => entries.filter((entry) => entry.nodes.includes(node)));
  });

  /** Takes the oldest pending entry that no replica claims any more. */
  async claimAbandoned(except: ObjectId[]): Promise<JournalEntry | null> {
    const filter = { ...PENDING, _id: { $nin: except }, claimedUntil: { $not: { $gt: new Date() } } };
    return this.entries.findOneAndUpdate(filter, { $set: newClaim() }, { ...OLDEST_FIRST, ...REPEATABLE });
  }

  /** Only those that would soon end are written to. */
  async renewClaims(ids: ObjectId[]): Promise<void> {
    if (ids.length === 0) return;
    const filter = { _id: { $in: ids }, claimedUntil: { $lt: new Date(Date.now() + CLAIM_MS - RENEW_AFTER_MS) } };
    await this.entries.updateMany(filter, { $set: newClaim() }, REPEATABLE);
  }

  /** How many events each of these nodes has in each entry that came in that time. */
  async *arrivals(nodes: string[], from: number, to: number): AsyncGenerator<Arrival> {
    // An ID begins with the second in which it was made, which is soon after the arrival, and has an index.
    const _id = { $gte: ObjectId.createFromTime(Math.floor(from / 1000)) };
    const filter = { _id, receivedAt: { $gte: new Date(from), $lt: new Date(to) }, nodes: { $in: nodes } };
    const wanted = new Set(nodes);
    for await (const entry of this.entries.find(filter, { projection: { nodes: 1, span: 1, 'events.nodeName': 1 } })) {
      for (const node of entry.nodes.filter((name) => wanted.has(name))) {
        yield { node, events: entry.events.filter(({ nodeName }) => nodeName === node).length, span: entry.span };
      }
    }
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

  private async insertNew(
    keyed: KeyedEvent[],
    receivedAt: Date,
    isIdle: typeof isRecordOnly,
  ): Promise<JournalEntry | undefined> {
    if (keyed.length === 0) return undefined;
    const events = keyed.map(({ event }) => eventToStore(event));
    const entry = {
      _id: new ObjectId(),
      format: FORMAT,
      receivedAt,
      span: currentSpan(),
      events,
      keys: keyed.map(({ key }) => key),
      ...(keyed.some(({ fingerprint }) => fingerprint) && {
        fingerprints: keyed.map(({ fingerprint = '' }) => fingerprint),
      }),
      nodes: [...new Set(events.map(({ nodeName }) => nodeName))],
      size: keyed.reduce((sum, { size }) => sum + size, 0),
      ...(events.every(isIdle) ? { expiresAt: this.expiry() } : { ...PENDING, ...newClaim() }),
    };
    const [failure] =
      entry.size > MAX_SHARING_SIZE ? await this.insertEach([entry]) : [await this.insertWithOthers(entry)];
    if (!failure) return entry;
    const found = failure.code === DUPLICATE_KEY ? await this.findKnown(keyed) : [];
    const others = withoutKnown(keyed, found);
    if (found.length === 0 || !(await this.confirm(found))) {
      throw new MongoServerError({ message: failure.errmsg, code: failure.code });
    }
    return this.insertNew(others, receivedAt, isIdle);
  }

  private readonly insertWithOthers = batched((entries: JournalEntry[]) => this.insertEach(entries));

  /** One durable write. Returns each entry's failure, if it has one. */
  private insertEach(entries: JournalEntry[]): Promise<(WriteError | undefined)[]> {
    return failureOfEach(entries, this.entries.insertMany(entries, { ...DURABLE, ordered: false }));
  }

  private findKnown(keyed: KeyedEvent[]): Promise<Known[]> {
    const filter = { keys: { $in: keyed.map(({ key }) => key) } };
    return this.entries.find(filter, { projection: { keys: 1, fingerprints: 1 } }).toArray();
  }

  /** The first delivery may not be on disk yet. A durable write to its entry waits until it is. */
  private async confirm(found: Known[]): Promise<boolean> {
    const filter = { _id: { $in: found.map(({ _id }) => _id) } };
    const { matchedCount } = await this.entries.updateMany(filter, { $inc: { redeliveries: 1 } }, DURABLE);
    return matchedCount === found.length;
  }

  private expiry(): Date {
    return new Date(Date.now() + this.retention);
  }
}

/** As they are folded. */
export function eventsOf(entry: JournalEntry): HealthEvent[] {
  const receivedAt = stampAt(entry.receivedAt.getTime());
  const events = entry.events.map((event) => ({ ...eventFromStore(event), receivedAt }));
  return arrivedIn(entry.span, events);
}

function newClaim(): { claimedUntil: Date } {
  return { claimedUntil: new Date(Date.now() + CLAIM_MS) };
}

/** The first release stored no fingerprints, so there the key alone makes a repeat. */
function withoutKnown(keyed: KeyedEvent[], found: Known[]): KeyedEvent[] {
  const taken = new Set(found.flatMap(({ keys }) => keys));
  const stored = new Set(
    found.flatMap(({ keys, fingerprints }) => keys.map((key, at) => key + (fingerprints?.[at] ?? ''))),
  );
  return keyed.flatMap((one) => {
    if (!taken.has(one.key)) return [one];
    return stored.has(one.key) || stored.has(one.key + (one.fingerprint ?? '')) ? [] : [asAnother(one)];
  });
}

async function inParts(keyed: Iterable<KeyedEvent>): Promise<KeyedEvent[][]> {
  const parts: KeyedEvent[][] = [];
  let [part, size]: [KeyedEvent[], number] = [[], 0];
  for (const one of keyed) {
    if (part.length === MAX_ENTRY_EVENTS || size > MAX_ENTRY_SIZE) {
      parts.push(part);
      [part, size] = [[], 0];
      await breathe();
    }
    part.push(one);
    size += one.size;
  }
  return [...parts, part];
}
