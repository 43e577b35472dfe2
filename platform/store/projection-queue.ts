import { randomUUID } from 'node:crypto';
import type { Collection } from 'mongodb';
import { REPEATABLE } from './documents.js';
import { PAST_THE_PASS, type LedgerDocument } from './ledger-document.js';

/** In place of a token, for a Node that may not be written to for now. */
const POSTPONED = '';
const REQUOTE_EVERY_MS = 10_000;

export interface Unprojected {
  node: string;
  token: string;
}

/** The ledgers that their Nodes do not yet show. Each change brings a new token, so none is ticked off unseen. */
export class ProjectionQueue {
  constructor(private readonly documents: Collection<LedgerDocument>) {}

  async due(limit: number): Promise<Unprojected[]> {
    const filter = { unmirrored: { $gt: POSTPONED }, ...PAST_THE_PASS };
    const documents = await this.documents.find(filter, { projection: { unmirrored: 1 }, limit }).toArray();
    return documents.map(({ _id, unmirrored = '' }) => ({ node: _id, token: unmirrored }));
  }

  /** Makes some reworded ledgers due, longest waiting first. However many replicas ask, each has a turn only so often. */
  async admitReworded(limit: number, now: number): Promise<void> {
    const rested = { $not: { $gt: now - REQUOTE_EVERY_MS } };
    const filter = { reworded: true, requotedAt: rested, unmirrored: { $exists: false } } as const;
    const next = await this.documents
      .find(filter, { projection: { _id: 1 }, sort: { requotedAt: 1 }, limit })
      .toArray();
    if (next.length === 0) return;
    const update = { $set: { unmirrored: randomUUID(), requotedAt: now }, $unset: { reworded: true } } as const;
    await this.documents.updateMany({ ...filter, _id: { $in: next.map(({ _id }) => _id) } }, update, REPEATABLE);
  }

  async done({ node, token }: Unprojected): Promise<void> {
    await this.documents.updateOne({ _id: node, unmirrored: token }, { $unset: { unmirrored: true } }, REPEATABLE);
  }

  async postpone({ node, token }: Unprojected): Promise<void> {
    await this.documents.updateOne({ _id: node, unmirrored: token }, { $set: { unmirrored: POSTPONED } }, REPEATABLE);
  }

  async resume(isFree: (node: string) => boolean): Promise<void> {
    const postponed = await this.documents.find({ unmirrored: POSTPONED }, { projection: { _id: 1 } }).toArray();
    const free = postponed.map(({ _id }) => _id).filter(isFree);
    if (free.length === 0) return;
    const filter = { _id: { $in: free }, unmirrored: POSTPONED };
    await this.documents.updateMany(filter, { $set: { unmirrored: 'resumed' } }, REPEATABLE);
  }
}
