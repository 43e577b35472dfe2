import { MongoBulkWriteError, MongoServerError, type Collection, type WriteError } from 'mongodb';

/** Every document has this. A release that changes a layout raises it and reads the older ones too. */
export const FORMAT = 1;

/** On disk, and with a replica set on most members, before the write returns. */
export const DURABLE = { writeConcern: { w: 'majority', journal: true } } as const;

/** For writes that are made again from durable state if a crash loses them. */
export const REPEATABLE = { writeConcern: { w: 1, journal: false } } as const;

export const DUPLICATE_KEY = 11000;
const MAX_CONFLICTS = 50;

/** Someone else changed the document between our read and our write. */
export class Conflict extends Error {
  override readonly name = 'Conflict';
}

export function checkFormat(document: { format: number } | null, what: string): void {
  if (document && document.format > FORMAT) {
    throw new Error(`${what} has format ${document.format}, from a newer release; upgrade Lazaret`);
  }
}

export function isDuplicateKey(error: unknown): boolean {
  return error instanceof MongoServerError && error.code === DUPLICATE_KEY;
}

/** Runs a read, decide and write again for as long as it loses the race. */
export async function retryOnConflict<T>(attempt: () => Promise<T>): Promise<T> {
  for (let conflicts = 1; ; conflicts++) {
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof Conflict) || conflicts === MAX_CONFLICTS) throw error;
    }
  }
}

export interface Versioned {
  _id: string;
  format: number;
  revision: number;
}

/** An update of one document, if it is still as it was read. */
export interface Swap {
  id: string;
  unchanged: object;
  update: object;
}

export type Concern = typeof DURABLE | typeof REPEATABLE;

/** Sets fields if the document is still at `revision`, and throws `Conflict` if it is not. */
export async function compareAndSet<T extends Versioned>(
  collection: Collection<T>,
  id: string,
  revision: number,
  fields: Partial<T>,
  concern: Concern,
): Promise<void> {
  const [error] = await compareAndSetEach(collection, [swapAt(id, revision, fields)], concern);
  if (error) throw error;
}

/** Revision 0 means that there was no document. */
export function swapAt(id: string, revision: number, fields: object, alsoUnchanged?: object): Swap {
  const update = { $set: { ...fields, format: FORMAT, revision: revision + 1 } };
  return { id, unchanged: { ...alsoUnchanged, revision }, update };
}

/** Returns each change's error, if any. They are upserts, because a duplicate key tells which one was too late. */
export async function compareAndSetEach<T extends Versioned>(
  collection: Collection<T>,
  changes: Swap[],
  concern: Concern,
): Promise<(Error | undefined)[]> {
  const writes = changes.map(({ id, unchanged, update }) => ({
    updateOne: { filter: { ...unchanged, _id: id }, update, upsert: true },
  }));
  const written = (collection as unknown as Collection<{ _id: string }>).bulkWrite(writes, {
    ...concern,
    ordered: false,
  });
  return (await failureOfEach(changes, written)).map((failure, position) => {
    if (failure?.code !== DUPLICATE_KEY) return failure && new Error(failure.errmsg);
    return new Conflict(`${collection.collectionName}/${changes[position]?.id} keeps being changed by others`);
  });
}

/** For each write of an unordered batch, its failure if it has one. Throws unless all the others are known to be stored. */
export async function failureOfEach(writes: unknown[], written: Promise<unknown>): Promise<(WriteError | undefined)[]> {
  try {
    await written;
    return [];
  } catch (error) {
    const isPartial = error instanceof MongoBulkWriteError && !error.result.getWriteConcernError();
    const failures = isPartial ? [error.writeErrors].flat() : [];
    if (failures.length === 0) throw error;
    return writes.map((_write, position) => failures.find(({ index }) => index === position));
  }
}

/** More may have been added under `field` since the read, so only what was read goes, and then the field if it is empty. */
export function removalsOfCollected(
  _id: string,
  field: string,
  keys: string[],
): { updateOne: { filter: object; update: object } }[] {
  const read = Object.fromEntries(keys.map((key) => [`${field}.${key}`, true]));
  return [
    { updateOne: { filter: { _id }, update: { $unset: read } } },
    { updateOne: { filter: { _id, [field]: {} }, update: { $unset: { [field]: true } } } },
  ];
}
