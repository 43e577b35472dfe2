import type { StatusFields } from '../../core/view.js';
import { OPEN, type Ledgers } from './ledgers.js';

const FIELDS = [
  'node',
  'status.phase',
  'status.since',
  'problem',
  'faulty',
  'hold',
  'planned',
  'awaitsMarksSince',
  'episode.openedAt',
];
const PROJECTION = {
  ...Object.fromEntries(FIELDS.map((field) => [`ledger.${field}`, 1])),
  // Only a node that has no status yet is dated by its faults.
  'ledger.faults': {
    $cond: ['$ledger.status', [], { $map: { input: '$ledger.faults', in: { sightings: '$$this.sightings' } } }],
  },
};

/** Just enough of each open node to tell its phase and age, since every replica reads this at every scrape. */
export async function openNodes(ledgers: Ledgers): Promise<StatusFields[]> {
  const documents = await ledgers.documents.find(OPEN, { projection: PROJECTION }).toArray();
  return documents.map(({ ledger }) => ledger);
}
