import DataLoader from 'dataloader';

const MAX_BATCH_SIZE = 200;

/**
 * Lets the reads of one turn of the event loop share a round trip. It starts after all of them were asked for, and
 * nothing is cached, so no caller gets an answer older than its question.
 */
export function sharedReads<Key, Value>(
  read: (keys: readonly Key[]) => Promise<Value[]>,
): (key: Key) => Promise<Value> {
  const loader = new DataLoader(read, {
    cache: false,
    maxBatchSize: MAX_BATCH_SIZE,
    batchScheduleFn: (start) => setImmediate(start),
  });
  return (key) => loader.load(key);
}
