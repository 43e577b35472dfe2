import { execFile } from 'node:child_process';
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { parse } from 'yaml';
import { bootIdOf, type Pod } from '../../core/kubernetes.js';
import type { NodeView } from '../../core/view.js';
import { pathOf, podPath } from '../../platform/kube/paths.js';
import { configIn, renderChart, type Manifest } from '../support/chart.js';
import { CLEAN_ENV, type Serve } from '../support/lazaret.js';
import type { Rig } from '../support/rig.js';
import { startRealCluster } from './cluster.js';
import { findContainerImage } from './container-image.js';
import { INGEST, NODE, type Guest } from './guest.js';
import { kubectlFor, OFF_THE_BUS, writeToKernelLog } from './pods.js';

const NAMESPACE = 'lazaret';
const run = promisify(execFile);
const cleanups: (() => unknown)[] = [];
let rig: Rig, guest: Guest, worker: Serve, command: string[];

// Every process of Lazaret's runs from the image: the agent in the guest, and serve and the commands here.
beforeAll(async () => {
  const dir = await mkdtemp(join(tmpdir(), 'lazaret-image-'));
  cleanups.unshift(() => rm(dir, { recursive: true, force: true }));
  const image = await findContainerImage(dir);
  ({ rig, guest } = await startRealCluster((cleanup) => cleanups.unshift(cleanup), image.archive));
  command = await image.commandWith(rig.servers.dir);

  const { remediation } = parse(await readFile('examples/plain.yaml', 'utf8'));
  // Only the kernel can write a line that counts without this.
  const config = { dryRun: false, agent: { drills: true }, remediation };
  const manifests = await renderChart('lazaret', NAMESPACE, { agent: { enabled: true }, config });
  const { listen, ...rendered } = configIn(manifests);
  await rig.rewriteConfig(rendered);
  await rig.startServe({ role: 'ingest', command });
  worker = await rig.startServe({ role: 'worker', command, env: { LAZARET_AUTH_MODE: 'none' } });
  await installAgent(manifests.filter(({ metadata }) => metadata.name === 'lazaret-agent'));
});

afterAll(async () => {
  for (const cleanup of cleanups) await cleanup();
});

afterEach(async ({ task }) => {
  if (task.result?.state !== 'fail') return;
  const kubectl = kubectlFor(rig, NAMESPACE);
  console.error((await rig.cli('history', NODE)).stdout, await kubectl('describe', 'pods'));
  console.error(await kubectl('logs', 'daemonset/lazaret-agent'), guest.consoleLines().slice(-40).join('\n'));
});

test("a line in the kernel log leads through one reboot to the node's release, with no other monitor", async () => {
  await expect.poll(agentPods).toMatchObject([{ status: { phase: 'Running' } }]);
  // By its heartbeat, it has started and its token is good.
  await expect.poll(() => rig.db.collection('agents').distinct('_id', { heardAt: { $gt: 0 } })).toEqual([NODE]);
  expect(await status()).toMatchObject({ phase: 'healthy', faults: [] });
  const [boots, bootId] = [guest.boots(), bootIdOf(await rig.node(NODE))];

  await writeToKernelLog(rig, OFF_THE_BUS);
  await expect.poll(status).toMatchObject({
    phase: 'remediating',
    faults: [{ agent: 'lazaret-agent', errorCode: ['79'], message: expect.stringContaining('fallen off the bus') }],
  });
  expect((await rig.node(NODE)).spec.unschedulable).toBe(true);

  await expect.poll(status).toMatchObject({ phase: 'healthy', outcome: 'released', faults: [] });
  const node = await rig.node(NODE);
  expect(node.spec.unschedulable).toBeUndefined();
  expect(bootIdOf(node)).not.toBe(bootId);
  expect(guest.boots()).toBe(boots + 1);
  expect(await lazaret('history', NODE)).toMatch(/fault.* 79 .*reboot.*clear.* 79 .*released/s);
});

test('the commands work from the image', async () => {
  const findings = JSON.parse(await lazaret('doctor', '--role', 'ingest', '-o', 'json'));
  expect(JSON.stringify(findings)).toContain('may create tokenreviews');
  expect(JSON.parse(await lazaret('status', NODE, '-o', 'json'))).toMatchObject({ node: NODE });
  const examples = '/opt/lazaret/examples';
  expect(await lazaret('config', 'explain', `${examples}/fault.json`)).toContain('The node would get a cordon');
  expect(JSON.parse(await lazaret('simulate', `${examples}/trace.json`, '-o', 'json')).cordons).toBeGreaterThan(0);
});

const status = async () => (await (await fetch(`${worker.url}/v1/nodes/${NODE}`)).json()) as NodeView;
const agentPods = () => rig.kube.list<Pod>(podPath(NAMESPACE));

async function lazaret(...args: string[]) {
  const [program = '', ...start] = command;
  return (await run(program, [...start, ...args, '--config', rig.configFile], { env: CLEAN_ENV })).stdout;
}

/** As the chart has it, but that the guest has no DNS to look the Service up in. */
async function installAgent(manifests: Manifest[]) {
  await rig.kube.create('/api/v1/namespaces', { metadata: { name: NAMESPACE } });
  for (const manifest of manifests) {
    const { apiVersion, kind, spec } = manifest;
    const hostAliases = [{ ip: INGEST.host, hostnames: [`lazaret-ingest.${NAMESPACE}.svc`] }];
    if (kind === 'DaemonSet') Object.assign(spec.template.spec, { hostAliases });
    await rig.kube.create(pathOf({ apiVersion, plural: `${kind.toLowerCase()}s`, namespace: NAMESPACE }), manifest);
  }
}
