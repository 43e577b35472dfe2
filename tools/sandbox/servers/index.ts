import { mkdir } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { planKubernetes, type ControlPlaneOptions } from './kubernetes.js';
import { planMongo, type MongoOptions } from './mongodb.js';
import { findPrograms, type Programs } from './programs.js';
import { StartError } from './readiness.js';
import { Server, type ServerName, type ServerSpec } from './server.js';
import { planTemporal } from './temporal.js';

export { packageRoot } from '../../../platform/package-root.js';
export { freePort, LOOPBACK } from './ports.js';
export { answersOk, untilReady } from './readiness.js';
export type { ServerName } from './server.js';
export { describeExit, supervise, type Supervised } from './supervise.js';

export interface ServersOptions extends ControlPlaneOptions, MongoOptions {
  /** Holds all data, credentials and logs. */
  dir: string;
  log?: (line: string) => void;
  /** Kills the servers when it aborts, also while they are being installed or started. */
  stop?: AbortSignal;
}

/** How to reach the servers. Plain data, so it can be passed to another process. */
export interface Endpoints {
  dir: string;
  kubeconfig: string;
  apiServerUrl: string;
  temporalAddress: string;
  temporalUiUrl: string;
  mongoUri: string;
  programs: Programs;
}

export interface Servers extends Endpoints {
  /** Ends one server as a crash would. */
  kill: (name: ServerName) => Promise<void>;
  /** Kills the server if it runs, and starts it with the same ports and data. */
  restart: (name: ServerName) => Promise<void>;
  /** Ends them all, and leaves `dir` in place. */
  close: () => Promise<void>;
}

const PORT_CLASH_TRIES = 3;

/** Starts a Kubernetes control plane, Temporal and MongoDB on free loopback ports. */
export async function startServers(options: ServersOptions): Promise<Servers> {
  const { dir, log, stop } = options;
  const programs = await findPrograms(log, process.env, stop);
  await mkdir(join(dir, 'logs'), { recursive: true, mode: 0o700 });
  for (let tries = 1; ; tries++) {
    try {
      return await startOnFreePorts(programs, { ...options, dir: resolve(dir) });
    } catch (error) {
      if (!(error instanceof StartError && error.portClash) || tries === PORT_CLASH_TRIES) throw error;
      log?.('A port was taken meanwhile; starting again on others');
    }
  }
}

async function startOnFreePorts(programs: Programs, options: ServersOptions): Promise<Servers> {
  const { dir, log, stop } = options;
  const [kubernetes, temporal, mongo] = await Promise.all([
    planKubernetes(dir, options),
    planTemporal(dir),
    planMongo(dir, options),
  ]);
  const servers = new Map<ServerName, Server>();
  let closed = false;

  async function start(spec: ServerSpec): Promise<void> {
    if (closed) return;
    const server = new Server(spec, programs, dir, stop);
    servers.set(spec.name, server);
    await server.start();
    log?.(`${spec.name} is ready`);
  }

  async function startKubernetes(): Promise<void> {
    for (const stage of kubernetes.stages) await Promise.all(stage.map(start));
  }

  async function kill(name: ServerName): Promise<void> {
    await servers.get(name)?.kill();
  }

  async function restart(name: ServerName): Promise<void> {
    await kill(name);
    if (!closed) await servers.get(name)?.start();
  }

  async function close(): Promise<void> {
    closed = true;
    await Promise.all([...servers.keys()].map(kill));
  }

  try {
    await Promise.all([startKubernetes(), start(temporal.spec), start(mongo.spec)]);
  } catch (error) {
    await close();
    throw error;
  }
  return {
    dir,
    kubeconfig: kubernetes.kubeconfig,
    apiServerUrl: kubernetes.apiServerUrl,
    temporalAddress: temporal.address,
    temporalUiUrl: temporal.uiUrl,
    mongoUri: mongo.uri,
    programs,
    kill,
    restart,
    close,
  };
}
