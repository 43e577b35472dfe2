import type { Collection } from 'mongodb';
import { FairGate } from '../fair-gate.js';
import type { LedgerDocument } from './ledger-document.js';
import { sharedReads } from './shared-reads.js';

export const LEDGER_BYTES = { $bsonSize: '$ledger' };

export interface ReadOptions {
  /** Throws `LargeLedger` in place of reading a large one. */
  ifSmall?: boolean;
  /** For someone who only looks. All of them together get one turn among the nodes, and none after hanging up. */
  onlooker?: AbortSignal;
}

export class LargeLedger extends Error {
  constructor(readonly bytes: number) {
    super(`the ledger has ${bytes} bytes`);
  }
}

export const MAX_SHARING_BYTES = 32_768;
const LARGE_AT_ONCE = { total: 3_000_000, share: 3_000_000 };

const IF_SMALL = {
  format: 1,
  revision: 1,
  edition: 1,
  trace: 1,
  ledger: { $cond: [{ $lte: [LEDGER_BYTES, MAX_SHARING_BYTES] }, '$ledger', '$$REMOVE'] },
  bytes: LEDGER_BYTES,
};

/**
 * Small ledgers share their round trips. A full one takes megabytes and a tenth of a second, however little is to be
 * done with it, so large ones are read a few at a time.
 */
export class LedgerReads {
  private readonly gate = new FairGate(LARGE_AT_ONCE);

  private readonly findIfSmall = sharedReads(async (nodes: readonly string[]) => {
    const options = { projection: IF_SMALL, batchSize: nodes.length + 1 };
    const found = await this.documents
      .find<LedgerDocument & { bytes: number }>({ _id: { $in: nodes } }, options)
      .toArray();
    const byNode = new Map(found.map((document) => [document._id, document]));
    return nodes.map((node) => byNode.get(node));
  });

  constructor(private readonly documents: Collection<LedgerDocument>) {}

  async find(node: string, { ifSmall, onlooker }: ReadOptions = {}): Promise<LedgerDocument | null | undefined> {
    const found = await this.findIfSmall(node);
    if (!found || found.bytes <= MAX_SHARING_BYTES) return found;
    if (ifSmall) throw new LargeLedger(found.bytes);
    return this.gate.run(
      onlooker ? '(onlookers)' : node,
      found.bytes,
      () => this.documents.findOne({ _id: node }),
      onlooker,
    );
  }
}
