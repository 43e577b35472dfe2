import type { Collection, Db } from 'mongodb';
import type { HistoryEntry } from '../../core/history.js';
import { canonical, digest } from '../../core/text.js';
import type { Announcements } from './announcements.js';
import { checkFormat, DURABLE, FORMAT, removalsOfCollected, REPEATABLE } from './documents.js';

/** One change that one webhook has yet to hear of. */
export interface Notification {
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

interface Announcer {
  _id: string;
  news?: Announcements;
}

const PAGE_SIZE = 500;

/** Announcements on their way: from the document that changed, to a notification for each webhook, until it has been taken. */
export class Outbox {
  private readonly notifications: Collection<Notification>;
  private readonly announcers: Collection<Announcer>[];

  constructor(
    db: Db,
    private readonly retention: number,
  ) {
    this.notifications = db.collection('outbox');
    this.announcers = [db.collection('fleet'), db.collection('incidents'), db.collection('ledgers')];
  }

  async createIndexes(): Promise<void> {
    await Promise.all([
      this.notifications.createIndexes([
        { key: { webhook: 1, 'entry.at': 1, revision: 1 } },
        { key: { expiresAt: 1 }, expireAfterSeconds: 0 },
      ]),
      ...this.announcers.map((announcers) => announcers.createIndex({ news: 1 }, { sparse: true })),
    ]);
  }

  /** An announcement leaves its document only once its notifications are on disk. */
  async collect(webhooksFor: (entry: HistoryEntry) => string[]): Promise<void> {
    for (const announcers of this.announcers) {
      const options = { projection: { news: 1 }, limit: PAGE_SIZE };
      const found = await announcers.find({ news: { $exists: true } }, options).toArray();
      if (found.length === 0) continue;
      const notifications = found.flatMap(({ news = {} }) =>
        Object.entries(news).flatMap(([revision, entries]) =>
          entries.flatMap((entry) =>
            webhooksFor(entry).map((webhook) => this.notification(webhook, entry, Number(revision))),
          ),
        ),
      );
      const posts = notifications.map(({ _id, ...notification }) => ({
        updateOne: { filter: { _id }, update: { $setOnInsert: notification }, upsert: true },
      }));
      if (posts.length > 0) await this.notifications.bulkWrite(posts, DURABLE);
      const removals = found.flatMap(({ _id, news = {} }) => removalsOfCollected(_id, 'news', Object.keys(news)));
      await announcers.bulkWrite(removals, REPEATABLE);
    }
  }

  /** Oldest first. */
  async due(webhook: string): Promise<Notification[]> {
    const options = { sort: { 'entry.at': 1, revision: 1 }, limit: PAGE_SIZE } as const;
    const notifications = await this.notifications.find({ webhook, dueAt: { $lte: Date.now() } }, options).toArray();
    for (const notification of notifications) checkFormat(notification, `a notification for ${webhook}`);
    return notifications.map((notification) => ({ ...notification, entry: migrated(notification.entry) }));
  }

  async markDelivered({ _id }: Notification): Promise<void> {
    await this.notifications.deleteOne({ _id }, REPEATABLE);
  }

  async postpone({ _id }: Notification, dueAt: number): Promise<void> {
    await this.notifications.updateOne({ _id }, { $set: { dueAt } }, REPEATABLE);
  }

  private notification(webhook: string, entry: HistoryEntry, revision: number): Notification {
    const eventId = digest(canonical([entry, revision]), 32);
    const expiresAt = new Date(entry.at + this.retention);
    return { _id: `${webhook}/${eventId}`, format: FORMAT, webhook, eventId, entry, revision, dueAt: 0, expiresAt };
  }
}

/** Version 1 stored what the breaker had done only as text. */
function migrated(entry: HistoryEntry): HistoryEntry {
  if (entry.kind !== 'breaker' || entry.breaker) return entry;
  return { ...entry, breaker: entry.text.startsWith('breaker tripped') ? 'tripped' : 'reset' };
}
