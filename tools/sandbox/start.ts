import { setMaxListeners } from 'node:events';
import { appendFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { sendEvents, type EventInput } from '../../client/send.js';
import { NODE_AGENT } from '../../core/detection/settings.js';
import type { Kube } from '../../platform/kube/api.js';
import { openKube } from '../../platform/kube/kubeconfig.js';
import { Store } from '../../platform/store/store.js';
import { startCluster } from './cluster/index.js';
import { BUSY_NODE } from './fleet.js';
import { createFolder, removeFolder } from './folder.js';
import {
  answersOk,
  describeExit,
  freePort,
  LOOPBACK,
  packageRoot,
  startServers,
  supervise,
  untilReady,
  type Endpoints,
  type Supervised,
} from './servers/index.js';

export interface Sandbox extends Endpoints {
  configFile: string;
  /** Where `serve` takes events, and serves the API and the console. */
  url: string;
  kube: Kube;
  send: (events: object[]) => Promise<void>;
  /** Has the work done before the servers stop. */
  atEnd: (cleanup: () => unknown) => void;
}

export interface SandboxOptions {
  log: (line: string) => void;
  stop: AbortSignal;
  /** Sections of the config, in place of the sandbox's own. */
  settings?: object;
}

/** The defaults, with waits short enough to watch. */
const SETTINGS = {
  breaker: { duration: '30s' },
  remediation: { attemptWindow: '10s', backoff: '5s', replacementCooldown: '10s' },
  recovery: { grace: '5s', timeout: '30s' },
  sweep: { interval: '10s' },
};

/** Settings meant for a real installation must not reach the sandbox's `serve`. */
const FOREIGN_SETTING = /^(LAZARET_|TEMPORAL_|MONGODB_URI$|KUBECONFIG$)/;
const LOG_TAIL_LINES = 20;

/**
 * Runs `use` with real servers, simulated hardware and `lazaret serve`, and leaves no process or file behind.
 * The signal that `use` gets also aborts if `serve` ends.
 */
export async function withSandbox(
  { log, stop, settings }: SandboxOptions,
  use: (sandbox: Sandbox, stop: AbortSignal) => Promise<void>,
): Promise<void> {
  const dir = await createFolder();
  const cleanups: (() => unknown)[] = [() => removeFolder(dir)];
  try {
    const servers = await startServers({ dir, log, stop });
    cleanups.push(servers.close);
    const kube = openKube(servers.kubeconfig);
    cleanups.push(() => kube.close());

    const { configFile, url } = await writeConfig(servers, settings);
    const main = join(packageRoot(), 'dist/cli/main.js');
    const env = Object.fromEntries(Object.entries(process.env).filter(([key]) => !FOREIGN_SETTING.test(key)));
    const logFile = join(dir, 'logs/lazaret.log');
    const serve = supervise(process.execPath, [main, 'serve', '--config', configFile], { logFile, env, stop });
    cleanups.push(() => serve.kill());

    const send = async (events: object[]): Promise<void> =>
      void (events.length > 0 && (await sendEvents(url, events as EventInput[], { retryFor: 0 })));
    const clusterLog = (line: string): void => appendFileSync(join(dir, 'logs/hardware.log'), `${line}\n`);
    const cluster = await startCluster({
      kube,
      sendEvents: (events) => send(events.filter((event) => !isRealAgents(event))),
      log: clusterLog,
    });
    cleanups.push(cluster.stop);
    await untilReady('lazaret serve', serve, () => answersOk(`${url}/readyz`));
    await untilActing(serve, servers.mongoUri);
    log('lazaret serve is ready');

    const serveEnded = new AbortController();
    const atEnd = (cleanup: () => unknown): void => void cleanups.push(cleanup);
    const ended = AbortSignal.any([stop, serveEnded.signal]);
    setMaxListeners(0, ended);
    const using = use({ ...servers, configFile, url, kube, send, atEnd }, ended);
    void serve.exited.then(() => serveEnded.abort());
    await using.catch((error: unknown) => {
      if (serve.running) throw error;
    });
    if (!serve.running && !stop.aborted) {
      const ending = describeExit(await serve.exited);
      throw new Error(`lazaret serve ${ending}. The end of its log:\n${serve.logs(LOG_TAIL_LINES)}`);
    }
  } catch (error) {
    // Whatever was under way fails when its server is killed.
    if (!stop.aborted) throw error;
  } finally {
    for (const cleanup of cleanups.reverse()) await cleanup();
  }
}

/** The stand-in for a monitor speaks for any agent whose fault it finds on a Node. Where the real one runs, it must not. */
function isRealAgents({ agent, nodeName }: Partial<EventInput>): boolean {
  return agent === NODE_AGENT && nodeName === BUSY_NODE;
}

/** `/readyz` only says that events are stored. The breaker's first books show that workflows run too. */
async function untilActing(serve: Supervised, mongoUri: string): Promise<void> {
  const store = await Store.open({ uri: mongoUri, database: 'lazaret', retention: 0 });
  const hasState = async (): Promise<boolean> => (await store.fleet.breaker()).state !== undefined;
  await untilReady('lazaret serve', serve, hasState).finally(() => store.close());
}

async function writeConfig(servers: Endpoints, settings?: object): Promise<{ configFile: string; url: string }> {
  const listen = { http: `${LOOPBACK}:${await freePort()}`, grpc: `${LOOPBACK}:${await freePort()}` };
  const config = {
    listen,
    temporal: { address: servers.temporalAddress, namespace: 'default' },
    mongodb: { uri: servers.mongoUri },
    kubernetes: { kubeconfig: servers.kubeconfig, namespace: 'default' },
    api: { enabled: true, temporalUi: servers.temporalUiUrl },
    ...SETTINGS,
    ...settings,
  };
  const configFile = join(servers.dir, 'lazaret.yaml');
  await writeFile(configFile, stringify(config));
  return { configFile, url: `http://${listen.http}` };
}
