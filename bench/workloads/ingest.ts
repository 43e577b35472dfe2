import { gpuFault, healthyFor } from '../../tools/sandbox/cluster/index.js';
import type { Workload } from '../lab/figures.js';
import { inLab, inParallel, names } from '../lab/lab.js';
import { openDatabase } from '../lab/progress.js';
import { post } from '../lab/senders.js';
import { untilQuiet } from '../lab/usage.js';

const SENDERS = 4;
const DURABLE = { writeConcern: { w: 'majority', journal: true } } as const;

export const ingest: Workload = {
  title: 'Acknowledged ingest: 200,000 healthy events in batches of 100, each batch from one of 100 nodes',
  targets: { 'share of insertMany': { atLeast: 0.25 } },
  run: (scale) =>
    inLab(async (lab) => {
      const count = Math.ceil(2000 * scale);
      const { db, untilFolded } = await openDatabase(lab);
      const raw = await eventsPerSecond(batches(count), (batch) => db.collection('raw').insertMany(batch, DURABLE));

      const { url } = await lab.startLazaret();
      const bodies = (wanted: number) => batches(wanted).map((batch) => JSON.stringify(batch));
      await eventsPerSecond(bodies(100), (body) => post(url, body), untilFolded);
      const before = await db.stats();
      const ours = await eventsPerSecond(bodies(count), (body) => post(url, body), untilFolded);
      const bytes = ((await db.stats()).dataSize - before.dataSize) / (100 * count);
      const singles = names('lone', 2.5 * count).map((node) => JSON.stringify(healthyFor(gpuFault(node))));
      const singly = await perSecond(singles, (body) => post(url, body), untilFolded);
      return {
        'insertMany, events/s': raw,
        'Lazaret, until all are folded, events/s': ours,
        'share of insertMany': ours / raw,
        'MongoDB documents per event, bytes': bytes,
        'one event to a request, each of a new node, events/s': singly,
      };
    }),
};

export function batches(count: number, nodes = names('sender', 100)) {
  return Array.from({ length: count }, (_, batch) =>
    Array.from({ length: 100 }, (_, index) => {
      const entitiesImpacted = [{ entityType: 'GPU', entityValue: String(index % 8) }];
      return healthyFor(gpuFault(nodes[batch % nodes.length]!, { entitiesImpacted }));
    }),
  );
}

export const eventsPerSecond: typeof perSecond = async (...batchesOf100) => 100 * (await perSecond(...batchesOf100));

async function perSecond<T>(all: T[], store: (item: T) => Promise<unknown>, finish?: () => Promise<void>) {
  await untilQuiet();
  const start = performance.now();
  await inParallel(SENDERS, all, store);
  await finish?.();
  return (all.length * 1000) / (performance.now() - start);
}
