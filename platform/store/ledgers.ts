import { randomUUID } from 'node:crypto';
import type { Collection, Db, Filter } from 'mongodb';
import type { FaultFilter } from '../../core/controls.js';
import { sameValue } from '../../core/equality.js';
import { sizeOfEvent } from '../../core/faults/size.js';
import { changesBetween } from '../../core/history.js';
import { emptyLedger, type Ledger } from '../../core/ledger.js';
import type { Claim } from '../../core/limits/upkeep.js';
import { isReworded } from '../../core/marks/conditions.js';
import { EVIDENCE } from '../../core/patterns/derived.js';
import { weightOf } from '../../core/patterns/series.js';
import { recordOfClosed } from '../../core/report/recording.js';
import { batched } from '../batched.js';
import { breathe } from '../breathe.js';
import { happenings } from '../telemetry/happenings.js';
import { announcementFields } from './announcements.js';
import {
  checkFormat,
  compareAndSetEach,
  DURABLE,
  REPEATABLE,
  retryOnConflict,
  swapAt,
  type Swap,
} from './documents.js';
import { nextEdition, sameReports, swapOverRepeats } from './editions.js';
import { ledgerFromStore, ledgerToStore } from './escaped-keys.js';
import type { History } from './history.js';
import type { LedgerDocument, NodeTrace, Wake } from './ledger-document.js';
import { LEDGER_BYTES, LedgerReads, MAX_SHARING_BYTES, type ReadOptions } from './ledger-reads.js';
import { newWake, type WakeReason } from './wakes.js';

export interface Stored {
  ledger: Ledger;
  revision: number;
  edition?: string;
  trace?: NodeTrace;
}

export interface Urgent {
  node: string;
  /** Of its ledger. */
  bytes: number;
}

export interface SaveOptions {
  wake?: WakeReason;
  trace?: NodeTrace;
  /** For a change that can be worked out again from the journal or the Node. */
  repeatable?: boolean;
  /** Writes even if nothing has changed, since what was read may not be on disk yet. */
  confirm?: boolean;
  /** The change only repeats known faults. */
  isRepeat?: boolean;
  /** Lets repeats that were folded meanwhile stand, and takes them for no conflict. */
  overRepeats?: boolean;
}

const RUN_BYTES = 100;
const WITHOUT_BULK = { 'ledger.clears': 0, 'ledger.evidence': 0 };
export const IN_EPISODE = { 'ledger.episode.number': { $gt: 0 } };
const URGENT = { 'ledger.urgent': true };
export const OPEN: Filter<LedgerDocument> = {
  $or: [
    IN_EPISODE,
    { 'ledger.faulty': true },
    { 'ledger.hold.ticket': { $type: 'string' } },
    { 'ledger.planned.action': { $type: 'string' } },
    { 'ledger.problem.step': { $type: 'string' } },
  ],
};

export const QUARANTINED: Filter<LedgerDocument> = { ...IN_EPISODE, 'ledger.episode.quarantinedAt': { $exists: true } };

export const NOT_BEING_RELEASED: Filter<LedgerDocument> = {
  ...IN_EPISODE,
  $or: [{ 'ledger.faulty': true }, { 'ledger.episode.releaseLeaseUntil': { $exists: false } }],
};

/** Nodes for which a change of rules, labels or silences could matter. */
const OF_INTEREST: Filter<LedgerDocument> = {
  $or: [IN_EPISODE, { 'ledger.faults.check': { $type: 'string' } }, { 'ledger.hold.ticket': { $type: 'string' } }],
};

export class Ledgers {
  readonly documents: Collection<LedgerDocument>;
  /** Whether changes are kept on the ledger until they are announced. */
  keepsAnnouncements = (): boolean => false;

  private readonly reads: LedgerReads;

  /** A large ledger takes so long to write that the small ones must not wait for it. */
  private readonly write = { small: this.sharedWrites(), large: this.sharedWrites() };

