import type { Claim } from '../../core/limits/upkeep.js';
import type { Ledgers } from './ledgers.js';

/** The claims of the nodes that have a repair running that needs a permit, other than those named. */
export async function runningRepairs(ledgers: Ledgers, except: string[]): Promise<Claim[]> {
  const filter = {
    _id: { $nin: except },
    'ledger.episode.number': { $gt: 0 },
    'ledger.orders': { $elemMatch: { purpose: 'repair', state: 'running', 'task.needsPermit': { $ne: false } } },
  };
  const options = { projection: { 'ledger.node': 1, 'ledger.episode': 1 }, hint: { 'ledger.episode.number': 1 } };
  return (await ledgers.documents.find(filter, options).toArray()).map(({ ledger }) => ledger);
}
