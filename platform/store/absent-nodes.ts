import type { Collection, Filter } from 'mongodb';
import { REPEATABLE } from './documents.js';
import { nextEdition } from './editions.js';
import type { LedgerDocument } from './ledger-document.js';
import { OF_NODES } from './restores.js';

const HOUR = 3_600_000;
/** A name that has had an episode may come back, as a machine does after its return to the vendor. */
const KEEP_MS = { neverOut: HOUR, others: 30 * 24 * HOUR };
const PAGE_SIZE = 2000;

const CLOSED: Filter<LedgerDocument> = Object.fromEntries(
  ['episode', 'hold', 'planned'].map((field) => [`ledger.${field}`, { $exists: false }]),
);

/** The ledgers of names that no Node has. They get no workflow, and expire. */
export class AbsentNodes {
  constructor(private readonly documents: Collection<LedgerDocument>) {}

  /** Their faults stay. If the Node does appear, that wakes them. */
  async setAside(nodes: string[]): Promise<void> {
    if (nodes.length === 0) return;
    const update = {
      $set: { 'ledger.urgent': false, 'ledger.faulty': false, edition: nextEdition(), absentSince: Date.now() },
      $unset: { 'ledger.awaitsMarksSince': true, wake: true, unmirrored: true },
      $inc: { revision: 1 },
    } as const;
    await this.documents.updateMany({ _id: { $in: nodes }, ...CLOSED }, update, REPEATABLE);
  }

  /** Notes which names have come and gone, and deletes the ledgers of those that have long been gone. */
  async expire(exists: (node: string) => boolean, now: number): Promise<void> {
    const all = await this.documents.find(OF_NODES, { projection: { absentSince: 1 }, batchSize: 10_000 }).toArray();
    const inPages = async (
      matches: (absentSince: number | undefined, isThere: boolean) => boolean,
      write: (named: Filter<LedgerDocument>) => Promise<unknown>,
    ): Promise<void> => {
      const names = all.filter(({ _id, absentSince }) => matches(absentSince, exists(_id))).map(({ _id }) => _id);
      while (names.length > 0) await write({ _id: { $in: names.splice(0, PAGE_SIZE) } });
    };
    await inPages(
      (since, isThere) => isThere && since !== undefined,
      (back) => this.documents.updateMany(back, { $unset: { absentSince: true } }, REPEATABLE),
    );
    await inPages(
      (since, isThere) => !isThere && since === undefined,
      (gone) => this.documents.updateMany(gone, { $set: { absentSince: now } }, REPEATABLE),
    );
    const expired = [
      { absentSince: { $lt: now - KEEP_MS.neverOut }, 'ledger.lastEpisode': { $exists: false } },
      { absentSince: { $lt: now - KEEP_MS.others } },
    ];
    await inPages(
      (since, isThere) => !isThere && (since ?? now) < now - KEEP_MS.neverOut,
      (old) => this.documents.deleteMany({ ...old, ...CLOSED, wake: { $exists: false }, $or: expired }, REPEATABLE),
    );
  }
}
