import type { Collection, Db, Filter, FindOptions } from 'mongodb';
import type { Member, Tally } from '../../core/maintenance/maintenance.js';
import { DURABLE, FORMAT } from './documents.js';

interface MemberDocument {
  _id: string;
  format: number;
  maintenanceId: string;
  member: Member;
}

const IN_LINE = { 'member.deferred': 1, 'member.place': 1, 'member.load': 1, 'member.order': 1 } as const;
const MOST_OPEN = 500;

/** One document for each node of each maintenance, so that a turn reads only the few that it needs. */
export class MaintenanceNodes {
  private readonly documents: Collection<MemberDocument>;

  constructor(db: Db) {
    this.documents = db.collection('maintenanceNodes');
  }

  async createIndexes(): Promise<void> {
    const byState = { maintenanceId: 1, 'member.state': 1 } as const;
    await this.documents.createIndexes([
      { key: { ...byState, ...IN_LINE } },
      { key: { ...byState, 'member.lookedAt': 1 } },
    ]);
  }

  async add(maintenanceId: string, members: Member[]): Promise<void> {
    const documents = members.map((member) => ({
      _id: `${maintenanceId}/${member.node}`,
      format: FORMAT,
      maintenanceId,
      member,
    }));
    await this.documents.insertMany(documents, DURABLE);
  }

  /** Those of the maintenances that have this node. */
  having(node: string, maintenanceIds: string[]): Promise<string[]> {
    return this.documents.distinct('maintenanceId', { _id: { $in: maintenanceIds.map((id) => `${id}/${node}`) } });
  }

  /** In the order in which they were to go. */
  all(maintenanceId: string): Promise<Member[]> {
    return this.find({ maintenanceId }, { sort: { 'member.place': 1, 'member.load': 1, 'member.order': 1 } });
  }

  /** The first of those that wait: in line, or by how long ago their load was looked at. */
  waiting(maintenanceId: string, by: 'line' | 'age', limit: number): Promise<Member[]> {
    const sort = by === 'line' ? IN_LINE : ({ 'member.lookedAt': 1 } as const);
    return this.find({ maintenanceId, 'member.state': 'waiting' }, { sort, limit });
  }

  /** Those that have failed, and that a person may yet see through. */
  open(maintenanceId: string): Promise<Member[]> {
    return this.find({ maintenanceId, 'member.state': 'failed', 'member.open': true }, { limit: MOST_OPEN });
  }

  /** A change with a handover is ignored once a later one has ended. Any other is for a node that still waits. */
  async change(maintenanceId: string, changes: (Partial<Member> & Pick<Member, 'node'>)[]): Promise<void> {
    const writes = changes.map(({ node, ...change }) => {
      const stillApplies =
        change.handover === undefined
          ? { 'member.state': 'waiting' }
          : { 'member.handover': { $not: { $gt: change.handover } } };
      const fields = Object.entries(change).map(
        ([field, value]) => [`member.${field}`, value === undefined ? '$$REMOVE' : { $literal: value }] as const,
      );
      const filter = { _id: `${maintenanceId}/${node}`, ...stillApplies };
      return { updateOne: { filter, update: [{ $set: Object.fromEntries(fields) }] } };
    });
    if (writes.length > 0) await this.documents.bulkWrite(writes, DURABLE);
  }

  async takeUpSkipped(maintenanceId: string): Promise<void> {
    const update = {
      $set: { 'member.state': 'waiting', 'member.deferred': false },
      $unset: { 'member.unavailable': true },
    } as const;
    await this.documents.updateMany({ maintenanceId, 'member.state': 'skipped' }, update, DURABLE);
  }

  async tally(maintenanceId: string, round: number): Promise<Tally> {
    const inRound = { $sum: { $cond: [{ $eq: ['$member.round', round] }, 1, 0] } };
    const groups = await this.documents
      .aggregate<{ _id: Member['state']; count: number; inRound: number; took: number | null }>([
        { $match: { maintenanceId } },
        { $group: { _id: '$member.state', count: { $sum: 1 }, inRound, took: { $avg: '$member.took' } } },
      ])
      .toArray();
    const [waiting, done, failed, skipped] = ['waiting', 'done', 'failed', 'skipped'].map((state) =>
      groups.find(({ _id }) => _id === state),
    );
    return {
      ...{
        waiting: waiting?.count ?? 0,
        done: done?.count ?? 0,
        failed: failed?.count ?? 0,
        skipped: skipped?.count ?? 0,
      },
      failedThisRound: failed?.inRound ?? 0,
      meanTime: done?.took ?? undefined,
    };
  }

  /** The IDs that have nodes here. */
  maintenanceIds(): Promise<string[]> {
    return this.documents.distinct('maintenanceId');
  }

  async remove(maintenanceIds: string[]): Promise<void> {
    await this.documents.deleteMany({ maintenanceId: { $in: maintenanceIds } }, DURABLE);
  }

  private async find(filter: Filter<MemberDocument>, options: FindOptions): Promise<Member[]> {
    return (await this.documents.find(filter, options).toArray()).map(({ member }) => member);
  }
}
