import type { Db } from 'mongodb';
import type { JournalEntry } from '../../platform/store/journal.js';

/** A node's events in the journal, oldest first. */
export async function storedEvents(db: Db, node: string) {
  const entries = await db.collection<JournalEntry>('events').find({ nodes: node }).sort('receivedAt').toArray();
  return entries.flatMap(({ events }) => events.filter(({ nodeName }) => nodeName === node));
}
