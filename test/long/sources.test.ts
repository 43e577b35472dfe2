import { mkdtemp, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test, type TestContext } from 'vitest';
import { parse, stringify } from 'yaml';
import type { Node } from '../../core/kubernetes.js';
import { gpuFault } from '../../tools/sandbox/cluster/index.js';
import { answersOk, freePort, LOOPBACK, supervise, untilReady } from '../../tools/sandbox/servers/index.js';
import type { Serve } from '../support/lazaret.js';
import { startRelay } from '../support/relay.js';
import { startRig, type Rig } from '../support/rig.js';
import { systemProgram } from '../support/tools.js';
import { uniqueName } from '../support/workloads.js';

const example = async (name: string) => parse(await readFile(`examples/alertmanager/${name}`, 'utf8'));
const { rules } = (await example('lazaret.yaml')).alertmanager;

const CONFIG = {
  breaker: { enabled: false },
  budgets: [],
  alertmanager: { rules: [...rules, { match: 'lazaret=disk', isFatal: true }] },
  nodeEvents: [
    { reason: 'KernelOops', isFatal: true, recommendedAction: 'RESTART_VM' },
    { reason: 'DiskGone', isFatal: true, healthyReason: 'DiskBack' },
  ],
  overrides: [{ name: 'lab', when: "'lab' in node.metadata.labels", isFatal: false }],
  remediation: { pools: [{ selector: 'pool=spot', ladders: { RESTART_VM: ['replace'] } }] },
};

let rig: Rig;
let worker: Serve;

const newNode = async (labels = {}) => (await rig.addNode(uniqueName('node'), { labels })).metadata.name;
const repairsOf = (node: string) => rig.repairs(node).map(({ kind }) => kind);
const faultsOf = async (node: string) => (await rig.status(node)).faults;
const journalOf = async (node: string) =>
  (await rig.db.collection('events').find({ nodes: node }).toArray())
    .flatMap(({ events }) => events)
    .filter(({ nodeName }) => nodeName === node);

// Each half runs under its account of the chart.
beforeAll(async () => {
  rig = await startRig(CONFIG, { serve: false });
  await rig.startServe({ role: 'ingest' });
  worker = await rig.startServe({ role: 'worker' });
});
afterAll(() => rig.close());

const program = systemProgram('prometheus-alertmanager');

describe.skipIf(!program)('the real Alertmanager, with the sample route', () => {
  let receiver: Serve, tokenFile: string, database: Awaited<ReturnType<typeof startRelay>>;

  // An ingest of its own, which wants a token and can lose its database.
  beforeAll(async () => {
    tokenFile = join(rig.dir, 'token');
    await writeFile(tokenFile, `${'t'.repeat(32)}\n`);
    database = await startRelay(Number(new URL(rig.servers.mongoUri).port));
    const staticTokens = { alertmanager: { secretFile: tokenFile } };
    await rig.rewriteConfig({ ...CONFIG, auth: { mode: 'token', staticTokens } });
    const env = { LAZARET_MONGODB_URI: `mongodb://${database.address}/?directConnection=true` };
    receiver = await rig.startServe({ role: 'ingest', env });
    await rig.rewriteConfig(CONFIG);
  });
  afterAll(() => receiver.kill().finally(database.close));

  async function startAlertmanager({ onTestFinished }: TestContext, route: object, webhook: object = {}) {
    const dir = await mkdtemp(join(rig.dir, 'alertmanager-'));
    const config = await example('alertmanager.yaml');
    Object.assign(config.route.routes[0], { group_wait: '1s' }, route);
    const [hook] = config.receivers[1].webhook_configs;
    Object.assign(hook, { url: receiver.url + new URL(hook.url).pathname }, webhook);
    hook.http_config.authorization.credentials_file = tokenFile;
    await writeFile(join(dir, 'config.yaml'), stringify(config));

    const address = `${LOOPBACK}:${await freePort()}`;
    const flags = ['--config.file=config.yaml', '--storage.path=.', `--web.listen-address=${address}`];
    // Its gossip would listen on every interface.
    const server = supervise(program ?? '', [...flags, '--cluster.listen-address='], {
      logFile: join(dir, 'log'),
      cwd: dir,
    });
    onTestFinished(() => server.kill());
    await untilReady('Alertmanager', server, () => answersOk(`http://${address}/-/ready`));
    return async (...alerts: object[]) => {
      const headers = { 'Content-Type': 'application/json' };
      const init = { method: 'POST', headers, body: JSON.stringify(alerts) };
      expect((await fetch(`http://${address}/api/v2/alerts`, init)).status).toBe(200);
    };
  }

  async function counted(series: string) {
    const lines = (await (await fetch(`${receiver.url}/metrics`)).text()).split('\n');
    return Number(lines.find((line) => line.startsWith(`${series} `))?.slice(series.length) ?? 0);
  }
  const alerts = (result: string) => counted(`lazaret_alerts_total{result="${result}"}`);
  const disk = (node: string, device: string) => ({
    labels: { alertname: 'DiskFailing', lazaret: 'disk', node, device },
    startsAt: new Date().toISOString(),
  });

  test('keeps a node out until its last alert resolves, beside a bad alert and through repeats', async (context) => {
    const fire = await startAlertmanager(context, { group_by: [], group_interval: '1s', repeat_interval: '1s' });
    const node = await newNode();
    const [first, second] = [disk(node, 'sda'), disk(node, 'sdb')];
    await fire(first, second, disk('No Such Name', 'sda'));
    await rig.reaches(node, 'needs-attention', 'DiskFailing');
    await expect.poll(() => alerts('invalid')).toBeGreaterThan(2);
    expect(await journalOf(node)).toHaveLength(2);

    await fire({ ...first, endsAt: new Date().toISOString() });
    await expect.poll(() => faultsOf(node)).toHaveLength(1);
    expect((await rig.node(node)).spec.unschedulable).toBe(true);
    await fire({ ...second, endsAt: new Date().toISOString() });
    expect(await rig.outcome(node)).toBe('released');
  });

  test('takes an alert that a truncated group leaves out for no recovery', async (context) => {
    const fire = await startAlertmanager(context, { group_interval: '1s', repeat_interval: '1s' }, { max_alerts: 1 });
    const node = await newNode();
    await fire(disk(node, 'sdb'));
    await expect.poll(() => faultsOf(node)).toHaveLength(1);
    // It sorts before the other.
    await fire(disk(node, 'sda'));
    await expect.poll(() => alerts('truncated')).toBeGreaterThan(1);
    await expect.poll(() => faultsOf(node)).toHaveLength(2);
  });

  test('is told to try again while MongoDB is away, and its alert then leads to one reboot', async (context) => {
    // Only a retry can come within the test.
    const fire = await startAlertmanager(context, { group_interval: '1h', repeat_interval: '4h' });
    const node = await newNode();
    database.cut();
    await fire({ labels: { alertname: 'GpuFellOffTheBus', lazaret: 'reboot', node, gpu: '0', xid: '79' } });
    await expect.poll(() => counted('lazaret_refused_batches_total{status="503"}')).toBeGreaterThan(0);
    database.mend();
    expect(await rig.outcome(node)).toBe('released');
    expect(repairsOf(node)).toEqual(['RebootNode']);
  });
});