  constructor(
    db: Db,
    private readonly history: History,
  ) {
    this.documents = db.collection('ledgers');
    this.reads = new LedgerReads(this.documents);
  }

  async createIndexes(): Promise<void> {
    const opening = ['episode.number', 'hold.ticket', 'planned.action', 'problem.step'];
    const present = [...opening.map((field) => `ledger.${field}`), 'wake.dueAt', 'unmirrored'];
    const flags = ['ledger.faulty', 'ledger.urgent'];
    await this.documents.createIndexes([
      ...present.map((field) => ({ key: { [field]: 1 }, sparse: true })),
      ...flags.map((field) => ({ key: { [field]: 1, _id: 1 }, partialFilterExpression: { [field]: true } })),
      { key: { requotedAt: 1 }, partialFilterExpression: { reworded: true } },
    ]);
  }

  async read(node: string, options?: ReadOptions): Promise<Stored> {
    const document = await this.reads.find(node, options);
    await breathe();
    return document ? toStored(document) : { ledger: emptyLedger(node), revision: 0 };
  }

  /** Throws `Conflict` if the ledger has changed since `before` was read. */
  async save(
    before: Stored,
    ledger: Ledger,
    { wake, trace, repeatable, confirm, isRepeat, overRepeats }: SaveOptions = {},
  ): Promise<Stored & { wake?: Wake }> {
    if (!wake && !confirm && sameValue(before.ledger, ledger)) return before;
    const changes = changesBetween(before.ledger, ledger, Date.now());
    const shows = changes.length > 0 || shownOnNode(ledger) !== shownOnNode(before.ledger);
    const record = recordOfClosed(before.ledger, ledger, Date.now());
    const fields = {
      ...(record && { [`unfiled.${record.id}`]: record }),
      edition: nextEdition(isRepeat ? before.edition : undefined),
      ...(wake && { wake: newWake(wake) }),
      ...(wake?.signal === 'retry' && { retry: true as const }),
      ...(trace && { trace }),
      ...(shows && { unmirrored: randomUUID() }),
      ...(isReworded(before.ledger, ledger) && { reworded: true as const }),
      ...(this.keepsAnnouncements() && announcementFields(before.revision, changes)),
    };
    const { edition, revision } = before;
    const swap =
      overRepeats && edition && sameReports(before.ledger, ledger)
        ? swapOverRepeats(edition, before.ledger, ledgerToStore(ledger), fields)
        : swapAt(ledger.node, revision, { ...fields, ledger: ledgerToStore(ledger) }, { edition: edition ?? null });
    const size = ledger.faults.reduce(
      (sum, { event }) => sum + sizeOfEvent(event),
      RUN_BYTES * weightOf(ledger.evidence ?? []),
    );
    const error = await this.write[size > MAX_SHARING_BYTES ? 'large' : 'small']({ ...swap, repeatable });
    if (error) throw error;
    this.history.addSoon(changes);
    happenings.emit('ledgerSaved', before.ledger, ledger);
    return { ledger, revision: before.revision + 1, edition: fields.edition, wake: fields.wake };
  }

  update(node: string, change: (ledger: Ledger) => Ledger, options?: SaveOptions): Promise<Stored> {
    return retryOnConflict(async () => {
      const before = await this.read(node);
      return this.save(before, change(before.ledger), options);
    });
  }

  open(): Promise<Ledger[]> {
    return this.withoutBulk(OPEN);
  }

  /** Those with a fault that fits any of the filters, whether it counts or not. */
  withFaults(filters: FaultFilter[]): Promise<Ledger[]> {
    const fits = filters.flatMap(({ agent, check }) => [
      { 'event.agent': agent, 'event.checkName': check },
      { [`event.metadata.${EVIDENCE.agent}`]: agent, [`event.metadata.${EVIDENCE.check}`]: check },
    ]);
    return this.withoutBulk({ 'ledger.faults': { $elemMatch: { $or: fits } }, absentSince: { $exists: false } });
  }

