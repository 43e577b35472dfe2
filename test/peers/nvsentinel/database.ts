import { MongoClient } from 'mongodb';
import type { TheirEvent } from '../../../nvsentinel/store/their-store.js';

const [DATABASE, EVENTS, TOKENS] = ['HealthEventsDatabase', 'HealthEvents', 'ResumeTokens'];
const RETENTION_S = 30 * 24 * 3600;
const LOOKUP_FIELDS = [
  'nodename',
  'entitiesimpacted.entitytype',
  'entitiesimpacted.entityvalue',
  'generatedtimestamp.seconds',
];

/** Makes the collections and indexes that an installation has. `env` leads their programs to them. */
export async function prepareDatabase(uri: string) {
  const client = await MongoClient.connect(uri);
  const db = client.db(DATABASE);
  await db.createCollection(TOKENS);
  await db.createIndex(EVENTS, 'createdAt', { expireAfterSeconds: RETENTION_S });
  await db.createIndex(
    EVENTS,
    LOOKUP_FIELDS.map((field) => `healthevent.${field}`),
  );
  return {
    events: db.collection<TheirEvent>(EVENTS),
    env: {
      DATASTORE_PROVIDER: 'mongodb',
      MONGODB_URI: uri,
      MONGODB_DATABASE_NAME: DATABASE,
      MONGODB_COLLECTION_NAME: EVENTS,
      MONGODB_TOKEN_COLLECTION_NAME: TOKENS,
    },
    close: () => client.close(),
  };
}
