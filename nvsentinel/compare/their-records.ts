/** The queries of a comparison. Each uses an index that their chart makes, and none writes. */
import type { Collection, Filter } from 'mongodb';
import { QUARANTINE_STATUS, type TheirEvent } from '../store/their-store.js';
import { readReport, STATUSES, type Report } from './report.js';

const NODE = 'healthevent.nodename';
const TAKEN = { [QUARANTINE_STATUS]: { $in: STATUSES } };
/** Neither system acts on any other strategy. */
const EXECUTED = { 'healthevent.processingstrategy': { $in: [null, 0, 1] } };

export class TheirRecords {
  constructor(private readonly events: Collection<TheirEvent>) {}

  async isEmpty(since: number): Promise<boolean> {
    return (await this.events.findOne(inPeriod(since), { projection: { _id: 1 } })) === null;
  }

  /** The latest event of the period that fault-quarantine has acted on. It takes them in order. */
  async lastTaken(since: number): Promise<Report | undefined> {
    const document = await this.events.findOne({ ...inPeriod(since), ...TAKEN }, { sort: { createdAt: -1 } });
    return document ? readReport(document) : undefined;
  }

  /** The names that have had a fault or a decision in the period. */
  async troubledNodes(since: number): Promise<string[]> {
    const troubled = { ...inPeriod(since), $or: [{ ...EXECUTED, 'healthevent.ishealthy': { $ne: true } }, TAKEN] };
    const groups = this.events.aggregate<{ _id: unknown }>([{ $match: troubled }, { $group: { _id: `$${NODE}` } }], {
      allowDiskUse: true,
    });
    return (await groups.toArray()).flatMap(({ _id }) => (typeof _id === 'string' ? _id : []));
  }

  /** Node by node, in the order of arrival. From before the period, only those that they acted on. */
  async *reportsOf(nodes: string[], since: number): AsyncGenerator<[string, Report]> {
    const wanted = { [NODE]: { $in: nodes }, $or: [{ ...inPeriod(since), ...EXECUTED }, TAKEN] };
    const sort = { [NODE]: 1, createdAt: 1, _id: 1 } as const;
    const options = { sort, projection: { 'healtheventstatus.spanids': 0 }, allowDiskUse: true, batchSize: 1000 };
    for await (const document of this.events.find(wanted, options)) {
      yield [String(document.healthevent?.nodename), readReport(document)];
    }
  }
}

function inPeriod(since: number): Filter<TheirEvent> {
  return { createdAt: { $gte: new Date(since) } };
}
