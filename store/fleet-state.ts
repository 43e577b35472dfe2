import type { Collection, Db } from 'mongodb';
import type { Controls } from '../core/controls.js';
import type { Books } from '../core/limits/books.js';
import type { Facts } from '../core/situation.js';
import { checkFormat, compareAndSet, DURABLE, retryOnConflict, type Versioned } from './documents.js';

interface FleetDocument extends Versioned {
  books?: Books;
  controls?: Controls;
}

const NO_CONTROLS: Controls = { pauses: [], silences: [] };

/** The two documents that concern every node: the breaker's books, and the operators' pauses and silences. */
export class FleetState {
  private readonly documents: Collection<FleetDocument>;

  constructor(db: Db) {
    this.documents = db.collection('fleet');
  }

  async books(): Promise<{ books?: Books; revision: number }> {
    return (await this.read('breaker')) ?? { revision: 0 };
  }

  /** For the breaker workflow alone. Even so it compares, since a terminated run's last write may still land. */
  async saveBooks(books: Books, revision: number): Promise<void> {
    await compareAndSet(this.documents, 'breaker', revision, { books }, DURABLE);
  }

  async hasTickets(): Promise<boolean> {
    const filter = { _id: 'breaker', 'books.tickets.0': { $exists: true } };
    return (await this.documents.findOne(filter, { projection: { _id: 1 } })) !== null;
  }

  async controls(): Promise<Controls> {
    return (await this.read('controls'))?.controls ?? NO_CONTROLS;
  }

  updateControls(change: (controls: Controls) => Controls): Promise<void> {
    return retryOnConflict(async () => {
      const { controls = NO_CONTROLS, revision = 0 } = (await this.read('controls')) ?? {};
      await compareAndSet(this.documents, 'controls', revision, { controls: change(controls) }, DURABLE);
    });
  }

  /** The controls, the trip and one node's tickets, in one round trip. */
  async seenBy(node: string): Promise<Pick<Facts, 'controls' | 'breaker'>> {
    const tickets = { $filter: { input: '$books.tickets', cond: { $eq: ['$$this.node', { $literal: node }] } } };
    const projection = { format: 1, controls: 1, 'books.trip': 1, 'books.tickets': tickets };
    const documents = await this.documents.find({}, { projection }).toArray();
    for (const document of documents) checkFormat(document, `the document ${document._id}`);
    const books = documents.find(({ _id }) => _id === 'breaker')?.books;
    const controls = documents.find(({ _id }) => _id === 'controls')?.controls ?? NO_CONTROLS;
    return { controls, breaker: { trip: books?.trip, tickets: books?.tickets ?? [] } };
  }

  private async read(id: 'breaker' | 'controls'): Promise<FleetDocument | null> {
    const document = await this.documents.findOne({ _id: id });
    checkFormat(document, `the document ${id}`);
    return document;
  }
}
