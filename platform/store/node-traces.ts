import type { Collection } from 'mongodb';
import { REPEATABLE } from './documents.js';
import type { LedgerDocument, NodeTrace } from './ledger-document.js';
import { sharedReads } from './shared-reads.js';

/** The trace that the work on each node belongs to. It is kept beside the ledger, so no workflow has to carry it. */
export class NodeTraces {
  constructor(private readonly documents: Collection<LedgerDocument>) {}

  readonly of = sharedReads(async (nodes: readonly string[]) => {
    const options = { projection: { trace: 1 }, batchSize: nodes.length + 1 };
    const found = await this.documents.find({ _id: { $in: nodes } }, options).toArray();
    const byNode = new Map(found.map(({ _id, trace }) => [_id, trace]));
    return nodes.map((node) => byNode.get(node));
  });

  /** For work that no traced event has brought about. */
  async begin(node: string, trace: NodeTrace): Promise<void> {
    await this.documents.updateOne({ _id: node, trace: { $exists: false } }, { $set: { trace } }, REPEATABLE);
  }

  /** Returns false if it has ended already, or if a fault has come meanwhile. */
  async end(node: string, { parent }: NodeTrace): Promise<boolean> {
    const idle = { _id: node, 'trace.parent': parent, 'ledger.faulty': false, 'ledger.episode': { $exists: false } };
    return (await this.documents.updateOne(idle, { $unset: { trace: true } }, REPEATABLE)).modifiedCount > 0;
  }
}
