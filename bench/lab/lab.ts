import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import PQueue from 'p-queue';
import { openKube } from '../../platform/kube/kubeconfig.js';
import { freeListeners, Lazaret, type Config } from '../../test/support/lazaret.js';
import { until } from '../../test/support/until.js';
import { installKinds } from '../../tools/sandbox/cluster/index.js';
import { startServers } from '../../tools/sandbox/servers/index.js';

export type Lab = Awaited<ReturnType<typeof equip>>;

/** The breaker and a budget are on, as in production, with room for the whole fleet. */
const WIDE_LIMITS = { breaker: { percentage: 100 }, budgets: [{ name: 'fleet', maxDisrupting: '100%' }] };

/** Runs a measurement on fresh servers, so that no contender inherits another's data. */
export async function inLab<T>(measure: (lab: Lab) => Promise<T>): Promise<T> {
  const cleanups: (() => unknown)[] = [];
  try {
    return await measure(await equip((cleanup) => cleanups.unshift(cleanup)));
  } finally {
    for (const cleanup of cleanups) await cleanup();
  }
}

async function equip(atEnd: (cleanup: () => unknown) => void) {
  const dir = await mkdtemp(join(tmpdir(), 'lazaret-bench-'));
  atEnd(() => rm(dir, { recursive: true, force: true, maxRetries: 3 }));
  const servers = await startServers({ dir });
  atEnd(servers.close);
  const kube = openKube(servers.kubeconfig);
  atEnd(() => kube.close());
  await installKinds(kube);

  async function startLazaret(config: Config = {}) {
    const wiring = {
      listen: await freeListeners(),
      temporal: { address: servers.temporalAddress },
      mongodb: { uri: servers.mongoUri },
      kubernetes: { kubeconfig: servers.kubeconfig },
    };
    const lazaret = new Lazaret(dir, wiring, {});
    atEnd(() => lazaret.close());
    await lazaret.writeConfig({ ...WIDE_LIMITS, ...config });
    const serve = await lazaret.startServe();
    await until('the worker to poll', () => serve.logs().includes('polling Temporal'));
    return serve;
  }

  return { dir, servers, kube, atEnd, startLazaret };
}

export function names(prefix: string, count: number) {
  return Array.from({ length: count }, (_, index) => `${prefix}-${index}`);
}

export function inParallel<T>(width: number, items: T[], work: (item: T) => Promise<unknown>) {
  return new PQueue({ concurrency: width }).addAll(items.map((item) => () => work(item)));
}
