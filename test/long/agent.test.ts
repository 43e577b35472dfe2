import { afterAll, beforeAll, describe, test, type TestContext } from 'vitest';
import { parse } from 'yaml';
import { sendEvents, sendHeartbeat } from '../../client/send.js';
import { bootIdOf, type Node } from '../../core/kubernetes.js';
import { SilentAgents } from '../../ingest/silent-agents.js';
import { nodePath, pathOf, podPath } from '../../platform/kube/paths.js';
import { Agents } from '../../platform/store/agents.js';
import { addNode } from '../../tools/sandbox/cluster/index.js';
import { fakeMachine, GPU, gpuXml, xid } from '../agent/support.js';
import { renderChart, type Manifest } from '../support/chart.js';
import { startRig, type Rig } from '../support/rig.js';
import { until } from '../support/until.js';

const NAMESPACE = 'default';
const chart = await renderChart('agents', NAMESPACE, { agent: { enabled: true, relay: { enabled: true } } });
const manifest = (kind: string, name: string) =>
  chart.find((one) => one.kind === kind && one.metadata.name === `agents-lazaret-${name}`) as Manifest;

describe.concurrent("the agent, with the chart's account and the chart's trust in it", () => {
  let rig: Rig;

  beforeAll(async () => {
    const { auth } = parse(manifest('ConfigMap', 'config').data['lazaret.yaml']);
    // Only the agent reports here.
    rig = await startRig({ auth, breaker: { percentage: 100 }, budgets: [] }, { monitorSends: async () => undefined });
    await rig.kube.createOnce(
      pathOf({ apiVersion: 'v1', plural: 'serviceaccounts', namespace: NAMESPACE }),
      manifest('ServiceAccount', 'agent'),
    );
    const daemonSets = pathOf({ apiVersion: 'apps/v1', plural: 'daemonsets', namespace: NAMESPACE });
    await rig.kube.create(`${daemonSets}?fieldValidation=Strict`, manifest('DaemonSet', 'agent'));
  });
  afterAll(() => rig?.close());

  /** A node with the DaemonSet's pod, and the token that its kubelet would project. */
  async function nodeWithAgent(node: string, { onTestFinished }: TestContext) {
    await addNode(rig.kube, node, { labels: { 'kubernetes.io/os': 'linux' } });
    const query = { fieldSelector: `spec.nodeName=${node}` };
    const pod = await until(
      "the agent's pod",
      async () => (await rig.kube.list<Manifest>(podPath(NAMESPACE), { query }))[0],
    );
    const { spec } = pod;
    const { audience } = spec.volumes.find(({ projected }) => projected).projected.sources[0].serviceAccountToken;
    const boundObjectRef = { kind: 'Pod', apiVersion: 'v1', name: pod.metadata.name, uid: pod.metadata.uid };
    const path = `/api/v1/namespaces/${NAMESPACE}/serviceaccounts/${spec.serviceAccountName}/token`;
    const { status } = await rig.kube.create<Manifest>(path, { spec: { audiences: [audience], boundObjectRef } });
    const machine = fakeMachine((cleanup) => onTestFinished(async () => void (await cleanup())));
    machine.write('token', status.token);
    const start = (name = node, ...more: string[]) =>
      machine.startAgent(`--url=${rig.serve.url}`, `--node=${name}`, `--token-file=${machine.path('token')}`, ...more);
    const read = () => rig.kube.get<Node>(nodePath(node));
    return { machine, start, read, token: status.token as string, view: () => rig.json('status', node) };
  }

  test('takes a node from a kernel line through a reboot to its release, and speaks for no other', async (context) => {
    const { expect } = context;
    const { machine, start, read, view } = await nodeWithAgent('fallen', context);
    const firstBoot = bootIdOf(await read());
    const agent = start();
    machine.log(xid(13), xid(79, 'GPU has fallen off the bus.'));
    await expect.poll(async () => bootIdOf(await read())).not.toBe(firstBoot);
    await expect.poll(view).toMatchObject({ phase: 'awaiting-healthy' });
    expect(await agent.stop()).toBe(0);

    machine.boot();
    start();
    await expect.poll(view).toMatchObject({ phase: 'healthy', outcome: 'released', faults: [] });

    machine.log(xid(48));
    const impostor = start('another', '--once', `--state-dir=${machine.path('elsewhere')}`);
    expect([await impostor.exited, impostor.output.stderr]).toEqual([
      1,
      expect.stringContaining('may speak only for fallen'),
    ]);
  });

  test('releases a node whose GPU was reset by hand, and a lost state stores nothing twice', async (context) => {
    const { expect } = context;
    const { machine, start, view } = await nodeWithAgent('mended', context);
    machine.write('lazaret.yaml', 'agent: { codes: { recovery_action: { recommendedAction: CONTACT_SUPPORT } } }');
    const once = async (state: string) =>
      expect(
        await start('mended', '--once', `--state-dir=${machine.path(state)}`, '-c', machine.path('lazaret.yaml'))
          .exited,
      ).toBe(0);
    machine.hasGpus([gpuXml(GPU, { gpu_recovery_action: 'Drain P2P' })]);
    machine.log(xid(142));
    await once('lost');
    await once('kept');
    await expect.poll(view).toMatchObject({ phase: 'needs-attention' });
    expect(
      await rig.db
        .collection('events')
        .countDocuments({ events: { $elemMatch: { nodeName: 'mended', errorCode: '142' } } }),
    ).toBe(1);

    machine.hasGpus([gpuXml()]);
    await once('kept');
    await expect.poll(view).toMatchObject({ outcome: 'released', faults: [] });
  });

  test('is heard, is missed when it falls silent, and the worker clears that when it is heard again', async (context) => {
    const { expect } = context;
    const { start, read, token, view } = await nodeWithAgent('quiet', context);
    const agents = new Agents(rig.db);
    const agent = start();
    await expect.poll(async () => (await agents.all()).get('quiet')?.heardAt).toBeDefined();
    await agent.stop();
    await expect(sendHeartbeat(rig.serve.url, 'another', { token })).rejects.toThrow('may speak only for quiet');
    await expect(sendHeartbeat(rig.serve.url, 'quiet')).rejects.toThrow('a token is required');

    // A second worker, with no patience, spares the test the wait.
    const impatient = new SilentAgents({
      agents: {
        all: () => agents.all(),
        swapLapse: (...swap) => agents.swapLapse(...swap),
        forget: async () => undefined,
      },
      nodes: { objects: new Map([['quiet', await read()]]), fresh: true },
      settings: () => ({ timeout: 0, isFatal: false, recommendedAction: 'NONE' }),
      accept: (events) => sendEvents(rig.serve.url, events, { token }),
    });
    await impatient.look(Date.now());
    await expect.poll(view).toMatchObject({ phase: 'healthy', faults: [{ checkName: 'AgentSilent' }] });
    expect(await rig.metrics()).toContain('lazaret_agents{state="silent"} 1');

    start();
    await expect.poll(view).toMatchObject({ faults: [] });
    await expect.poll(rig.metrics).toContain('lazaret_agents{state="silent"} 0');
  });

  test('has no rights in the cluster, and no token for it', ({ expect }) => {
    expect(manifest('DaemonSet', 'agent').spec.template.spec.automountServiceAccountToken).toBe(false);
    expect(chart.flatMap(({ subjects = [] }) => subjects.map(({ name }) => name))).not.toContain(
      'agents-lazaret-agent',
    );
  });
});
