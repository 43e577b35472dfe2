import { randomUUID } from 'node:crypto';
import type { Collection, Filter } from 'mongodb';
import { emptyLedger } from '../../core/ledger.js';
import { batched, UNHURRIED } from '../batched.js';
import { FORMAT, REPEATABLE } from './documents.js';
import type { LedgerDocument, Wake } from './ledger-document.js';

export interface WakeReason {
  signal: Wake['signal'];
  summary: string;
  /** How long other replicas leave it to the one that stored it. */
  dueInMs?: number;
}

export interface OwedSignal {
  node: string;
  revision: number;
  wake: Wake;
}

export function newWake({ signal, summary, dueInMs = 0 }: WakeReason): Wake {
  const at = Date.now();
  return { id: randomUUID(), signal, summary, at, dueAt: at + dueInMs };
}

/** Signals that are owed to workflows. They are stored on the ledgers, so they survive a crash and coalesce. */
export class Wakes {
  constructor(private readonly documents: Collection<LedgerDocument>) {}

  /** Wakes these nodes in this order, whether or not they have a ledger. */
  async add(nodes: string[], summary: string): Promise<void> {
    if (nodes.length === 0) return;
    const writes = nodes.map((node, index) => {
      const wake = newWake({ signal: 'wake', summary, dueInMs: index - nodes.length });
      const created = { format: FORMAT, revision: 1, ledger: emptyLedger(node) };
      return { updateOne: { filter: { _id: node }, update: { $set: { wake }, $setOnInsert: created }, upsert: true } };
    });
    await this.documents.bulkWrite(writes, REPEATABLE);
  }

  async addWhere(filter: Filter<LedgerDocument>, summary: string): Promise<number> {
    const wake = newWake({ signal: 'wake', summary });
    return (await this.documents.updateMany(filter, { $set: { wake } }, REPEATABLE)).matchedCount;
  }

  async due(limit: number): Promise<OwedSignal[]> {
    const options = { projection: { revision: 1, wake: 1, retry: 1 }, sort: { 'wake.dueAt': 1 }, limit } as const;
    const documents = await this.documents.find({ 'wake.dueAt': { $lte: Date.now() } }, options).toArray();
    return documents.flatMap(({ _id, revision, wake, retry }) =>
      wake ? [{ node: _id, revision, wake: retry ? { ...wake, signal: 'retry' as const } : wake }] : [],
    );
  }

  readonly markSent = batched(async (sent: OwedSignal[]): Promise<void[]> => {
    const filters = sent.map(({ node, wake }) => {
      const retryOwed = wake.signal === 'retry' ? {} : { retry: { $exists: false } };
      return { _id: node, 'wake.id': wake.id, ...retryOwed };
    });
    const filter = { _id: { $in: sent.map(({ node }) => node) }, $or: filters };
    await this.documents.updateMany(filter, { $unset: { wake: true, retry: true } }, REPEATABLE);
    return [];
  }, UNHURRIED);
}
