import type { Context } from '../activities/context.js';

const COUNT_EVERY_MS = 10_000;

/** Files the records of closed episodes, counts the fleet, and deletes what has passed `records.retention`. */
export function recordKeeper({ store, nodes, policy }: Context): () => Promise<void> {
  let countedAt = 0;
  return async () => {
    await store.records.file();
    const now = Date.now();
    if (!nodes.fresh || nodes.objects.size === 0 || now < countedAt + COUNT_EVERY_MS) return;
    const gpus = [...nodes.objects.values()].reduce((sum, node) => sum + (node.gpus ?? 0), 0);
    await store.fleetSizes.add({ at: now, nodes: nodes.objects.size, gpus });
    countedAt = now;
    const oldest = now - policy().records.retention;
    await Promise.all([store.records.expire(oldest), store.fleetSizes.expire(oldest)]);
  };
}
