import { gpuFault } from '../../tools/sandbox/cluster/index.js';
import type { Workload } from '../lab/figures.js';
import { inLab, names } from '../lab/lab.js';
import { openDatabase } from '../lab/progress.js';
import { post } from '../lab/senders.js';
import { batches, eventsPerSecond } from './ingest.js';

const NODES = names('sender', 100);

export const patterns: Workload = {
  title: 'Acknowledged ingest with the packs gpu and nic, as a share of the rate without: 100,000 events of each kind',
  targets: { 'healthy events': { atLeast: 0.8 }, 'Xids that are all evidence': { atLeast: 0.8 } },
  async run(scale) {
    const count = Math.ceil(1000 * scale);
    const [without, packed] = [await rates([], count), await rates(['gpu', 'nic'], count)];
    return {
      'healthy events': packed.healthy / without.healthy,
      'Xids that are all evidence': packed.xids / without.xids,
      'those Xids with the packs, events/s': packed.xids,
    };
  },
};

function rates(patternPacks: string[], count: number) {
  return inLab(async (lab) => {
    const { untilFolded } = await openDatabase(lab);
    const { url } = await lab.startLazaret({ patternPacks });
    const rateOf = (events: object[][]) =>
      eventsPerSecond(
        events.map((batch) => JSON.stringify(batch)),
        (body) => post(url, body),
        untilFolded,
      );
    await rateOf([...batches(100, NODES), ...xids(200)]);
    return { healthy: await rateOf(batches(count, NODES)), xids: await rateOf(xids(count)) };
  });
}

/** A broken job's exceptions, on every GPU and all over each. */
function xids(count: number) {
  return Array.from({ length: count }, (_, batch) =>
    Array.from({ length: 100 }, (_, line) => {
      const place = { GPU_UUID: `GPU-${line % 8}`, GPC: String(line % 3), TPC: '0' };
      return gpuFault(NODES[batch % NODES.length]!, {
        ...{ checkName: 'SysLogsXIDError', errorCode: ['13'], isFatal: false, recommendedAction: 'NONE' },
        message: `Xid 13, line ${batch}.${line}`,
        entitiesImpacted: Object.entries(place).map(([entityType, entityValue]) => ({ entityType, entityValue })),
      });
    }),
  );
}
