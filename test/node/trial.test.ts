import { execFile } from 'node:child_process';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { bootIdOf, conditionOf, type Pod } from '../../core/kubernetes.js';
import { podPath } from '../../platform/kube/paths.js';
import { freePort, LOOPBACK, supervise } from '../../tools/sandbox/servers/index.js';
import { CHART } from '../support/chart.js';
import type { Rig } from '../support/rig.js';
import { findTools } from '../support/tools.js';
import { until } from '../support/until.js';
import { startRealCluster } from './cluster.js';
import { findArchive } from './container-image.js';
import { NODE, type Guest } from './guest.js';
import { kubectlFor, OFF_THE_BUS, writeToKernelLog } from './pods.js';

const NAMESPACE = 'trial';
const IMAGE = 'lazaret:0.1.0';
/** An emulated start takes minutes, so none may get less of the processor than the others. */
const resources = { requests: { cpu: '250m' } };
const server = { image: IMAGE, resources };
/** The guest reaches no registry, has no StorageClass, and is too slow for two of each. */
const VALUES = {
  trial: { enabled: true, mongodb: server, temporal: server, storage: { node: NODE } },
  ingest: { replicas: 1, resources },
  worker: { replicas: 1, resources },
  // Only the kernel can write a line that counts without this.
  config: { agent: { drills: true } },
};
const SLOW = { timeout: 1_200_000, interval: 5000 };

const cleanups: (() => unknown)[] = [];
let rig: Rig, guest: Guest, dir: string, kubectl: ReturnType<typeof kubectlFor>;

// Every process of Lazaret's, and both of its servers, run in the guest. Only the operator's commands run here.
beforeAll(async () => {
  dir = await mkdtemp(join(tmpdir(), 'lazaret-trial-'));
  cleanups.unshift(() => rm(dir, { recursive: true, force: true }));
  ({ rig, guest } = await startRealCluster((cleanup) => cleanups.unshift(cleanup), await findArchive(dir)));
  kubectl = kubectlFor(rig, NAMESPACE);
  await writeFile(join(dir, 'values.json'), JSON.stringify(VALUES));
});

afterAll(async () => {
  for (const cleanup of cleanups) await cleanup();
});

afterEach(async ({ task }) => {
  if (task.result?.state !== 'fail') return;
  console.error(await kubectl('describe', 'pods'), guest.consoleLines().slice(-40).join('\n'));
  console.error(await kubectl('logs', '--selector', 'app.kubernetes.io/name=lazaret', '--prefix', '--tail=40'));
});

test('one helm install brings all that the node needs, and helm test finds nothing wrong', async () => {
  const notes = await helm('install', 'lazaret', CHART, '--create-namespace', '--values', join(dir, 'values.json'));
  expect(notes).toContain('Dry run is on');
  await expect.poll(readyPods, SLOW).toEqual(['agent', 'ingest', 'mongodb', 'temporal', 'worker']);
  const findings = await helm('test', 'lazaret', '--logs', '--timeout', '15m');
  expect(findings).toMatch(/ok +action reboot +a dry run of its request for guest is accepted/);
  expect(findings).toMatch(/warn +lifeline lazaret-mongodb +it cannot do without guest/);
});

test('a kernel line leads to a reboot of the node that runs it all, once a person agrees, and to its release', async () => {
  const [boots, bootId] = [guest.boots(), bootIdOf(await rig.node(NODE))];
  await writeToKernelLog(rig, OFF_THE_BUS);
  await expect
    .poll(status, SLOW)
    .toMatchObject({ phase: 'held', faults: [{ agent: 'lazaret-agent', errorCode: ['79'] }] });
  expect((await rig.node(NODE)).spec.unschedulable).toBeUndefined();

  await helm('upgrade', 'lazaret', CHART, '--reuse-values', '--set', 'config.dryRun=false');
  const waitingFor = expect.stringContaining('could not release this node');
  await expect.poll(status, SLOW).toMatchObject({ phase: 'needs-attention', waitingFor });
  expect([(await rig.node(NODE)).spec.unschedulable, guest.boots()]).toEqual([true, boots]);

  // A new pod, unlike one that is restarted, has to get past the cordon.
  await kubectl('delete', 'pods', '--selector', 'app.kubernetes.io/component=worker');
  await expect.poll(() => lazaret('retry', NODE), SLOW).toEqual({ retried: [NODE] });
  await expect.poll(status, SLOW).toMatchObject({ phase: 'healthy', outcome: 'released', faults: [] });
  const node = await rig.node(NODE);
  expect([node.spec.unschedulable, guest.boots()]).toEqual([undefined, boots + 1]);
  expect(bootIdOf(node)).not.toBe(bootId);
  expect(await lazaret('audit')).toContainEqual(
    expect.objectContaining({ action: 'retry', verified: true, by: expect.stringContaining('lazaret-admin') }),
  );
});

const status = () => lazaret('status', NODE);

async function readyPods() {
  const pods = await rig.kube.list<Pod>(podPath(NAMESPACE));
  const ready = pods.filter((pod) => conditionOf(pod, 'Ready')?.status === 'True');
  return ready.map(({ metadata }) => metadata.labels?.['app.kubernetes.io/component']).sort();
}

async function helm(...args: string[]) {
  const target = ['--kubeconfig', rig.servers.kubeconfig, '--namespace', NAMESPACE];
  return (await promisify(execFile)((await findTools()).helm, [...target, ...args])).stdout;
}

/** Through the API, with a token and a forwarded port, as the chart's notes have it. */
async function lazaret(...args: string[]) {
  const [tokenFile, caFile, port] = [join(dir, 'token'), join(dir, 'ca.crt'), await freePort()];
  await writeFile(tokenFile, await kubectl('create', 'token', 'lazaret-admin', '--audience', 'lazaret'));
  await writeFile(caFile, atob(await kubectl('get', 'secret', 'lazaret-trial-ca', '-o', 'jsonpath={.data.ca\\.crt}')));
  const target = [
    '--kubeconfig',
    rig.servers.kubeconfig,
    '--cache-dir',
    join(dir, 'kubectl'),
    '--namespace',
    NAMESPACE,
  ];
  const forward = ['port-forward', '--address', LOOPBACK, 'service/lazaret-api', `${port}:8080`];
  const forwarder = supervise(rig.servers.programs.kubectl, [...target, ...forward], {
    logFile: join(dir, `${port}.log`),
  });
  try {
    const ended = forwarder.exited.then(() => Promise.reject(new Error(forwarder.logs())));
    ended.catch(() => undefined);
    await Promise.race([ended, until('the port to be forwarded', async () => forwarder.logs().includes('Forwarding'))]);
    return await rig.json(
      ...args,
      '--server',
      `https://${LOOPBACK}:${port}`,
      '--token-file',
      tokenFile,
      '--ca-file',
      caFile,
    );
  } finally {
    await forwarder.kill();
  }
}
