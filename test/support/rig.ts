import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { MongoClient } from 'mongodb';
import { afterEach } from 'vitest';
import { openKube } from '../../platform/kube/kubeconfig.js';
import { installKinds, startCluster, type ClusterOptions } from '../../tools/sandbox/cluster/index.js';
import type { Endpoints } from '../../tools/sandbox/servers/index.js';
import { ApiProxy } from './api-proxy.js';
import { kubeconfigsFor, sharedTokens } from './chart.js';
import { clusterHelpers } from './cluster-helpers.js';
import { NO_SWEEP, putOffIdleRoutine } from './fallbacks.js';
import { httpHelpers } from './http-helpers.js';
import { laneServers } from './lanes.js';
import { freeListeners, Lazaret, type Config, type ServeOptions } from './lazaret.js';
import { startRepairLog } from './repair-log.js';
import { openNamespace, quietNamespace } from './temporal.js';
import { wipeCluster } from './wipe.js';
import { uniqueName } from './workloads.js';

export interface RigOptions {
  /** False leaves it to the test to call `startServe`. */
  serve?: boolean;
  /** Routes `serve`, and nothing else, to the API server through `rig.proxy`. */
  proxy?: boolean;
  /** Servers other than the shared ones, as for a test that kills one. */
  servers?: Endpoints;
  /** False starts no simulated kubelets or controllers, as beside a real node. */
  simulate?: boolean;
  /** Takes the complaints of the simulated cluster. */
  log?: (line: string) => void;
  /** Stand-ins to leave out, because the real controller runs. */
  without?: ClusterOptions['without'];
  /** Where the simulated GPU monitor reports, if not to `serve`. */
  monitorSends?: ClusterOptions['sendEvents'];
}

export type Rig = Awaited<ReturnType<typeof assemble>>;
type Cleanup = () => unknown;

const LOG_TAIL_LINES = 40;
let latest: Lazaret | undefined;

if (process.env.VITEST) {
  afterEach(({ task }) => {
    if (task.result?.state === 'fail' && latest?.serves.length) console.error(latest.logs(LOG_TAIL_LINES));
  });
}

/**
 * Lazaret on an empty simulated cluster, Temporal namespace and database. One rig at a time per set of servers.
 * `serve` has the permissions that the Helm chart gives it. The test and the other commands are administrators.
 */
export async function startRig(config: Config = {}, options: RigOptions = {}): Promise<Rig> {
  const cleanups: Cleanup[] = [];
  try {
    return await assemble(config, options, cleanups);
  } catch (error) {
    await runInReverse(cleanups);
    throw error;
  }
}

async function assemble(config: Config, options: RigOptions, cleanups: Cleanup[]) {
  const servers = options.servers ?? laneServers();
  const name = uniqueName('rig');
  const dir = join(servers.dir, name);
  await mkdir(dir);

  const kube = openKube(servers.kubeconfig);
  cleanups.push(() => kube.close());
  await installKinds(kube);
  await wipeCluster(kube);

  const temporal = await openNamespace(servers.temporalAddress, name);
  cleanups.push(() => quietNamespace(temporal).finally(() => temporal.connection.close()));

  const mongo = await MongoClient.connect(servers.mongoUri);
  cleanups.push(() => mongo.close());

  const proxy = options.proxy ? await ApiProxy.start(servers.kubeconfig, join(dir, 'proxy.kubeconfig')) : undefined;
  cleanups.push(() => proxy?.close());

  const wiring = {
    listen: await freeListeners(),
    temporal: { address: servers.temporalAddress, namespace: name },
    mongodb: { uri: servers.mongoUri, database: name },
    kubernetes: { kubeconfig: servers.kubeconfig },
  };
  const { namespace = 'default' } = (config.kubernetes ?? {}) as { namespace?: string };
  const tokens = await sharedTokens(kube, servers, namespace);
  const lazaret = new Lazaret(dir, wiring, await kubeconfigsFor(tokens, (proxy ?? servers).kubeconfig, dir));
  const http = httpHelpers(lazaret);
  latest = lazaret;
  cleanups.push(() => lazaret.close());
  // Benchmarks and drills keep the product's own timers.
  const defaults = process.env.VITEST ? NO_SWEEP : {};
  const writeConfig = (settings: Config) => lazaret.writeConfig({ ...defaults, ...settings });
  await writeConfig(config);

  const cluster =
    options.simulate === false
      ? undefined
      : await startCluster({
          kube,
          sendEvents: options.monitorSends ?? ((events) => http.send(...events)),
          log: options.log ?? console.error,
          without: options.without,
        });
  cleanups.push(() => cluster?.stop());
  const { repairs, stop } = await startRepairLog(kube);
  cleanups.push(stop);

  if (options.serve !== false) {
    if (process.env.VITEST) await putOffIdleRoutine(temporal);
    await lazaret.startServe();
  }

  return {
    ...clusterHelpers(kube),
    ...http,
    servers,
    dir,
    kube,
    temporal,
    db: mongo.db(name),
    repairs,
    get cloud() {
      return cluster?.cloud ?? fail('this rig simulates nothing');
    },
    configFile: lazaret.configFile,
    /** What `serve` uses in each role. */
    kubeconfigs: lazaret.kubeconfigs,
    /** The process that `send`, `status` and `metrics` talk to. */
    get serve() {
      return lazaret.current() ?? fail('no serve process is running');
    },
    get proxy() {
      return proxy ?? fail('start the rig with { proxy: true }');
    },
    startServe: (serveOptions?: ServeOptions) => lazaret.startServe(serveOptions),
    /** Replaces the config given to `startRig`. It restarts nothing. */
    rewriteConfig: writeConfig,
    cli: (...args: string[]) => lazaret.cli(args),
    /** Runs a command that must succeed, with `-o json`. */
    async json(...args: string[]) {
      const { code, stdout, stderr } = await lazaret.cli([...args, '-o', 'json']);
      return code === 0 ? JSON.parse(stdout) : fail(`lazaret ${args.join(' ')} exited with ${code}: ${stderr}`);
    },
    cliWithInput: (input: string, ...args: string[]) => lazaret.cli(args, input),
    logs: (lastLines?: number) => lazaret.logs(lastLines),
    close: () => runInReverse(cleanups),
  };
}

/** Runs them all, even if one fails because a test has killed its server. */
async function runInReverse(cleanups: Cleanup[]) {
  for (const cleanup of cleanups.splice(0).reverse()) {
    try {
      await cleanup();
    } catch (error) {
      console.error('Could not clean up the rig', error);
    }
  }
}

function fail(message: string): never {
  throw new Error(message);
}
