import { countCpu, labelled } from '../../lab/usage.js';
import type { Stage } from '../stage.js';

export const LAST_CORDON = 'burst of 1,000, last cordon, s';
export const LAST_REQUEST = 'burst of 1,000, last repair request, s';

export async function timeBurst({ scale, take, report, cordoned, finished }: Stage, toRequests: boolean) {
  const nodes = take(1000 * scale);
  const [start, cpu] = [performance.now(), countCpu()];
  const [lastCordon] = await Promise.all([cordoned(nodes), report(nodes)]);
  const cordons = {
    [LAST_CORDON]: (lastCordon - start) / 1000,
    ...labelled('CPU per node to its cordon', cpu(nodes.length)),
  };
  if (!toRequests) return cordons;
  return {
    ...cordons,
    [LAST_REQUEST]: ((await finished(nodes)) - start) / 1000,
    ...labelled('CPU per node to its request', cpu(nodes.length)),
  };
}
