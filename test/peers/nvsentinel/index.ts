/** NVSentinel's real connector and three modules, for the tests and the benchmarks alike. */
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { mappingAt } from '../../../platform/mapping.js';
import type { SandboxEvent } from '../../../tools/sandbox/cluster/index.js';
import {
  freePort,
  LOOPBACK,
  supervise,
  untilReady,
  type Endpoints,
  type Supervised,
} from '../../../tools/sandbox/servers/index.js';
import { grpcSender } from '../../support/grpc-sender.js';
import { programOf } from '../folder.js';
import { refuseOpenNetwork } from '../isolation.js';
import { configFiles, MODULE_FILES, type TheirConfig } from './config.js';
import { prepareDatabase } from './database.js';
import { imitatePod } from './pod.js';

export const MODULES = ['fault-quarantine', 'node-drainer', 'fault-remediation'] as const;
export const PROGRAMS = [...MODULES, 'platform-connectors'] as const;
export type Program = (typeof PROGRAMS)[number];

/** Their health checks pass before they follow the events, so only the log tells when they are ready. */
const READY_LINES: Record<Program, string> = {
  'fault-quarantine': 'Starting event watcher',
  'node-drainer': 'Event watcher started',
  'fault-remediation': 'Starting workers',
  'platform-connectors': 'Starting gRPC server listener',
};

interface Host {
  /** Their MongoDB must be a replica set. */
  servers: Endpoints;
  atEnd: (cleanup: () => unknown) => unknown;
  /** Hears of each process as it starts. */
  keep?: (program: Program, child: Supervised) => void;
}

/** Writes the config, and starts nothing yet. With its breaker on, fault-quarantine needs a GPU node to start. */
export async function installNvsentinel(host: Host, initial: TheirConfig = {}) {
  refuseOpenNetwork();
  const { servers, atEnd, keep } = host;
  const dir = join(servers.dir, 'nvsentinel');
  const socket = join(dir, 'events.sock');
  await mkdir(dir);
  const pod = await imitatePod(dir, servers);
  const database = await prepareDatabase(servers.mongoUri);
  atEnd(database.close);
  const env = {
    ...pod.env,
    ...database.env,
    PATH: process.env.PATH,
    HOME: dir,
    KUBECONFIG: servers.kubeconfig,
    NODE_NAME: 'connector',
  };
  const send = grpcSender(host, `unix:${socket}`);
  const latest = new Map<Program, Supervised>();
  atEnd(() => Promise.all([...latest.values()].map((child) => child.kill())));
  let config = initial;

  async function configure(next: TheirConfig) {
    config = next;
    for (const [name, text] of Object.entries(configFiles(config))) await writeFile(join(dir, name), text);
  }

  async function flagsOf(program: Program) {
    const common = ['tls-enabled=false', `metrics-port=${await freePort()}`];
    // A negative rate lifts the throttle. fault-remediation has none.
    const unthrottled = [...common, `kubeconfig-path=${servers.kubeconfig}`, 'kube-api-qps=-1'];
    const hasBreaker = mappingAt(config.quarantine ?? {}, 'circuitBreaker').enabled !== false;
    return {
      'fault-quarantine': ['config-path=quarantine.toml', `circuit-breaker-enabled=${hasBreaker}`, ...unthrottled],
      'node-drainer': ['config-path=drainer.toml', ...unthrottled],
      'fault-remediation': [
        'config-path=remediation.toml',
        `metrics-address=${LOOPBACK}:${await freePort()}`,
        `health-address=${LOOPBACK}:${await freePort()}`,
      ],
      'platform-connectors': ['config=connector.json', `socket=${socket}`, ...common],
    }[program];
  }

  await configure(initial);
  return {
    /** What `lazaret config import` takes. The templates lie beside them. */
    files: MODULE_FILES.map((name) => join(dir, name)),
    /** Their `HealthEvents` collection. */
    events: database.events,
    /** Through their connector, which answers before it has stored them. */
    send: (...events: SandboxEvent[]) => send(events),
    /** Replaces the config. A program reads it when it next starts. */
    configure,
    /** Starts these programs, or all four, unless they run. */
    async start(...programs: Program[]) {
      // One by one, since each of them makes the ConfigMap `resume-control` if there is none.
      for (const program of orAll(programs).filter((each) => !latest.get(each)?.running)) {
        const args = [...pod.unshareArgs, programOf(program), ...(await flagsOf(program)).map((flag) => `--${flag}`)];
        const child = supervise('unshare', args, { logFile: join(dir, `${program}.log`), env, cwd: dir });
        latest.set(program, child);
        keep?.(program, child);
        await untilReady(program, child, async () => child.logs().includes(READY_LINES[program]));
      }
    },
    /** Ends these programs, or all four, as scaling down would. */
    async stop(...programs: Program[]) {
      await Promise.all(orAll(programs).map(async (program) => latest.get(program)?.kill('SIGTERM')));
    },
    logs: (lastLines?: number) =>
      [...latest].map(([program, child]) => `--- ${program}\n${child.logs(lastLines)}`).join('\n'),
  };
}

function orAll(programs: Program[]) {
  return programs.length > 0 ? programs : PROGRAMS;
}
