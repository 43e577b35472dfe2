import type { Collection, Db } from 'mongodb';
import { sameValue } from '../../core/equality.js';
import type { Fleet } from '../../core/paging/needs.js';
import type { Page } from '../../core/paging/pages.js';
import type { Phase } from '../../core/phases.js';
import { checkFormat, compareAndSet, DURABLE, type Versioned } from './documents.js';
import { OPEN, type Ledgers } from './ledgers.js';

interface PagesDocument extends Versioned {
  pages: Page[];
}

export type StoredPages = Pick<PagesDocument, '_id' | 'revision' | 'pages'>;

/** For each receiver, the needs that it has been told of or is about to be. */
export class Pages {
  private readonly documents: Collection<PagesDocument>;

  constructor(db: Db) {
    this.documents = db.collection('pages');
  }

  async read(receiver: string): Promise<StoredPages> {
    const document = await this.documents.findOne({ _id: receiver });
    checkFormat(document, `the pages of ${receiver}`);
    return document ?? { _id: receiver, revision: 0, pages: [] };
  }

  /** Throws `Conflict` if another worker, which also takes itself for the leader, has written since. */
  async save(before: StoredPages, pages: Page[]): Promise<StoredPages> {
    const { _id, revision } = before;
    if (sameValue(before.pages, pages)) return before;
    await compareAndSet(this.documents, _id, revision, { pages }, DURABLE);
    return { _id, revision: revision + 1, pages };
  }
}

/** The statuses of the nodes that are in one of these phases, or have a failing step. */
export async function nodesIn(ledgers: Ledgers, phases: Phase[]): Promise<Fleet['nodes']> {
  const wanted = [{ 'ledger.status.phase': { $in: phases } }, { 'ledger.problem.step': { $type: 'string' } }];
  const projection = { 'ledger.node': 1, 'ledger.status': 1, 'ledger.problem': 1, 'ledger.planned.handover': 1 };
  const documents = await ledgers.documents
    .find({ $and: [OPEN, { $or: wanted }] }, { projection, sort: { _id: 1 } })
    .toArray();
  return documents.map(({ ledger: { node, status, problem, planned } }) => ({
    node,
    status,
    problem,
    maintenance: planned?.handover?.maintenance,
    faulty: false,
    faults: [],
  }));
}
