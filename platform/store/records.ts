import type { Collection, Db, Filter } from 'mongodb';
import { PAST_EPISODES } from '../../core/recovery/past.js';
import type { EpisodeRecord, PastEpisode } from '../../core/report/record.js';
import { recordSoFar } from '../../core/report/recording.js';
import { digestOf, type Digest } from '../../core/report/digest.js';
import { checkFormat, DURABLE, FORMAT, removalsOfCollected, REPEATABLE } from './documents.js';
import { ledgerFromStore } from './escaped-keys.js';
import type { LedgerDocument } from './ledger-document.js';
import { IN_EPISODE } from './ledgers.js';

/** `digest` is JSON, which a report can read several times as fast as it could pick those fields from BSON. */
type RecordDocument = EpisodeRecord & { _id: string; format: number; digest: string };

const UNFILED = { unfiled: { $exists: true } };
const PAGE_SIZE = 200;
/** Other work gets a turn between batches. */
const DIGESTS_AT_ONCE = 5000;
const PAST_FIELDS = [
  'format',
  'id',
  'kind',
  'machine',
  'hardware',
  'outOfService',
  'openedAt',
  'endedAt',
  'isServiced',
  'isBystander',
];

/**
 * The records of episodes. The write that closes an episode leaves its record on the ledger's document, and a worker
 * files it from there. Readers look at the ledgers first, so they see each record once wherever it is.
 */
export class Records {
  readonly documents: Collection<RecordDocument>;

  constructor(
    db: Db,
    private readonly ledgers: Collection<LedgerDocument>,
  ) {
    this.documents = db.collection('episodes');
  }

  async createIndexes(): Promise<void> {
    await Promise.all([
      this.documents.createIndexes(['endedAt', 'node', 'hardware'].map((field) => ({ key: { [field]: 1 } }))),
      this.ledgers.createIndex({ unfiled: 1 }, { sparse: true }),
    ]);
  }

  /** A record leaves its ledger only once it is on disk here. Filing it twice changes nothing. */
  async file(): Promise<void> {
    const found = await this.ledgers.find(UNFILED, { projection: { unfiled: 1 }, limit: PAGE_SIZE }).toArray();
    if (found.length === 0) return;
    await this.add(found.flatMap(unfiledOn));
    await this.ledgers.bulkWrite(
      found.flatMap(({ _id, unfiled = {} }) => removalsOfCollected(_id, 'unfiled', Object.keys(unfiled))),
      REPEATABLE,
    );
  }

  async add(records: EpisodeRecord[]): Promise<void> {
    const inserts = records.map((record) => {
      const document = { ...record, format: FORMAT, digest: JSON.stringify(digestOf(record)) };
      return { updateOne: { filter: { _id: record.id }, update: { $setOnInsert: document }, upsert: true } };
    });
    if (inserts.length > 0) await this.documents.bulkWrite(inserts, DURABLE);
  }

  async expire(endedBefore: number): Promise<void> {
    await this.documents.deleteMany({ endedAt: { $lt: endedBefore } }, REPEATABLE);
  }

  /** The episodes under this name that lasted until `since` or later, oldest first. The last may be open. */
  async ofNode(node: string, since = 0): Promise<EpisodeRecord[]> {
    const onLedger = await this.onLedgers({ _id: node }, since);
    return merged(onLedger, await this.filed({ node }, since));
  }

  /** The closed episodes of any of this hardware, under whatever name, oldest first. `hardware` is from `hardwareOf`. */
  async ofHardware(hardware: string[], since = 0): Promise<EpisodeRecord[]> {
    const unfiled = (await this.onLedgers(UNFILED, since)).filter(
      (record) => record.endedAt !== undefined && record.hardware.some((key) => hardware.includes(key)),
    );
    return merged(unfiled, await this.filed({ hardware: { $in: hardware } }, since));
  }

  /** The latest closed episodes of this hardware, oldest first. Some may be of other hardware under this name. */
  async past(node: string, hardware: string[]): Promise<PastEpisode[]> {
    const document = await this.ledgers.findOne({ _id: node }, { projection: { unfiled: 1 } });
    const projection = Object.fromEntries(PAST_FIELDS.map((field) => [field, 1]));
    const options = { projection, sort: { endedAt: -1 }, limit: PAST_EPISODES } as const;
    const filed = await this.documents.find({ hardware: { $in: hardware } }, options).toArray();
    for (const record of filed) checkFormat(record, `the record of an episode of ${node}`);
    return merged<PastEpisode>(document ? unfiledOn(document) : [], filed);
  }

  /** The whole fleet's, open ones too, oldest first. Of the labels they are sure to have only `label`. */
  async digests(since: number, label?: string): Promise<Digest[]> {
    const onLedgers = await this.onLedgers({ $or: [UNFILED, IN_EPISODE] }, since);
    const isWanted = { $eq: ['$$this.k', { $literal: label }] };
    const labels = { $arrayToObject: { $filter: { input: { $objectToArray: '$labels' }, cond: isWanted } } };
    const options = {
      projection: { _id: 0, format: 1, digest: 1, ...(label && { labels }) },
      batchSize: DIGESTS_AT_ONCE,
    };
    const filed: Digest[] = [];
    for await (const document of this.documents.find({ endedAt: { $gte: since } }, options)) {
      checkFormat(document, 'the record of an episode');
      filed.push(Object.assign(JSON.parse(document.digest) as Digest, { labels: label ? document.labels : {} }));
    }
    return merged<Digest>(onLedgers, filed);
  }

  /** Those that are open, or closed and not yet filed. */
  private async onLedgers(filter: Filter<LedgerDocument>, since: number): Promise<EpisodeRecord[]> {
    const records: EpisodeRecord[] = [];
    for await (const document of this.ledgers.find(filter, { projection: { 'ledger.clears': 0 }, batchSize: 200 })) {
      checkFormat(document, `the ledger of ${document._id}`);
      const open = recordSoFar(ledgerFromStore(document.ledger), Date.now());
      records.push(...unfiledOn(document), ...(open ? [open] : []));
    }
    return records.filter(({ endedAt = Infinity }) => endedAt >= since);
  }

  private async filed(filter: Filter<RecordDocument>, since: number): Promise<EpisodeRecord[]> {
    const documents = await this.documents.find({ ...filter, endedAt: { $gte: since } }).toArray();
    return documents.map(({ _id, format, digest, ...record }) => {
      checkFormat({ format }, `the record of an episode of ${record.node}`);
      return record;
    });
  }
}

/** Oldest first. One that was closed or filed between the two reads is in both. */
export function merged<Kept extends Pick<EpisodeRecord, 'id' | 'openedAt'>>(onLedgers: Kept[], filed: Kept[]): Kept[] {
  const byId = new Map([...onLedgers, ...filed].map((record) => [record.id, record]));
  return [...byId.values()].sort((a, b) => a.openedAt - b.openedAt);
}

function unfiledOn({ unfiled = {} }: LedgerDocument): EpisodeRecord[] {
  return Object.values(unfiled);
}
