import { randomUUID } from 'node:crypto';
import type { Collection, Db } from 'mongodb';
import { FORMAT, isDuplicateKey } from './documents.js';

interface Lease {
  _id: string;
  format: number;
  holder: string;
  until: number;
}

const LEASE_MS = 6000;

/** Picks one replica for work that all could do. Two may overlap for a moment, so the work must bear a repeat. */
export class LeaderLease {
  private readonly leases: Collection<Lease>;
  private readonly holder = randomUUID();
  private until = 0;

  constructor(
    db: Db,
    private readonly name: string,
  ) {
    this.leases = db.collection('leases');
  }

  get isOurs(): boolean {
    return Date.now() < this.until;
  }

  /** Takes or keeps the lease, unless another replica has it. To be called every second or two. */
  async claim(): Promise<void> {
    const { holder } = this;
    const now = Date.now();
    const lease = { format: FORMAT, holder, until: now + LEASE_MS };
    try {
      const free = { _id: this.name, $or: [{ holder }, { until: { $lt: now } }] };
      await this.leases.updateOne(free, { $set: lease }, { upsert: true });
      this.until = lease.until;
    } catch (error) {
      if (!isDuplicateKey(error)) throw error;
      this.until = 0;
    }
  }

  async giveUp(): Promise<void> {
    this.until = 0;
    await this.leases.deleteOne({ _id: this.name, holder: this.holder }, { timeoutMS: 1000 });
  }
}
