import type { Collection, Db } from 'mongodb';
import type { AgentRecord, Lapse } from '../../core/detection/lapses.js';
import { batched } from '../batched.js';
import { DURABLE, FORMAT, REPEATABLE } from './documents.js';

type Stored = AgentRecord & { _id: string; format: number };

/** When each node's agent was last heard, and the lapse that has been reported of it. */
export class Agents {
  private readonly records: Collection<Stored>;

  constructor(db: Db) {
    this.records = db.collection('agents');
  }

  readonly hear = batched(async (nodes: string[]): Promise<void[]> => {
    const update = { $max: { heardAt: Date.now() }, $setOnInsert: { format: FORMAT } };
    const writes = [...new Set(nodes)].map((_id) => ({ updateOne: { filter: { _id }, update, upsert: true } }));
    await this.records.bulkWrite(writes, { ...REPEATABLE, ordered: false });
    return [];
  });

  async all(): Promise<Map<string, AgentRecord>> {
    return new Map((await this.records.find().toArray()).map((record) => [record._id, record]));
  }

  /** Returns false if another worker has changed the lapse since it was read. */
  async swapLapse(node: string, before: Lapse | undefined, after: Lapse | undefined): Promise<boolean> {
    await this.records.updateOne({ _id: node }, { $setOnInsert: { format: FORMAT } }, { upsert: true });
    const filter = { _id: node, 'lapse.reportedAt': before?.reportedAt ?? { $exists: false } };
    const update = after ? { $set: { lapse: after } } : { $unset: { lapse: '' as const } };
    return (await this.records.updateOne(filter, update, DURABLE)).matchedCount > 0;
  }

  async forget(nodes: string[]): Promise<void> {
    if (nodes.length > 0) await this.records.deleteMany({ _id: { $in: nodes } }, REPEATABLE);
  }

  async count(heardSince: number): Promise<{ heard: number; silent: number }> {
    const [heard, silent] = await Promise.all([
      this.records.countDocuments({ heardAt: { $gte: heardSince } }),
      this.records.countDocuments({ lapse: { $exists: true } }),
    ]);
    return { heard, silent };
  }
}