  openNames(): Promise<string[]> {
    return this.names(OPEN);
  }

  faultyNames(): Promise<string[]> {
    return this.names({ 'ledger.faulty': true });
  }

  /** Oldest first. */
  async urgent(): Promise<Urgent[]> {
    const projection = { _id: 0, node: '$_id', since: '$ledger.awaitsMarksSince', bytes: LEDGER_BYTES };
    const found = await this.documents
      .find<Urgent & { since?: number }>(URGENT, { projection, batchSize: 10_000 })
      .toArray();
    return found.sort((a, b) => (a.since ?? 0) - (b.since ?? 0));
  }

  /** Whoever has read one of them before has to read it again. */
  async endUrgency(nodes: string[]): Promise<void> {
    if (nodes.length === 0) return;
    const update = { $set: { 'ledger.urgent': false, edition: nextEdition() }, $inc: { revision: 1 } };
    await this.documents.updateMany({ ...URGENT, _id: { $in: nodes } }, update, REPEATABLE);
  }

  /** The names that match, of ledgers with a fault, a hold or an episode. Those that are owed a signal are left out. */
  ofInterest(matches: (ledger: Ledger) => boolean): Promise<string[]> {
    const ofNode = { ...OF_INTEREST, absentSince: { $exists: false } };
    return this.namesMatching({ $or: [OPEN, ofNode], wake: { $exists: false } }, matches);
  }

  ofInterestAmong(nodes: string[], matches: (ledger: Ledger) => boolean): Promise<string[]> {
    return this.namesMatching({ _id: { $in: nodes }, ...OF_INTEREST }, matches);
  }

  async claims(nodes: string[]): Promise<Claim[]> {
    const fields = [
      'node',
      'replaced',
      ...['number', 'machineUid', 'openedAt', 'quarantinedAt', 'rounds'].map((field) => `episode.${field}`),
    ];
    const projection = Object.fromEntries(fields.map((field) => [`ledger.${field}`, 1]));
    const documents = await this.documents.find({ _id: { $in: nodes } }, { projection }).toArray();
    return documents.map(({ ledger }) => ledger);
  }

  /** By name. */
  private async withoutBulk(filter: Filter<LedgerDocument>): Promise<Ledger[]> {
    const documents = await this.documents.find(filter, { projection: WITHOUT_BULK, sort: { _id: 1 } }).toArray();
    return documents.map(({ ledger }) => ({ ...ledgerFromStore(ledger), clears: [] }));
  }

  private sharedWrites(): (write: Swap & SaveOptions) => Promise<Error | undefined> {
    return batched((writes) =>
      compareAndSetEach(this.documents, writes, writes.every(({ repeatable }) => repeatable) ? REPEATABLE : DURABLE),
    );
  }

  /** Few ledgers are in memory at a time, and none has its clears or evidence. */
  private async namesMatching(filter: Filter<LedgerDocument>, matches: (ledger: Ledger) => boolean): Promise<string[]> {
    const names: string[] = [];
    for await (const document of this.documents.find(filter, { projection: WITHOUT_BULK, batchSize: 200 })) {
      if (matches({ ...toStored(document).ledger, clears: [] })) names.push(document._id);
      await breathe();
    }
    return names;
  }

  private async names(filter: Filter<LedgerDocument>): Promise<string[]> {
    return (await this.documents.find(filter, { projection: { _id: 1 }, batchSize: 10_000 }).toArray()).map(
      ({ _id }) => _id,
    );
  }
}

function toStored(document: LedgerDocument): Stored {
  checkFormat(document, `the ledger of ${document._id}`);
  const { ledger, revision, edition, trace } = document;
  return { ledger: ledgerFromStore(ledger), revision, edition, trace };
}

function shownOnNode({ status, faults, planned }: Ledger): string {
  return `${status?.waitingFor} ${planned?.at} ${faults.filter(({ event }) => event.isFatal).length}`;
}