describe('a Kubernetes Event', () => {
  const pathOf = (namespace = 'default') => `/api/v1/namespaces/${namespace}/events`;
  const record = (node: string, reason: string, about: object = {}, namespace?: string) =>
    rig.kube.create<Node>(pathOf(namespace), {
      metadata: { name: uniqueName(node) },
      involvedObject: { kind: 'Node', name: node, uid: node, ...about },
      ...{ type: 'Warning', reason, count: 1, lastTimestamp: new Date().toISOString() },
    });
  /** An Event's time is cut to the second. */
  const nextSecond = () => expect.poll(Date.now).toBeGreaterThan(Math.ceil(Date.now() / 1000) * 1000);

  test('gets one reboot, whichever workers see it, and another when it happens again', async () => {
    const node = await newNode();
    await worker.kill();
    const { metadata } = await record(node, 'KernelOops');
    worker = await rig.startServe({ role: 'worker' });
    expect(await rig.outcome(node)).toBe('released');

    const second = await rig.startServe({ role: 'worker' });
    await expect
      .poll(() => rig.db.collection('events').findOne({ nodes: node, redeliveries: { $gt: 0 } }))
      .toBeTruthy();
    await second.kill('SIGTERM');
    expect(await rig.status(node)).toMatchObject({ phase: 'healthy', faults: [] });
    expect(repairsOf(node)).toEqual(['RebootNode']);

    await nextSecond();
    await nextSecond();
    await rig.kube.patch(`${pathOf()}/${metadata.name}`, { count: 2, lastTimestamp: new Date().toISOString() });
    await expect.poll(() => repairsOf(node)).toEqual(['RebootNode', 'RebootNode']);
  });

  test("counts neither from a tenant's namespace nor for a predecessor, and is ended by its healthy reason", async () => {
    const node = await newNode();
    await record(node, 'KernelOops', { namespace: 'kube-public' }, 'kube-public');
    await record(node, 'KernelOops', { uid: 'that-of-an-earlier-node' });
    await rig.kube.create('/apis/events.k8s.io/v1/namespaces/default/events', {
      metadata: { name: uniqueName(node) },
      regarding: { kind: 'Node', name: node, uid: (await rig.node(node)).metadata.uid },
      ...{ type: 'Warning', reason: 'DiskGone', action: 'Check', note: 'sda has gone' },
      ...{ reportingController: 'example.com/disks', reportingInstance: 'a' },
      eventTime: new Date().toISOString().replace('Z', '000Z'),
    });
    await rig.reaches(node, 'needs-attention');
    expect(await faultsOf(node)).toMatchObject([{ checkName: 'DiskGone', message: 'sda has gone' }]);

    await nextSecond();
    await record(node, 'DiskBack');
    expect(await rig.outcome(node)).toBe('released');
    expect(repairsOf(node)).toEqual([]);
  });
});

test("an override goes by the Node, the journal keeps what was sent, and a pool's node gets its own ladder", async () => {
  const [lab, spot] = [await newNode({ lab: '' }), await newNode({ pool: 'spot' })];
  await rig.send(...['absent', lab, spot].map((node) => gpuFault(node, { recommendedAction: 'RESTART_VM' })));
  await expect.poll(() => repairsOf(spot)).toEqual(['TerminateNode']);

  expect(await rig.status(lab)).toMatchObject({
    phase: 'healthy',
    faults: [{ isFatal: false, summary: expect.stringContaining('with the override lab') }],
  });
  expect(await journalOf(lab)).toMatchObject([{ isFatal: true }]);
  await expect.poll(() => rig.db.collection('events').countDocuments({ pending: true })).toBe(0);
});

test('an ingest that cannot read the Node leaves the fault to another replica, and does not guess', async () => {
  const blind = await rig.startServe({ role: 'ingest', env: { LAZARET_KUBERNETES_KUBECONFIG: join(rig.dir, 'none') } });
  const lab = await newNode({ lab: '' });
  const answer = await fetch(`${blind.url}/v1/events`, { method: 'POST', body: JSON.stringify(gpuFault(lab)) });
  expect(answer.status).toBe(202);
  await expect.poll(() => faultsOf(lab)).toMatchObject([{ isFatal: false }]);
  expect(blind.logs()).toContain('an override needs the Node');
});
