import { expect, onTestFinished, test } from 'vitest';
import { TcpProxy } from '../chaos/tcp-proxy.js';
import { startRig } from '../support/rig.js';
import { until } from '../support/until.js';

test('SIGTERM ends a worker whose polls Temporal never answers', async () => {
  const rig = await startRig();
  onTestFinished(() => rig.close());
  const link = await TcpProxy.start(Number(rig.servers.temporalAddress.split(':')[1]));
  onTestFinished(() => link.close());
  await rig.serve.kill();
  const serve = await rig.startServe({ env: { LAZARET_TEMPORAL_ADDRESS: link.address } });
  await until('the worker to poll', () => serve.logs().includes('polling Temporal'));

  link.stallAll();
  serve.signal('SIGTERM');
  expect(await serve.exited).toEqual({ code: 0, signal: null });
  expect(serve.logs()).toContain('stopping without waiting any longer');
});
