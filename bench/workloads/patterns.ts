import { until } from '../../test/support/until.js';
import { gpuFault } from '../../tools/sandbox/cluster/index.js';
import type { Workload } from '../lab/figures.js';
import { inLab, names } from '../lab/lab.js';
import { openDatabase } from '../lab/progress.js';
import { post } from '../lab/senders.js';
import { batches, eventsPerSecond } from './ingest.js';

/** Neither side is always the later one, which has the larger database. */
const TURNS = ['without', 'packed', 'packed', 'without', 'packed', 'without', 'without', 'packed'] as const;
const KINDS = {
  'healthy events': batches,
  'one Xid again and again': repeats,
  'Xids in 24 places of each node': scattered,
};

export const patterns: Workload = {
  title: 'Acknowledged ingest with the packs gpu and nic, as a share of the rate without: 80,000 events of each kind',
  targets: Object.fromEntries(Object.keys(KINDS).map((kind) => [kind, { atLeast: 0.8 }])),
  run: (scale) =>
    inLab(async (lab) => {
      const { untilFolded } = await openDatabase(lab);
      const { url, configure } = await lab.startLazaret();
      const reloads = async () => /result="applied"\} (\d+)/.exec(await (await fetch(`${url}/metrics`)).text())?.[1];
      const seconds: Record<string, number> = {};

      // The first two turns only warm up the compiler.
      for (const [turn, side] of (['without', 'packed', ...TURNS] as const).entries()) {
        const before = await reloads();
        await configure({
          patternPacks: side === 'packed' ? ['gpu', 'nic'] : [],
          sweep: { interval: `${60 + turn}m` },
        });
        await until('the config to be reloaded', async () => (await reloads()) !== before);
        for (const [kind, make] of Object.entries(KINDS)) {
          const bodies = make(Math.ceil(200 * scale), names(side, 100)).map((batch) => JSON.stringify(batch));
          const rate = await eventsPerSecond(bodies, (body) => post(url, body), untilFolded);
          if (turn >= 2) seconds[side + kind] = (seconds[side + kind] ?? 0) + 1 / rate;
        }
      }
      return Object.fromEntries(
        Object.keys(KINDS).map((kind) => [kind, seconds[`without${kind}`]! / seconds[`packed${kind}`]!]),
      );
    }),
};

function repeats(count: number, nodes: string[]) {
  return xids(
    count,
    nodes.map((node) => `${node}-alike`),
    () => 0,
  );
}

/** A broken job's exceptions, on every GPU and all over each. */
function scattered(count: number, nodes: string[]) {
  return xids(count, nodes, (line) => line);
}

function xids(count: number, nodes: string[], placeOf: (line: number) => number) {
  return Array.from({ length: count }, (_, batch) =>
    Array.from({ length: 100 }, (_, line) => {
      const place = { GPU_UUID: `GPU-${placeOf(line) % 8}`, GPC: String(placeOf(line) % 3), TPC: '0' };
      return gpuFault(nodes[batch % nodes.length]!, {
        ...{ checkName: 'SysLogsXIDError', errorCode: ['13'], isFatal: false, recommendedAction: 'NONE' },
        message: `Xid 13, line ${batch}.${line}`,
        entitiesImpacted: Object.entries(place).map(([entityType, entityValue]) => ({ entityType, entityValue })),
      });
    }),
  );
}
