import { randomUUID } from 'node:crypto';
import type { Collection, Db } from 'mongodb';
import { sameValue } from '../../core/equality.js';
import type { Maintenance } from '../../core/maintenance/maintenance.js';
import { checkFormat, compareAndSet, DURABLE, REPEATABLE, type Versioned } from './documents.js';

interface MaintenanceDocument extends Versioned {
  maintenance: Maintenance;
  /** Set while a signal is owed to its workflow. */
  wake?: string;
  expiresAt?: Date | null;
}

export interface StoredMaintenance {
  maintenance: Maintenance;
  revision: number;
}

/** The plan and progress of each maintenance, by name. One that has ended is kept for the retention. */
export class Maintenances {
  private readonly documents: Collection<MaintenanceDocument>;

  constructor(
    db: Db,
    private readonly retention: number,
  ) {
    this.documents = db.collection('maintenances');
  }

  async createIndexes(): Promise<void> {
    await this.documents.createIndexes([
      { key: { wake: 1 }, sparse: true },
      { key: { expiresAt: 1 }, expireAfterSeconds: 0 },
    ]);
  }

  async read(name: string): Promise<StoredMaintenance | undefined> {
    const document = await this.documents.findOne({ _id: name });
    return document ? toStored(document) : undefined;
  }

  /** Newest first. */
  async list(which: 'all' | 'unfinished' = 'all'): Promise<Maintenance[]> {
    const documents = await this.documents.find(which === 'all' ? {} : { expiresAt: null }).toArray();
    return documents.map((document) => toStored(document).maintenance).sort((a, b) => b.createdAt - a.createdAt);
  }

  /** Throws `Conflict` if it has changed since `before` was read, or with no `before`, if the name is taken. */
  async save(before: StoredMaintenance | undefined, maintenance: Maintenance, { wake = false } = {}): Promise<void> {
    if (!wake && sameValue(before?.maintenance, maintenance)) return;
    const { name, endedAt, keptAt = 0 } = maintenance;
    const expiresAt = endedAt === undefined ? null : new Date(Math.max(endedAt, keptAt) + this.retention);
    const fields = { maintenance, expiresAt, ...(wake && { wake: randomUUID() }) };
    await compareAndSet(this.documents, name, before?.revision ?? 0, fields, DURABLE);
  }

  async wake(names: string[]): Promise<void> {
    await this.documents.updateMany({ _id: { $in: names } }, { $set: { wake: randomUUID() } }, REPEATABLE);
  }

  /** Has `send` signal each workflow that is owed one. Replicas may both send it, which does no harm. */
  async sendWakes(send: (name: string) => Promise<unknown>): Promise<void> {
    const owed = await this.documents.find({ wake: { $type: 'string' } }, { projection: { wake: 1 } }).toArray();
    for (const { _id, wake } of owed) {
      await send(_id);
      await this.documents.updateOne({ _id, wake }, { $unset: { wake: true } }, REPEATABLE);
    }
  }
}

function toStored(document: MaintenanceDocument): StoredMaintenance {
  checkFormat(document, `the maintenance ${document._id}`);
  return { maintenance: document.maintenance, revision: document.revision };
}
