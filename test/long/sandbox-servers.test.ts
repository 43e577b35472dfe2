import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm, stat, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { bootIdOf, conditionOf, isReady } from '../../core/kubernetes.js';
import { openKube } from '../../platform/kube/kubeconfig.js';
import { nodePath, pathOf, podPath } from '../../platform/kube/paths.js';
import { KINDS } from '../../tools/sandbox/cluster/index.js';
import { packageRoot, startServers } from '../../tools/sandbox/servers/index.js';
import { laneServers } from '../support/lanes.js';
import { startRig, type Rig } from '../support/rig.js';

describe('the simulated cluster', () => {
  let rig: Rig;
  beforeAll(async () => {
    rig = await startRig({}, { serve: false, proxy: true });
    return rig.close;
  });

  async function requestReboot(name: string, nodeName: string) {
    const { apiVersion, kind } = KINDS.RebootNode;
    await rig.kube.create(pathOf(KINDS.RebootNode), { apiVersion, kind, metadata: { name }, spec: { nodeName } });
    const request = () => rig.repairs(nodeName).find(({ metadata }) => metadata.name === name);
    await expect.poll(() => request()?.status?.completionTime).toBeDefined();
    return conditionOf(request()!, 'SignalSent');
  }

  test('schedules a Deployment, and refuses an eviction that its budget forbids', async () => {
    const labels = { app: 'web' };
    const spec = { nodeSelector: labels, containers: [{ name: 'main', image: 'simulated' }] };
    await rig.addNode('web', { labels });
    await rig.kube.create('/apis/apps/v1/namespaces/default/deployments', {
      metadata: { name: 'web' },
      spec: { replicas: 2, selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
    });
    await expect
      .poll(async () => (await rig.pods('web')).map((pod) => pod.status?.phase))
      .toEqual(['Running', 'Running']);
    await rig.addPdb({ labels, minAvailable: 2 });

    const { name } = (await rig.pods('web'))[0]!.metadata;
    const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name } };
    await expect(rig.kube.create(`${podPath('default', name)}/eviction`, eviction)).rejects.toMatchObject({
      code: 429,
    });
  });

  test('reboots a node, following its knob request by request', async () => {
    const before = await rig.addNode('faulty', { knobs: { repair: 'fail,succeed' } });
    expect(await requestReboot('first', 'faulty')).toMatchObject({ status: 'False' });
    expect(bootIdOf(await rig.node('faulty'))).toBe(bootIdOf(before));

    expect(await requestReboot('second', 'faulty')).toMatchObject({ status: 'True' });
    const after = await rig.node('faulty');
    expect(bootIdOf(after)).not.toBe(bootIdOf(before));
    expect(isReady(after)).toBe(true);
  });

  test('can refuse a call, or lose its reply, through the proxy', async () => {
    await rig.addNode('proxied');
    const proxied = openKube(rig.proxy.kubeconfig);
    onTestFinished(() => proxied.close());
    const cordon = () => proxied.patch(nodePath('proxied'), { spec: { unschedulable: true } });
    rig.proxy.addRule({ method: 'PATCH', path: /proxied$/, times: 1, status: 500 });
    rig.proxy.addRule({ method: 'PATCH', path: /proxied$/, times: 1, dropReply: true });

    await expect(cordon()).rejects.toMatchObject({ code: 500 });
    expect((await rig.node('proxied')).spec.unschedulable).toBeUndefined();
    await expect(cordon()).rejects.toMatchObject({ code: 0 });
    expect((await rig.node('proxied')).spec.unschedulable).toBe(true);
  });
});

describe('the servers', () => {
  let root: string;
  beforeAll(async () => void (root = await mkdtemp(join(tmpdir(), 'lazaret-servers-'))));
  afterAll(() => rm(root, { recursive: true, force: true }));

  const processesUsing = (dir: string) =>
    execFileSync('ps', ['-A', '-ww', '-o', 'args='], { encoding: 'utf8' })
      .split('\n')
      .filter((command) => command.includes(dir));

  test('keep the admin token from other users', async () => {
    expect((await stat(laneServers().kubeconfig)).mode & 0o777).toBe(0o600);
  });

  test('leave no process when their parent is killed', async () => {
    const dir = join(root, 'orphans');
    const script = `
      const { startServers } = await import('./tools/sandbox/servers/index.ts');
      await startServers({ dir: process.env.SERVERS_DIR });
      console.log('started');`;
    const parent = spawn(process.execPath, ['--import=tsx', '--input-type=module', '--eval', script], {
      cwd: packageRoot(),
      env: { ...process.env, SERVERS_DIR: dir },
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    onTestFinished(() => void parent.kill('SIGKILL'));
    await once(parent.stdout, 'data');
    expect(processesUsing(dir).length).toBeGreaterThanOrEqual(6);

    parent.kill('SIGKILL');
    await expect.poll(() => processesUsing(dir)).toEqual([]);
  });

  async function breakMongod(lastWords: string) {
    const bin = await mkdtemp(join(root, 'bin-'));
    await writeFile(join(bin, 'mongod'), `#!/bin/sh\necho ${lastWords}\nexit 3\n`, { mode: 0o755 });
    vi.stubEnv('PATH', bin + delimiter + process.env.PATH);
    onTestFinished(() => void vi.unstubAllEnvs());
  }

  test('name the one that dies during start-up, and stop the others', async () => {
    const dir = join(root, 'broken');
    await breakMongod('the disk is full');
    await expect(startServers({ dir })).rejects.toThrow(/mongod exited with status 3.*\nthe disk is full/);
    await expect.poll(() => processesUsing(dir)).toEqual([]);
  });

  test('try other ports after a clash, but not for ever', async () => {
    const log = vi.fn();
    await breakMongod('Address already in use');
    await expect(startServers({ dir: join(root, 'clash'), log })).rejects.toThrow(/already in use/);
    expect(log.mock.calls.filter(([line]) => line.includes('port was taken'))).toHaveLength(2);
  });
});
