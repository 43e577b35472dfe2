import type { Collection, Db } from 'mongodb';
import type { HistoryEntry } from '../../core/history.js';
import { announce } from '../telemetry/announce.js';
import { failureLog } from '../telemetry/failure-log.js';
import { DURABLE, FORMAT, REPEATABLE } from './documents.js';

type HistoryDocument = HistoryEntry & { format: number; expiresAt: Date };

const FLUSH_AFTER_MS = 200;

/** The timeline for people. No decision reads it, so what workers add is written off their path. */
export class History {
  private readonly documents: Collection<HistoryDocument>;
  private readonly report = failureLog('history');
  private waiting: HistoryEntry[] = [];
  private flushing = Promise.resolve();

  constructor(
    db: Db,
    private readonly retention: number,
  ) {
    this.documents = db.collection('history');
  }

  async createIndexes(): Promise<void> {
    await this.documents.createIndexes([{ key: { node: 1, at: 1 } }, { key: { expiresAt: 1 }, expireAfterSeconds: 0 }]);
  }

  async add(entry: HistoryEntry): Promise<void> {
    await this.documents.insertOne(this.toDocument(entry), DURABLE);
  }

  addSoon(entries: HistoryEntry[]): void {
    if (entries.length > 0 && this.waiting.length === 0) setTimeout(() => void this.flush(), FLUSH_AFTER_MS).unref();
    entries.forEach(announce);
    this.waiting.push(...entries);
  }

  flush(): Promise<void> {
    const documents = this.waiting.splice(0).map((entry) => this.toDocument(entry));
    if (documents.length > 0) {
      const written = this.documents.insertMany(documents, REPEATABLE).catch(this.report);
      this.flushing = Promise.all([this.flushing, written]).then(() => undefined);
    }
    return this.flushing;
  }

  maintenanceIds(): Promise<string[]> {
    return this.documents.distinct('maintenanceId', { node: '' }) as Promise<string[]>;
  }

  /** The latest entries of a node, of its incidents, of these maintenances and of the whole fleet, oldest first. */
  async of(node: string, limit: number, maintenanceIds: string[] = []): Promise<HistoryEntry[]> {
    const projection = { _id: 0, nodes: 0, maintenanceId: 0, format: 0, expiresAt: 0 };
    const forAll = { nodes: { $exists: false }, maintenanceId: { $exists: false } };
    const concerns = [{ node }, forAll, { nodes: node }, { maintenanceId: { $in: maintenanceIds } }];
    const filter = { node: { $in: [node, ''] }, $or: concerns };
    return (await this.documents.find(filter, { projection, sort: { at: -1, _id: -1 }, limit }).toArray()).reverse();
  }

  private toDocument(entry: HistoryEntry): HistoryDocument {
    return { ...entry, format: FORMAT, expiresAt: new Date(entry.at + this.retention) };
  }
}
