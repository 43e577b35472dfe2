import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import PQueue from 'p-queue';
import { openKube } from '../../platform/kube/kubeconfig.js';
import { freeListeners, Lazaret, type Config } from '../../test/support/lazaret.js';
import { installKinds } from '../../tools/sandbox/cluster/index.js';
import { describeExit, startServers, type Supervised } from '../../tools/sandbox/servers/index.js';

export type Lab = Awaited<ReturnType<typeof equip>>;

/** The breaker and a budget are on, as in production, with room for the whole fleet. */
const WIDE_LIMITS = { breaker: { percentage: 100 }, budgets: [{ name: 'fleet', maxDisrupting: '100%' }] };

const LOG_TAIL_LINES = 20;

/** Runs a measurement on fresh servers, so that no contender inherits another's data. */
export async function inLab<T>(measure: (lab: Lab) => Promise<T>): Promise<T> {
  const cleanups: (() => unknown)[] = [];
  try {
    return await new Promise<T>((resolve, reject) => {
      equip((cleanup) => cleanups.unshift(cleanup), reject)
        .then(measure)
        .then(resolve, reject);
    });
  } finally {
    for (const cleanup of cleanups) await cleanup();
  }
}

async function equip(atEnd: (cleanup: () => unknown) => void, fail: (error: Error) => void) {
  const dir = await mkdtemp(join(tmpdir(), 'lazaret-bench-'));
  atEnd(() => rm(dir, { recursive: true, force: true, maxRetries: 3 }));
  const servers = await startServers({ dir, replicaSet: true });
  atEnd(servers.close);
  const kube = openKube(servers.kubeconfig);
  atEnd(() => kube.close());
  await installKinds(kube);

  /** Ends the program with the measurement. If it exits before, the measurement fails at once. */
  function keep(name: string, program: Supervised) {
    atEnd(() => program.kill());
    void program.exited.then((exit) =>
      fail(new Error(`${name} ${describeExit(exit)}:\n${program.logs(LOG_TAIL_LINES)}`)),
    );
  }

  /** One process of each role, as the Helm chart separates them. Returns the one that takes events. */
  async function startLazaret(config: Config = {}) {
    const wiring = {
      listen: await freeListeners(),
      temporal: { address: servers.temporalAddress },
      mongodb: { uri: servers.mongoUri },
    };
    const { kubeconfig } = servers;
    const lazaret = new Lazaret(dir, wiring, { all: kubeconfig, ingest: kubeconfig, worker: kubeconfig });
    atEnd(() => lazaret.close());
    const configure = (settings: Config) => lazaret.writeConfig({ ...WIDE_LIMITS, ...settings });
    await configure(config);
    const [ingest, worker] = await Promise.all([
      lazaret.startServe({ role: 'ingest' }),
      lazaret.startServe({ role: 'worker' }),
    ]);
    keep('ingest', ingest);
    keep('the worker', worker);
    return Object.assign(ingest, { workerUrl: worker.url, configure });
  }

  return { dir, servers, kube, atEnd, keep, startLazaret };
}

export function names(prefix: string, count: number) {
  return Array.from({ length: count }, (_, index) => `${prefix}-${index}`);
}

export function inParallel<T>(width: number, items: T[], work: (item: T) => Promise<unknown>) {
  return new PQueue({ concurrency: width }).addAll(items.map((item) => () => work(item)));
}
