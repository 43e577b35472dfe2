import { randomUUID } from 'node:crypto';
import type { Collection, Db, Document } from 'mongodb';
import type { Controls } from '../../core/controls.js';
import type { HistoryEntry } from '../../core/history.js';
import { isWaiting, type Books } from '../../core/limits/breaker-state.js';
import type { Facts } from '../../core/situation.js';
import { batched } from '../batched.js';
import { changedFields, ticketsPath, unfile, type FiledBooks } from './breaker-document.js';
import {
  checkFormat,
  compareAndSet,
  Conflict,
  DURABLE,
  FORMAT,
  isDuplicateKey,
  retryOnConflict,
  type Versioned,
} from './documents.js';
import { newsFields } from './announcements.js';

interface FleetDocument extends Versioned {
  books?: FiledBooks;
  /** New with each write of the books. Unlike `revision`, it does not start over when they are lost. */
  edition?: string;
  awaitsChange?: boolean;
  controls?: Controls;
}

export interface StoredBooks {
  books?: Books;
  edition?: string;
  revision?: number;
}

const NO_CONTROLS: Controls = { pauses: [], silences: [] };

/** The two documents that concern every node: the breaker's books, and the operators' pauses and silences. */
export class FleetState {
  /** Called once a write of this process is durable. */
  onBooksSaved?: (books: Books) => void;
  private readonly documents: Collection<FleetDocument>;
  private lastSeen: StoredBooks = {};

  constructor(db: Db) {
    this.documents = db.collection('fleet');
  }

  /** The books come over the wire only if this process has not seen their edition. */
  async books(): Promise<StoredBooks & { controls: Controls }> {
    const known = this.lastSeen;
    const { breaker, controls } = await this.readBoth({ edition: 1 });
    if (breaker?.edition === known.edition) return { ...known, controls };
    const latest = await this.read('breaker');
    this.lastSeen = {
      books: latest?.books && unfile(latest.books),
      edition: latest?.edition,
      revision: latest?.revision,
    };
    return { ...this.lastSeen, controls };
  }

  /** For the breaker workflow alone. Even so it compares, since a terminated run's last write may still land. */
  async saveBooks(before: StoredBooks, books: Books, news: HistoryEntry[]): Promise<void> {
    const fields = changedFields(before.books, books);
    if (fields.length === 0) return;
    const edition = randomUUID();
    const revision = (before.revision ?? 0) + 1;
    const awaitsChange = books.blindSince !== undefined || books.tickets.some(isWaiting);
    const removed = fields.filter(([, value]) => value === undefined).map(([path]) => [path, true] as const);
    const update: Document = {
      $set: {
        ...Object.fromEntries(fields),
        ...newsFields(revision, news),
        format: FORMAT,
        revision,
        edition,
        awaitsChange,
      },
      $unset: Object.fromEntries(removed),
    };
    const filter = { _id: 'breaker', edition: before.edition ?? { $exists: false } };
    const result = await this.documents
      .updateOne(filter, update, { ...DURABLE, upsert: !before.books })
      .catch((error: unknown) => {
        if (!isDuplicateKey(error)) throw error;
      });
    if (!result?.matchedCount && !result?.upsertedCount) throw new Conflict("the breaker's books have a second writer");
    this.lastSeen = { books, edition, revision };
    this.onBooksSaved?.(books);
  }

  /** The trip alone. Undefined if there are no books. */
  async state(): Promise<Pick<Books, 'trip'> | undefined> {
    return (await this.read('breaker', { 'books.trip': 1 }))?.books;
  }

  /** Whether a change of the fleet or the config could change what the breaker says. */
  async awaitsChange(): Promise<boolean> {
    return (await this.read('breaker', { awaitsChange: 1 }))?.awaitsChange ?? true;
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
    const { breaker, controls = NO_CONTROLS } = (await this.readFor(node)) ?? {};
    const books = breaker?.books;
    const tickets = books ? unfile(books).tickets.filter((ticket) => ticket.node === node) : [];
    return { controls, breaker: { trip: books?.trip, tickets } };
  }

  private readonly readFor = batched(async (nodes: string[]) => {
    const tickets = Object.fromEntries(nodes.map((node) => [ticketsPath(node), 1]));
    const both = await this.readBoth({ 'books.trip': 1, ...tickets });
    return nodes.map(() => both);
  });

  private async readBoth(breakerFields: Document): Promise<{ breaker?: FleetDocument; controls: Controls }> {
    const documents = await this.documents
      .find({}, { projection: { format: 1, controls: 1, ...breakerFields } })
      .toArray();
    for (const document of documents) checkFormat(document, `the document ${document._id}`);
    const controls = documents.find(({ _id }) => _id === 'controls')?.controls ?? NO_CONTROLS;
    return { breaker: documents.find(({ _id }) => _id === 'breaker'), controls };
  }

  private async read(id: 'breaker' | 'controls', fields?: Document): Promise<FleetDocument | null> {
    const document = await this.documents.findOne({ _id: id }, { projection: fields && { format: 1, ...fields } });
    checkFormat(document, `the document ${id}`);
    return document;
  }
}
