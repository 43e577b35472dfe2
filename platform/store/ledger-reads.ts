import type { Collection } from 'mongodb';
import { breathe } from '../breathe.js';
import { FairGate } from '../fair-gate.js';
import type { LedgerDocument } from './ledger-document.js';
import { sharedReads } from './shared-reads.js';

export const LEDGER_BYTES = { $bsonSize: '$ledger' };

const MAX_SHARING_BYTES = 32_768;
const LARGE_AT_ONCE = { total: 6_000_000, share: 500_000 };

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
 * done with it, so large ones wait for their turn in their caller's lane.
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

  async using<Result>(node: string, lane: string, use: (found?: LedgerDocument) => Promise<Result>): Promise<Result> {
    const small = await this.findIfSmall(node);
    const inTurn = (found?: LedgerDocument | null): Promise<Result> => breathe().then(() => use(found ?? undefined));
    if (!small || !(small.bytes > MAX_SHARING_BYTES)) return inTurn(small);
    return this.gate.run(lane, small.bytes, () => this.documents.findOne({ _id: node }).then(inTurn));
  }
}
