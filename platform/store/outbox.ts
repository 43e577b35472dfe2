import type { Collection, Db } from 'mongodb';
import type { HistoryEntry } from '../../core/history.js';
import { canonical, digest } from '../../core/text.js';
import { checkFormat, DURABLE, FORMAT, REPEATABLE } from './documents.js';
import type { News } from './announcements.js';

/** One change that one webhook has yet to hear of. */
export interface Letter {
  _id: string;
  format: number;
  webhook: string;
  /** The same for every webhook, and for every repeat. */
  eventId: string;
  entry: HistoryEntry;
  /** Rises with each change of one node, and of the breaker. */
  revision: number;
  dueAt: number;
  expiresAt: Date;
}

interface Bearer {
  _id: string;
  news?: News;
}

const PAGE_SIZE = 500;

/** Announcements on their way: from the document that changed, to a letter for each webhook, until it has been taken. */
export class Outbox {
  private readonly letters: Collection<Letter>;
  private readonly bearers: Collection<Bearer>[];

  constructor(
    db: Db,
    private readonly retention: number,
  ) {
    this.letters = db.collection('outbox');
    this.bearers = [db.collection('fleet'), db.collection('ledgers')];
  }

  async createIndexes(): Promise<void> {
    await Promise.all([
      this.letters.createIndexes([
        { key: { webhook: 1, 'entry.at': 1, revision: 1 } },
        { key: { expiresAt: 1 }, expireAfterSeconds: 0 },
      ]),
      ...this.bearers.map((bearers) => bearers.createIndex({ news: 1 }, { sparse: true })),
    ]);
  }

  /** News leaves its document only once its letters are on disk. */
  async collect(webhooksFor: (entry: HistoryEntry) => string[]): Promise<void> {
    for (const bearers of this.bearers) {
      const options = { projection: { news: 1 }, limit: PAGE_SIZE };
      const found = await bearers.find({ news: { $exists: true } }, options).toArray();
      if (found.length === 0) continue;
      const letters = found.flatMap(({ news = {} }) =>
        Object.entries(news).flatMap(([revision, entries]) =>
          entries.flatMap((entry) =>
            webhooksFor(entry).map((webhook) => this.letter(webhook, entry, Number(revision))),
          ),
        ),
      );
      const posts = letters.map(({ _id, ...letter }) => ({
        updateOne: { filter: { _id }, update: { $setOnInsert: letter }, upsert: true },
      }));
      if (posts.length > 0) await this.letters.bulkWrite(posts, DURABLE);
      await bearers.bulkWrite(found.flatMap(removalsOfNews), REPEATABLE);
    }
  }

  /** Oldest first. */
  async due(webhook: string): Promise<Letter[]> {
    const options = { sort: { 'entry.at': 1, revision: 1 }, limit: PAGE_SIZE } as const;
    const letters = await this.letters.find({ webhook, dueAt: { $lte: Date.now() } }, options).toArray();
    for (const letter of letters) checkFormat(letter, `a notification for ${webhook}`);
    return letters;
  }

  async markDelivered({ _id }: Letter): Promise<void> {
    await this.letters.deleteOne({ _id }, REPEATABLE);
  }

  async postpone({ _id }: Letter, dueAt: number): Promise<void> {
    await this.letters.updateOne({ _id }, { $set: { dueAt } }, REPEATABLE);
  }

  private letter(webhook: string, entry: HistoryEntry, revision: number): Letter {
    const eventId = digest(canonical([entry, revision]), 32);
    const expiresAt = new Date(entry.at + this.retention);
    return { _id: `${webhook}/${eventId}`, format: FORMAT, webhook, eventId, entry, revision, dueAt: 0, expiresAt };
  }
}

/** More may have been added since the read, so only what was read goes, and then the field if it is empty. */
function removalsOfNews({ _id, news = {} }: Bearer): { updateOne: { filter: object; update: object } }[] {
  const read = Object.fromEntries(Object.keys(news).map((revision) => [`news.${revision}`, true]));
  return [
    { updateOne: { filter: { _id }, update: { $unset: read } } },
    { updateOne: { filter: { _id, news: {} }, update: { $unset: { news: true } } } },
  ];
}
