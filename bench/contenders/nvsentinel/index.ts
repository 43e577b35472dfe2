import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { freePort, LOOPBACK, supervise, untilReady } from '../../../tools/sandbox/servers/index.js';
import type { Lab } from '../../lab/lab.js';
import { grpcSender, reportBy } from '../../lab/senders.js';
import type { Contender } from '../contender.js';
import { configFiles } from './config.js';
import { prepareDatabase } from './database.js';
import { isIsolated } from './isolation.js';
import { imitatePod } from './pod.js';
import { pathOfProgram, type Program } from './programs.js';

/** The real programs, from the event to the repair request. No janitor runs, so nothing acts on a request. */
export const nvsentinel: Contender = {
  name: 'NVSentinel',
  repairs: true,
  slow: true,
  async start(lab) {
    if (!isIsolated()) throw new Error("NVSentinel's programs must not run where there is more than loopback");
    await lab.servers.kill('temporal');
    const run = await prepareRunner(lab);
    const socket = join(lab.dir, 'events.sock');
    const common = async () => ['tls-enabled=false', `metrics-port=${await freePort()}`];
    // A negative rate lifts the throttle. fault-remediation has none.
    const unthrottled = [`kubeconfig-path=${lab.servers.kubeconfig}`, 'kube-api-qps=-1'];

    await run('fault-quarantine', 'Starting event watcher', [
      'config-path=quarantine.toml',
      ...unthrottled,
      ...(await common()),
    ]);
    await run('node-drainer', 'Event watcher started', [
      'config-path=drainer.toml',
      ...unthrottled,
      ...(await common()),
    ]);
    await run('fault-remediation', 'Starting workers', [
      'config-path=remediation.toml',
      `metrics-address=${LOOPBACK}:${await freePort()}`,
      `health-address=${LOOPBACK}:${await freePort()}`,
    ]);
    await run('platform-connectors', 'Starting gRPC server listener', [
      'config=connector.json',
      `socket=${socket}`,
      ...(await common()),
    ]);
    const send = grpcSender(lab, `unix:${socket}`);
    return { send, report: reportBy(send) };
  },
};

async function prepareRunner(lab: Lab) {
  const { dir, servers } = lab;
  for (const [name, text] of Object.entries(configFiles(dir))) await writeFile(join(dir, name), text);
  const pod = await imitatePod(lab);
  const env = {
    ...pod.env,
    ...(await prepareDatabase(servers.mongoUri)),
    PATH: process.env.PATH,
    HOME: dir,
    KUBECONFIG: servers.kubeconfig,
    NODE_NAME: 'connector',
  };
  // Their health checks pass before they follow the events, so only the log tells when they are ready.
  return async (program: Program, readyLine: string, flags: string[]) => {
    const args = [...pod.unshareArgs, pathOfProgram(program), ...flags.map((flag) => `--${flag}`)];
    const child = supervise('unshare', args, { logFile: join(dir, `${program}.log`), env, cwd: dir });
    lab.keep(program, child);
    await untilReady(program, child, async () => child.logs().includes(readyLine));
  };
}
