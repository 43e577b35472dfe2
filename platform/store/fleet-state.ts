import { randomUUID } from 'node:crypto';
import type { Collection, Db, Document } from 'mongodb';
import type { Controls, Restore } from '../../core/controls.js';
import type { HistoryEntry } from '../../core/history.js';
import { isQueued, type BreakerState } from '../../core/limits/breaker-state.js';
import type { Snapshot } from '../../core/situation.js';
import { announcementFields } from './announcements.js';
import { changedFields, permitsPath, unfile, type FiledState } from './breaker-document.js';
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
import { sharedReads } from './shared-reads.js';

interface FleetDocument extends Versioned {
  /** The breaker's state. */
  books?: FiledState;
  /** New with each write of the state. Unlike `revision`, it does not start over when that is lost. */
  edition?: string;
  awaitsChange?: boolean;
  controls?: Controls;
  restore?: Restore;
}

export interface StoredState {
  state?: BreakerState;
  edition?: string;
  revision?: number;
}

const NO_CONTROLS: Controls = { pauses: [], silences: [] };

/** What concerns every node: the breaker's state, the operators' pauses and silences, and the note of a restore. */
export class FleetState {
  private readonly documents: Collection<FleetDocument>;
  private lastSeen: StoredState = {};

  constructor(db: Db) {
    this.documents = db.collection('fleet');
  }

  /** The state comes over the wire only if this process has not seen its edition. */
  async breaker(): Promise<StoredState & { controls: Controls }> {
    const known = this.lastSeen;
    const { breaker, controls } = await this.readBoth({ edition: 1 });
    if (breaker?.edition === known.edition) return { ...known, controls };
    const latest = await this.read('breaker');
    this.lastSeen = {
      state: latest?.books && unfile(latest.books),
      edition: latest?.edition,
      revision: latest?.revision,
    };
    return { ...this.lastSeen, controls };
  }

  /** It compares, since the last write of a terminated breaker may still land, and `lazaret reconcile` writes too. */
  async saveBreaker(before: StoredState, state: BreakerState, changes: HistoryEntry[]): Promise<void> {
    const fields = changedFields(before.state, state);
    if (fields.length === 0) return;
    const edition = randomUUID();
    const revision = (before.revision ?? 0) + 1;
    const awaitsChange = state.blindSince !== undefined || state.permits.some(isQueued);
    const removed = fields.filter(([, value]) => value === undefined).map(([path]) => [path, true] as const);
    const update: Document = {
      $set: {
        ...Object.fromEntries(fields),
        ...announcementFields(revision, changes),
        format: FORMAT,
        revision,
        edition,
        awaitsChange,
      },
      $unset: Object.fromEntries(removed),
    };
    const filter = { _id: 'breaker', edition: before.edition ?? { $exists: false } };
    const result = await this.documents
      .updateOne(filter, update, { ...DURABLE, upsert: !before.state })
      .catch((error: unknown) => {
        if (!isDuplicateKey(error)) throw error;
      });
    if (!result?.matchedCount && !result?.upsertedCount) throw new Conflict("the breaker's state has a second writer");
    this.lastSeen = { state, edition, revision };
  }

  /** The trip alone. Undefined if there is no state. */
  async tripOnly(): Promise<Pick<BreakerState, 'trip'> | undefined> {
    return (await this.read('breaker', { 'books.trip': 1 }))?.books;
  }

  /** Whether a change of the fleet or the config could change what the breaker says. */
  async awaitsChange(): Promise<boolean> {
    return (await this.read('breaker', { awaitsChange: 1 }))?.awaitsChange ?? true;
  }

  async controls(): Promise<Controls> {
    return (await this.readBoth({})).controls;
  }

  updateControls(change: (controls: Controls) => Controls): Promise<void> {
    return retryOnConflict(async () => {
      const { controls = NO_CONTROLS, revision = 0 } = (await this.read('controls')) ?? {};
      await compareAndSet(this.documents, 'controls', revision, { controls: change(controls) }, DURABLE);
    });
  }

  /** The controls, the trip and one node's permits, in one round trip. */
  async seenBy(node: string): Promise<Pick<Snapshot, 'controls' | 'breaker'>> {
    const { breaker, controls } = await this.readFor(node);
    const filed = breaker?.books;
    const permits = filed ? unfile(filed).permits.filter((permit) => permit.node === node) : [];
    return { controls, breaker: { trip: filed?.trip, permits } };
  }

  private readonly readFor = sharedReads(async (nodes: readonly string[]) => {
    const permits = Object.fromEntries(nodes.map((node) => [permitsPath(node), 1]));
    const both = await this.readBoth({ 'books.trip': 1, ...permits });
    return nodes.map(() => both);
  });

  private async readBoth(breakerFields: Document): Promise<{ breaker?: FleetDocument; controls: Controls }> {
    const documents = await this.documents
      .find({}, { projection: { format: 1, controls: 1, restore: 1, ...breakerFields } })
      .toArray();
    for (const document of documents) checkFormat(document, `the document ${document._id}`);
    const controls = documents.find(({ _id }) => _id === 'controls')?.controls ?? NO_CONTROLS;
    const restore = documents.find(({ _id }) => _id === 'restore')?.restore;
    return {
      breaker: documents.find(({ _id }) => _id === 'breaker'),
      controls: { ...controls, ...(restore && { restore }) },
    };
  }

  private async read(id: 'breaker' | 'controls', fields?: Document): Promise<FleetDocument | null> {
    const document = await this.documents.findOne({ _id: id }, { projection: fields && { format: 1, ...fields } });
    checkFormat(document, `the document ${id}`);
    return document;
  }
}
