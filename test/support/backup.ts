import type { Db, Document } from 'mongodb';

export type Copy = Map<string, Document[]>;

/** Every document, as `mongodump` reads them. */
export async function copyOf(db: Db): Promise<Copy> {
  const collections = await db.collections();
  const read = collections.map(async (one) => [one.collectionName, await one.find().toArray()] as const);
  return new Map(await Promise.all(read));
}

/** As `mongorestore --drop` does it: one collection at a time, and what was written meanwhile stays. */
export async function restore(db: Db, copy: Copy) {
  for (const [name, documents] of copy) {
    const collection = db.collection(name);
    const indexes = await collection.indexes();
    await collection.drop();
    for (const document of documents) {
      await collection.insertOne(document).catch((error) => error.code === 11000 || Promise.reject(error));
    }
    await collection.createIndexes(indexes);
  }
}
