import { MongoClient } from 'mongodb';

const [DATABASE, EVENTS, TOKENS] = ['nvsentinel', 'events', 'tokens'];
const RETENTION_S = 30 * 24 * 3600;
const LOOKUP_FIELDS = [
  'nodename',
  'entitiesimpacted.entitytype',
  'entitiesimpacted.entityvalue',
  'generatedtimestamp.seconds',
];

/** Makes the collections and indexes that an installation has, and returns the environment that leads to them. */
export async function prepareDatabase(uri: string) {
  const client = await MongoClient.connect(uri);
  try {
    const db = client.db(DATABASE);
    await db.createCollection(TOKENS);
    await db.createIndex(EVENTS, 'createdAt', { expireAfterSeconds: RETENTION_S });
    await db.createIndex(
      EVENTS,
      LOOKUP_FIELDS.map((field) => `healthevent.${field}`),
    );
  } finally {
    await client.close();
  }
  return {
    DATASTORE_PROVIDER: 'mongodb',
    MONGODB_URI: uri,
    MONGODB_DATABASE_NAME: DATABASE,
    MONGODB_COLLECTION_NAME: EVENTS,
    MONGODB_TOKEN_COLLECTION_NAME: TOKENS,
  };
}
