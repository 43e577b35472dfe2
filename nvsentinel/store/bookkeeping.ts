/** What Lazaret remembers about NVSentinel's MongoDB. It is kept in our own. */
import type { Collection, Db } from 'mongodb';
import { checkFormat, DURABLE, FORMAT, REPEATABLE } from '../../platform/store/documents.js';

/** How far their collection has been read. Everything before it is in our journal. */
export interface Bookmark {
  _id: string;
  format: number;
  /** When Lazaret first looked. Earlier events are theirs alone. */
  startedAt: Date;
  reachedAt: Date;
  resumeToken?: unknown;
}

export class Bookmarks {
  private readonly documents: Collection<Bookmark>;

  constructor(db: Db) {
    this.documents = db.collection('bookmarks');
  }

  async open(_id: string): Promise<Bookmark> {
    const fresh = { format: FORMAT, startedAt: new Date(), reachedAt: new Date() };
    const options = { ...DURABLE, upsert: true, returnDocument: 'after' } as const;
    const bookmark = await this.documents.findOneAndUpdate({ _id }, { $setOnInsert: fresh }, options);
    checkFormat(bookmark, `the bookmark for ${_id}`);
    return bookmark ?? { _id, ...fresh };
  }

  /** Replicas may overwrite each other. That only means reading something twice. */
  async move(_id: string, resumeToken: unknown, reachedAt: Date): Promise<void> {
    await this.documents.updateOne({ _id }, { $set: { resumeToken, reachedAt } }, REPEATABLE);
  }

  async dropToken(_id: string): Promise<void> {
    await this.documents.updateOne({ _id }, { $unset: { resumeToken: true } }, REPEATABLE);
  }
}

/** Their events on which we have written that a node is quarantined, and so owe word of its release. */
export interface Session {
  _id: string;
  format: number;
  episode: number;
  eventIds: string[];
}

export class Sessions {
  private readonly documents: Collection<Session>;

  constructor(db: Db) {
    this.documents = db.collection('sessions');
  }

  nodes(): Promise<string[]> {
    return this.documents.distinct('_id');
  }

  async read(node: string): Promise<Session | undefined> {
    const session = await this.documents.findOne({ _id: node });
    checkFormat(session, `the session of ${node}`);
    return session ?? undefined;
  }

  async save(node: string, episode: number, eventIds: string[]): Promise<void> {
    const session = { format: FORMAT, episode, eventIds };
    await this.documents.updateOne({ _id: node }, { $set: session }, { ...DURABLE, upsert: true });
  }

  async remove(node: string): Promise<void> {
    await this.documents.deleteOne({ _id: node }, REPEATABLE);
  }
}
