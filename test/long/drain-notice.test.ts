import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, describe, test } from 'vitest';
import type { Pod, Resource } from '../../core/kubernetes.js';
import { pathOf } from '../../platform/kube/paths.js';
import { gpuFault, healthyFor, KINDS, type Knobs, type NodeKnob } from '../../tools/sandbox/cluster/index.js';
import { isSigned } from '../../tools/sandbox/cluster/webhook-signature.js';
import { eventsAbout, isUntouched, requestLines, requestsIn, resetFault, UNLIMITED } from '../support/repairs.js';
import { startRig, type Rig } from '../support/rig.js';
import { until } from '../support/until.js';
import { uniqueName } from '../support/workloads.js';

interface Notice {
  id: string;
  node: string;
  pods: { pod: string; deadline: string | null }[];
}

const SECRET = 'known to both ends';
const PERIOD_MS = 2000;
const SERVER = { ownerKind: 'ReplicaSet' };
const DRAIN_REQUESTS = { ...KINDS.DrainRequest, namespace: 'default' };

let rig: Rig;
/** By ID, as a receiver keeps them: a notice is sent at least once, and its last delivery has the deadlines that count. */
const notices = new Map<string, Notice>();
/** By node: runs before the webhook answers, and gives the status. */
const answers = new Map<string, () => Promise<number> | number>();
const webhook = createServer((request, response) => {
  void text(request).then(async (body) => {
    if (!isSigned(SECRET, request.headers, body)) return response.writeHead(401).end();
    const notice = JSON.parse(body) as Notice;
    notices.set(notice.id, notice);
    return response.writeHead((await answers.get(notice.node)?.()) ?? 204).end();
  });
});

