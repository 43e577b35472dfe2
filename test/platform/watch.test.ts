import { PassThrough } from 'node:stream';
import { expect, test } from 'vitest';
import { Watch } from '../../platform/kube/watch.js';

test('a stream that breaks after the watch has left it does not end the process', async ({ onTestFinished }) => {
  const streams: PassThrough[] = [];
  const kube = {
    pages: () => [{ metadata: { resourceVersion: '1' }, items: [] }],
    stream: async () => streams[streams.push(new PassThrough()) - 1],
  };
  const watch = new Watch(kube, { path: '/api/v1/nodes' });
  onTestFinished(() => watch.stop());
  await expect.poll(() => streams.length).toBe(1);
  streams[0]!.write(`${JSON.stringify({ type: 'ERROR', object: { code: 410 } })}\n`);
  await expect.poll(() => streams.length, { timeout: 30_000 }).toBe(2);
  expect(() => streams[0]!.emit('error', new Error('aborted'))).not.toThrow();
});
