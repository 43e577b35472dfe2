import { MongoServerError, type Collection, type Document } from 'mongodb';

/** Every document has this. A release that changes a layout raises it and reads the older ones too. */
export const FORMAT = 1;

/** On disk, and with a replica set on most members, before the write returns. */
export const DURABLE = { writeConcern: { w: 'majority', journal: true } } as const;

/** For writes that are made again from durable state if a crash loses them. */
export const REPEATABLE = { writeConcern: { w: 1, journal: false } } as const;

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
  return error instanceof MongoServerError && error.code === 11000;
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

/** Sets fields if the document is still at `revision`, where 0 means that there is none. */
export async function compareAndSet<T extends Versioned>(
  collection: Collection<T>,
  id: string,
  revision: number,
  fields: Partial<T>,
  concern: typeof DURABLE | typeof REPEATABLE,
): Promise<void> {
  const update = { $set: { ...fields, format: FORMAT, revision: revision + 1 } };
  try {
    const documents = collection as unknown as Collection<Document & { _id: string }>;
    const result = await documents.updateOne({ _id: id, revision }, update, { ...concern, upsert: revision === 0 });
    if (result.matchedCount + result.upsertedCount > 0) return;
  } catch (error) {
    if (!isDuplicateKey(error)) throw error;
  }
  throw new Conflict(`${collection.collectionName}/${id} keeps being changed by others`);
}