beforeAll(async () => {
  await once(webhook.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(webhook.address() as AddressInfo).port}`;
  const { apiVersion, kind } = KINDS.DrainRequest;
  const drain = {
    emptyDir: 'wait',
    policies: [{ podSelector: 'slow', mode: 'DeleteAfterTimeout', timeout: '1h' }],
    notice: { period: `${PERIOD_MS}ms`, webhook: { url, secretEnv: 'NOTICE_SECRET' } },
    external: {
      nodeSelector: 'scheduler=slurm',
      template: { apiVersion, kind, spec: { nodeName: '{{ node }}', pods: '{{ pods }}' } },
      success: [{ condition: 'Drained' }],
      timeout: '3s',
    },
  };
  const remediation = { ladders: { COMPONENT_RESET: ['gpu-reset'] } };
  rig = await startRig({ ...UNLIMITED, drain, remediation }, { proxy: true, serve: false });
  await rig.startServe({ env: { NOTICE_SECRET: SECRET } });
});
afterAll(async () => {
  await rig.close();
  webhook.close().closeAllConnections();
});

const noticesFor = (node: string) => [...notices.values()].filter((notice) => notice.node === node);
const callsOn = (method: string, { metadata }: Pod) => rig.proxy.callsTo(method, new RegExp(`/pods/${metadata.name}`));
const deadlineOn = async (pod: Pod) => (await rig.pod(pod))?.metadata.annotations?.['lazaret.dev/drain-deadline'];

async function addNode(labels = {}, knobs: Knobs<NodeKnob> = {}) {
  return (await rig.addNode(uniqueName('node'), { labels, knobs })).metadata.name;
}

describe.concurrent('notice', () => {
  test('reaches the webhook, the pod and its Events, and the pod stays until its deadline', async ({ expect }) => {
    const node = await addNode();
    const pod = await rig.addPod(node, SERVER);
    const sentAt = Date.now();
    await rig.send(gpuFault(node));
    expect(await rig.outcome(node)).toBe('released');

    expect(noticesFor(node)).toMatchObject([{ type: 'drain-notice', pods: [{ pod: `default/${pod.metadata.name}` }] }]);
    const deadline = noticesFor(node)[0]!.pods[0]!.deadline!;
    expect(callsOn('PATCH', pod)).toMatchObject([
      { body: { metadata: { annotations: { 'lazaret.dev/drain-deadline': deadline } } } },
    ]);
    expect(await eventsAbout(rig, pod.metadata.name, 'DrainNotice')).toMatchObject([
      { message: expect.stringContaining(deadline) },
    ]);
    expect(callsOn('POST', pod)[0]?.at).toBeGreaterThanOrEqual(Math.max(sentAt + PERIOD_MS, Date.parse(deadline)));
  });

  test('is taken back when the node recovers, and given anew for the next fault', async ({ expect }) => {
    const node = await addNode();
    const pod = await rig.addPod(node, { labels: { slow: 'yes' } });
    const fault = gpuFault(node);
    await rig.send(fault);
    await until('a deadline', () => deadlineOn(pod));

    await rig.send(healthyFor(fault));
    expect(await rig.outcome(node)).toBe('released');
    expect((await rig.pod(pod))?.metadata.annotations ?? {}).toEqual({});
    await rig.send(gpuFault(node));
    await until('a new deadline', () => deadlineOn(pod));
    expect(noticesFor(node)).toHaveLength(2);
  });

  test('is followed by no eviction if the node was taken back while it was given', async ({ expect }) => {
    const node = await addNode();
    const first = await rig.addPod(node, SERVER);
    const budget = await rig.addPdb({ labels: { guarded: node } });
    const due = await rig.addPod(node, { ...SERVER, labels: { guarded: node } });
    await rig.send(gpuFault(node));
    await until('the period to end', async () => !(await rig.pod(first)));

    let triesBefore = 0;
    answers.set(node, async () => {
      await rig.patchNode(node, { spec: { unschedulable: null } });
      await rig.kube.remove(budget.path);
      triesBefore = callsOn('POST', due).length;
      return 204;
    });
    await rig.addPod(node, SERVER);
    expect(await rig.outcome(node)).toBe('overridden');
    await until('the webhook to answer', () => triesBefore);
    expect(callsOn('POST', due)).toHaveLength(triesBefore);
    expect(await isUntouched(rig, due)).toBe(true);
  });

  test('is given, with the full period, to a pod that a widening drain reaches later', async ({ expect }) => {
    const node = await addNode();
    await rig.addPod(node, { gpus: 1, ownerKind: 'Job' });
    const bystander = await rig.addPod(node, { ...SERVER, gpus: 1 });
    await rig.send(resetFault(node));
    await rig.reaches(node, 'draining', '1 pod');
    await expect.poll(() => noticesFor(node)).toMatchObject([{ pods: [{ deadline: null }] }]);

    const widenedAt = Date.now();
    await rig.addPod(node, { gpus: 1, ownerKind: 'Job', knobs: { devices: false } });
    const eviction = await until('the eviction', () => callsOn('POST', bystander)[0]);
    expect(eviction.at).toBeGreaterThanOrEqual(widenedAt + PERIOD_MS);
    expect(noticesFor(node)[1]?.pods.map(({ pod }) => pod)).toContain(`default/${bystander.metadata.name}`);
  });

  test('that cannot be delivered holds the drain up, and says so', async ({ expect }) => {
    const node = await addNode();
    const pod = await rig.addPod(node, SERVER);
    answers.set(node, () => 503);
    await rig.send(gpuFault(node));
    await rig.reaches(node, 'draining', 'answered 503 to drain-notice');
    expect([...callsOn('PATCH', pod), ...callsOn('POST', pod)]).toEqual([]);

    answers.delete(node);
    expect(await rig.outcome(node)).toBe('released');
    expect(noticesFor(node)).toHaveLength(1);
  });

  test('has no deadline for a pod whose emptyDir is waited for', async ({ expect }) => {
    const node = await addNode();
    await rig.addPod(node, { ...SERVER, emptyDir: true });
    await rig.send(gpuFault(node));
    await rig.reaches(node, 'draining', 'has data in an emptyDir');
    await expect.poll(() => noticesFor(node)).toMatchObject([{ pods: [{ deadline: null }] }]);
  });
});

describe.concurrent('an external drain', () => {
  const slurmNode = (knobs: Knobs<NodeKnob>) => addNode({ scheduler: 'slurm' }, knobs);
  const requestsFor = async (node: string) =>
    (await rig.kube.list<Resource>(pathOf(DRAIN_REQUESTS))).filter(({ spec }) => spec?.nodeName === node);

  test('comes first, goes on when overdue, and keeps its resource until the release', async ({ expect }) => {
    const node = await slurmNode({ 'external-drain': 'hang', repair: 'hang' });
    const pod = await rig.addPod(node, SERVER);
    await rig.send(gpuFault(node));
    await rig.reaches(node, 'needs-attention', 'an overdue external drain');
    expect(await requestsFor(node)).toMatchObject([{ spec: { pods: [`default/${pod.metadata.name}`] } }]);
    expect(await isUntouched(rig, pod)).toBe(true);

    await rig.setKnobs(node, { 'external-drain': 'succeed' });
    await rig.reaches(node, 'remediating', 'to finish');
    expect(await requestsFor(node)).toHaveLength(1);
    await rig.setKnobs(node, { repair: 'succeed' });
    expect(await rig.outcome(node)).toBe('released');
    expect(await requestsFor(node)).toEqual([]);
  });

  test('that fails needs a person, and a retry asks anew', async ({ expect }) => {
    const node = await slurmNode({ 'external-drain': 'fail,succeed' });
    await rig.send(gpuFault(node));
    await rig.reaches(
      node,
      'needs-attention',
      'the external drain failed: it finished without success: Drained is False',
    );

    await rig.json('retry', node);
    expect(await rig.outcome(node)).toBe('released');
    expect(await requestLines(rig, node)).toEqual([
      'external-drain failed',
      'external-drain succeeded',
      'reboot succeeded',
    ]);
  });

  test('is cut short by drain --force, and its resource still stays for the repair', async ({ expect }) => {
    const node = await slurmNode({ 'external-drain': 'hang', repair: 'hang' });
    await rig.send(gpuFault(node));
    await expect.poll(() => requestLines(rig, node)).toEqual(['external-drain running']);

    await rig.json('drain', node, '--force', '--reason', 'Slurm is down');
    await rig.reaches(node, 'remediating', 'to finish');
    expect(await requestsFor(node)).toHaveLength(1);
  });

  test('whose resource was deleted after it finished allows no repair', async ({ expect }) => {
    const node = await slurmNode({});
    const job = await rig.addPod(node, { ownerKind: 'Job' });
    await rig.send(gpuFault(node));
    await rig.reaches(node, 'draining', job.metadata.name);

    await rig.kube.remove(pathOf(DRAIN_REQUESTS, (await requestsFor(node))[0]?.metadata.name));
    await rig.setPodKnobs(job, { 'run-for': 0 });
    await rig.reaches(node, 'needs-attention', 'its request was deleted');
    expect(await requestsIn(rig, node, 'repair')).toEqual([]);
  });

  test.for(['recovery', 'override', 'opt-out'] as const)('is withdrawn on %s', async (cause, { expect }) => {
    const node = await slurmNode({ 'external-drain': 'hang' });
    const fault = gpuFault(node);
    await rig.send(fault);
    await expect.poll(() => requestsFor(node)).toHaveLength(1);

    if (cause === 'recovery') await rig.send(healthyFor(fault));
    if (cause === 'override') await rig.patchNode(node, { spec: { unschedulable: null } });
    if (cause === 'opt-out') await rig.patchNode(node, { metadata: { labels: { 'lazaret.dev/managed': 'false' } } });
    await expect.poll(() => requestsFor(node)).toEqual([]);
    expect(await requestsIn(rig, node, 'repair')).toEqual([]);
  });
});
