import type { Collection, Db } from 'mongodb';
import { DAY_MS } from '../../core/report/periods.js';
import type { FleetSize } from '../../core/report/record.js';
import { FORMAT, REPEATABLE } from './documents.js';

/** The sums of a day's counts. */
interface DayDocument {
  /** The start of the day, in UTC. */
  _id: number;
  format: number;
  firstAt: number;
  counts: number;
  nodes: number;
  gpus: number;
}

/** How large the fleet was on each day, so that its availability stays right as it grows and shrinks. */
export class FleetSizes {
  private readonly days: Collection<DayDocument>;

  constructor(db: Db) {
    this.days = db.collection('fleetSizes');
  }

  /** Any number of workers may add theirs, since only the mean is read. */
  async add({ at, nodes, gpus }: FleetSize): Promise<void> {
    const update = { $inc: { counts: 1, nodes, gpus }, $min: { firstAt: at }, $set: { format: FORMAT } };
    await this.days.updateOne({ _id: at - (at % DAY_MS) }, update, { ...REPEATABLE, upsert: true });
  }

  async expire(before: number): Promise<void> {
    await this.days.deleteMany({ _id: { $lt: before - DAY_MS } }, REPEATABLE);
  }

  /** Each day's mean, from its first count on. Oldest first. */
  async all(): Promise<FleetSize[]> {
    const days = await this.days.find({}, { sort: { _id: 1 } }).toArray();
    return days.map(({ firstAt, counts, nodes, gpus }) => ({
      at: firstAt,
      nodes: nodes / counts,
      gpus: gpus / counts,
    }));
  }
}
