import { randomUUID } from 'node:crypto';
import type { Collection, Filter } from 'mongodb';
import { emptyLedger } from '../../core/ledger.js';
import { batched } from '../batched.js';
import { FORMAT, REPEATABLE } from './documents.js';
import type { LedgerDocument, Wake } from './ledger-document.js';

export interface WakeReason {
  signal: Wake['signal'];
  summary: string;
  /** How long other replicas leave it to the one that stored it. */
  dueInMs?: number;
  awaitsPass?: true;
  span?: Wake['span'];
}

export interface OwedSignal {
  node: string;
  revision: number;
  wake: Wake;
}

const OWED = { 'wake.dueAt': { $gt: 0 } };

export function newWake({ signal, summary, dueInMs = 0, awaitsPass, span }: WakeReason): Wake {
  const at = Date.now();
  return { id: randomUUID(), signal, summary, at, dueAt: at + dueInMs, awaitsPass, span };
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

  /** A wake that awaits the pass is as good, and stays. */
  async addWhere(filter: Filter<LedgerDocument>, summary: string): Promise<number> {
    const wake = newWake({ signal: 'wake', summary });
    const others = { ...filter, 'wake.awaitsPass': { $exists: false } };
    return (await this.documents.updateMany(others, { $set: { wake } }, REPEATABLE)).matchedCount;
  }

  /** Makes the wakes that await the pass due now. They keep their order. */
  async bringForward(nodes: string[] | 'those it has tried' | 'all'): Promise<void> {
    if (nodes.length === 0) return;
    const which = Array.isArray(nodes) ? { _id: { $in: nodes } } : nodes === 'all' ? {} : { 'ledger.urgent': false };
    const update = [{ $set: { 'wake.dueAt': { $min: ['$wake.at', Date.now()] } } }, { $unset: 'wake.awaitsPass' }];
    await this.documents.updateMany({ ...OWED, 'wake.awaitsPass': true, ...which }, update, REPEATABLE);
  }

  /** Takes the oldest wakes that are due, and keeps other replicas off them for so long. */
  async claim(limit: number, forMs: number): Promise<OwedSignal[]> {
    const now = Date.now();
    const due = { 'wake.dueAt': { $lte: now } };
    const oldest = await this.documents
      .find(due, { projection: { _id: 1 }, sort: { 'wake.dueAt': 1 }, limit })
      .toArray();
    if (oldest.length === 0) return [];
    const [_id, claim] = [{ $in: oldest.map((document) => document._id) }, randomUUID()];
    const update = {
      $set: { 'wake.dueAt': now + forMs, 'wake.claim': claim },
      $unset: { 'wake.awaitsPass': true },
    } as const;
    await this.documents.updateMany({ _id, ...due }, update, REPEATABLE);
    const projection = { revision: 1, wake: 1, retry: 1 };
    const claimed = await this.documents.find({ _id, 'wake.claim': claim }, { projection }).toArray();
    claimed.sort((a, b) => _id.$in.indexOf(a._id) - _id.$in.indexOf(b._id));
    return claimed.flatMap(({ _id: node, revision, wake, retry }) =>
      wake ? [{ node, revision, wake: retry ? { ...wake, signal: 'retry' as const } : wake }] : [],
    );
  }

  /** For one that could not be sent. */
  async giveBack({ node, wake }: OwedSignal): Promise<void> {
    await this.documents.updateOne(
      { _id: node, 'wake.id': wake.id },
      { $set: { 'wake.dueAt': Date.now() } },
      REPEATABLE,
    );
  }

  owedNames(): Promise<string[]> {
    return this.documents.distinct('_id', OWED);
  }

  /** When the oldest that is still owed was stored. */
  async oldestOwed(): Promise<number | undefined> {
    const options = { projection: { 'wake.at': 1 }, sort: { 'wake.at': 1 } } as const;
    return (await this.documents.findOne(OWED, options))?.wake?.at;
  }

  readonly markSent = batched(async (sent: OwedSignal[]): Promise<void[]> => {
    const filters = sent.map(({ node, wake }) => {
      const retryOwed = wake.signal === 'retry' ? {} : { retry: { $exists: false } };
      return { _id: node, 'wake.id': wake.id, ...retryOwed };
    });
    const filter = { _id: { $in: sent.map(({ node }) => node) }, $or: filters };
    await this.documents.updateMany(filter, { $unset: { wake: true, retry: true } }, REPEATABLE);
    return [];
  });
}
