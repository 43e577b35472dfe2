import { once } from 'node:events';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { KubeConfig } from '@kubernetes/client-node';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { withDeadline } from '../../platform/deadline.js';
import { Kube } from '../../platform/kube/api.js';

it('a deadline outlives a garbage collection', async () => {
  setFlagsFromString('--expose-gc');
  const collect = runInNewContext('gc') as () => void;
  const signal = withDeadline(new AbortController().signal, 100);
  const aborted = once(signal, 'abort');
  await nextTurn();
  collect();
  await aborted;
  expect(signal.reason).toMatchObject({ name: 'TimeoutError' });
});

describe('after a freeze, when no timer has fired yet,', () => {
  function thawAfter(milliseconds: number) {
    const clock = vi.spyOn(Date, 'now').mockReturnValue(Date.now() + milliseconds);
    onTestFinished(() => clock.mockRestore());
  }

  it('a deadline is over, and so is a longer one within it', () => {
    const outer = withDeadline(new AbortController().signal, 10_000);
    const inner = withDeadline(outer, 100_000);
    expect(inner.aborted).toBe(false);
    thawAfter(70_000);
    expect(() => inner.throwIfAborted()).toThrow('no answer in 10000 ms');
    expect(outer.aborted).toBe(true);
  });

  it.each([
    ["its caller's deadline", 5000, 6000],
    ['its own', 100_000, 70_000],
  ])('a call to Kubernetes that has yet to connect is not sent past %s', async (_name, deadline, frozen) => {
    const received: unknown[] = [];
    const server = createServer(({ url }, response) => (received.push(url), response.end('{}')));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const config = new KubeConfig();
    const address = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    config.loadFromClusterAndUser({ name: 'c', server: address, skipTLSVerify: true }, { name: 'u' });
    const kube = new Kube(config);
    onTestFinished(() => (kube.close(), void server.close()));

    const late = kube.create('/late', {}, { signal: withDeadline(new AbortController().signal, deadline) });
    thawAfter(frozen);
    await expect(late).rejects.toThrow('no answer in');
    await kube.create('/fresh', {});
    expect(received).toEqual(['/fresh']);
  });
});
