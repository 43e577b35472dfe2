import type { Collection, Db } from 'mongodb';
import type { HistoryEntry } from '../../core/history.js';
import type { Incident } from '../../core/incidents/incident.js';
import type { Reporter } from '../../core/incidents/reports.js';
import { announcementFields } from './announcements.js';
import { checkFormat, compareAndSet, DURABLE, type Versioned } from './documents.js';
import type { LedgerDocument } from './ledger-document.js';

interface IncidentDocument extends Versioned {
  incident: Incident;
}

export interface StoredIncident {
  incident?: Incident;
  revision: number;
}

const SYMPTOM_KEY = 'ledger.episode.symptoms.key';
const REPORTER = [
  'node',
  'hold.ticket',
  ...['symptoms', 'ending', 'quarantinedAt', 'stoodAside'].map((field) => `episode.${field}`),
];

/** The latest incident of each rule in each rack, and the symptoms that it is worked out from. */
export class Incidents {
  private readonly documents: Collection<IncidentDocument>;

  constructor(
    db: Db,
    private readonly ledgers: Collection<LedgerDocument>,
  ) {
    this.documents = db.collection('incidents');
  }

  async createIndexes(): Promise<void> {
    await Promise.all([
      this.ledgers.createIndex({ [SYMPTOM_KEY]: 1 }, { sparse: true }),
      this.documents.createIndex({ 'incident.state': 1 }),
    ]);
  }

  async read(key: string): Promise<StoredIncident> {
    const document = await this.documents.findOne({ _id: key });
    checkFormat(document, `the incident ${key}`);
    return { incident: document?.incident, revision: document?.revision ?? 0 };
  }

  /** Throws `Conflict` if it has changed since `before` was read. */
  save({ revision }: StoredIncident, incident: Incident, changes: HistoryEntry[]): Promise<void> {
    const fields = { incident, ...announcementFields(revision, changes) };
    return compareAndSet(this.documents, incident.key, revision, fields, DURABLE);
  }

  /** By name. */
  async list(which: 'open' | 'all'): Promise<Incident[]> {
    const filter = which === 'open' ? { 'incident.state': { $ne: 'closed' } } : {};
    const documents = await this.documents.find(filter, { sort: { 'incident.name': 1 } }).toArray();
    for (const document of documents) checkFormat(document, `the incident ${document._id}`);
    return documents.map(({ incident }) => incident);
  }

  /** The nodes with a symptom under this key, or under any. */
  async reporters(key?: string): Promise<Reporter[]> {
    const projection = Object.fromEntries(REPORTER.map((field) => [`ledger.${field}`, 1]));
    const documents = await this.ledgers.find({ [SYMPTOM_KEY]: key ?? { $gt: '' } }, { projection }).toArray();
    return documents.map(({ ledger }) => ledger);
  }
}
