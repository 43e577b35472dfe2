import { nodePath } from '../../../platform/kube/paths.js';
import type { Contender } from '../../contenders/contender.js';
import { watchRepairRequests } from '../../lab/arrivals.js';
import { addRealisticFleet } from '../../lab/fleet.js';
import type { Lab } from '../../lab/lab.js';
import { labelled, peakResidentMegabytes, withTotal } from '../../lab/usage.js';

export const PEAK_MEMORY = 'peak memory, all, MB';

/** The sum of each program's own peak, from its start until a tenth of 5,000 large Nodes have a repair request. */
export async function weighMemory(lab: Lab, contender: Contender, scale: number) {
  const nodes = await addRealisticFleet(lab, 'node', 5000 * scale);
  const requested = await watchRepairRequests(lab);
  const { report } = await contender.start(lab);
  const faulty = nodes.slice(0, Math.ceil(nodes.length / 10));
  await Promise.all([report(faulty), requested(faulty)]);
  const { kubernetes, mongod, ...own } = peakResidentMegabytes();
  return {
    ...labelled('peak memory', withTotal(own), 'MB'),
    'one large Node as JSON, KB': JSON.stringify(await lab.kube.get(nodePath(nodes.at(-1)))).length / 1000,
  };
}
