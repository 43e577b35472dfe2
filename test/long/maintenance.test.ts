import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import type { MaintenanceView } from '../../client/index.js';
import { conditionOf, type Node } from '../../core/kubernetes.js';
import { nodePath } from '../../platform/kube/paths.js';
import { Watch } from '../../platform/kube/watch.js';
import { gpuFault } from '../../tools/sandbox/cluster/index.js';
import { callApi } from '../support/api.js';
import { sweepUntil } from '../support/fallbacks.js';
import { addNodes, pageOf } from '../support/limits.js';
import { ANY_JOB, eventsAbout } from '../support/repairs.js';
import { startRig, type Rig } from '../support/rig.js';
import { LONG_WAIT_MS, until } from '../support/until.js';

const RACKS = ['a', 'b', 'c'];
const GKE_TIME = 'cloud.google.com/scheduled-maintenance-time';
const CONFIG = {
  api: { enabled: true },
  breaker: { enabled: false },
  budgets: [{ selector: 'pool=train', topologyKey: 'rack', maxDisrupting: 2, maxGroupsDisrupting: 1, maxUnhealthy: 1 }],
  drain: { notice: { period: '1s' }, policies: [{ workloadKinds: ['JobSet'], mode: 'Immediate' }] },
  recovery: { verify: { provider: 'job', template: ANY_JOB } },
  cloudNotices: ['gke', 'aws'],
  lifecycleConditions: true,
};

let rig: Rig;
beforeAll(async () => {
  rig = await startRig(CONFIG);
});
afterAll(() => rig.close());

const read = async (path: string) => (await callApi(rig.serve.url, `GET ${path}`)).body;
const untilMaintenance = (name: string, what: string, holds: (view: MaintenanceView) => boolean) =>
  until(
    `${name} ${what}`,
    () => read(`/maintenances/${name}`).then((view: MaintenanceView) => holds(view) && view),
    LONG_WAIT_MS,
  );
const start = (name: string, ...args: string[]) =>
  rig.cli('maintenance', 'start', name, ...args, '--action', 'reboot', '--reason', 'a new driver');
const conditionOn = async (node: string, type: string) => conditionOf(await rig.node(node), type)?.status;

test('a reboot rolls through three racks, one at a time, past a job, a fault, a dead worker and a lost workflow', async () => {
  const labels = (rack: string) => ({ labels: { pool: 'train', rack }, knobs: { 'reboot-ms': 1200 } });
  const racks = await Promise.all(RACKS.map((rack) => addNodes(rig, rack, 3, labels(rack))));
  const job = { ownerKind: 'Job', gpus: 8, labels: { 'jobset.sigs.k8s.io/jobset-name': 'llm' } };
  const ranks = await Promise.all(RACKS.map((rack) => rig.addPod(`${rack}-0`, job)));
  await rig.addNode('c-sick', labels('c'));

  /** The nodes that are cordoned or down after each change. The faulty one may be cordoned out of turn. */
  const moments: string[][] = [];
  const isOut = (node: Node) =>
    conditionOf(node, 'Ready')?.status !== 'True' || (node.spec.unschedulable && node.metadata.name !== 'c-sick');
  const watch: Watch<Node> = new Watch<Node>(rig.kube, {
    path: nodePath(),
    query: { labelSelector: 'pool=train' },
    onChange: () => moments.push([...watch.objects.values()].filter(isOut).map(({ metadata }) => metadata.name)),
  });
  await until('the watch to start', () => watch.fresh);

  const started = await start('roll', ...racks.flat(), '--max-parallel', '3', '--yes');
  expect(started).toMatchObject({ code: 0, stderr: expect.stringContaining('warning: JobSet default/llm') });
  await untilMaintenance('roll', 'to be under way', ({ counts }) => counts.done >= 1 && counts.running > 0);
  await expect.poll(() => pageOf(rig, 'maintenance/roll')).toMatch(/\*\*running\*\*.* of 9 done/);
  await rig.send(gpuFault('c-sick'));
  await untilMaintenance('roll', 'to reach the second rack', ({ counts }) => counts.done >= 3 && counts.running > 0);
  await rig.serve.kill();
  await rig.temporal.workflow.getHandle('maintenance/roll').terminate();
  await rig.startServe();
  await sweepUntil(rig.temporal, 'the workflow to be back', async () => {
    return (await rig.temporal.workflow.getHandle('maintenance/roll').describe()).status.name !== 'TERMINATED';
  });
  await untilMaintenance('roll', 'to be done', ({ state }) => state === 'done');
  expect(await rig.outcome('c-sick')).toBe('released');
  watch.stop();

  const rebooted = rig.repairs().map(({ spec }) => String(spec?.nodeName));
  expect(rebooted.toSorted()).toEqual([...racks.flat(), 'c-sick']);
  expect(rebooted.flatMap((node) => (node === 'c-sick' ? [] : node[0])).join('')).toBe('aaabbbccc');
  expect(moments.filter((out) => out.length > 2 || new Set(out.map((node) => node[0])).size > 1)).toEqual([]);
  expect(moments.filter((out) => out.includes(rebooted[0]!) && out.length > 1)).toEqual([]);
  expect(moments.some((out) => out.length === 2)).toBe(true);
  expect(await eventsAbout(rig, ranks[2]!.metadata.name, 'DrainNotice')).toContainEqual(
    expect.objectContaining({ message: expect.stringContaining('Node a-0 is being drained') }),
  );
  expect(await rig.json('maintenance', 'status', 'roll')).toMatchObject({
    name: 'roll',
    state: 'done',
    nodes: Array(9).fill({ state: 'done' }),
  });
  expect(await rig.temporal.workflow.getHandle('maintenance/roll').result()).toBe('done: 9 of 9 done');
});

describe.concurrent('from the command line', () => {
  test('nothing starts without a yes, and mistakes are named', async ({ expect }) => {
    const [node = ''] = await addNodes(rig, 'typo', 1);
    const refusals = await Promise.all([
      start('typo', node),
      start('typo', node, 'typo-9', '--yes'),
      start('no good', node, '--yes'),
      start('typo', node, '--not-before', '2h', '--deadline', '1h', '--yes'),
      rig.cli('maintenance', 'start', 'typo', node, '--action', 'rebot', '--reason', 'a', '--yes'),
    ]);
    expect(refusals).toMatchObject([
      { code: 2, stderr: expect.stringMatching(/This runs reboot on 1 node.*add --yes/s) },
      { code: 1, stderr: expect.stringContaining('has no node typo-9') },
      { code: 2, stderr: expect.stringContaining('name: must be up to 63 letters') },
      { code: 2, stderr: expect.stringContaining('the deadline must be after the start') },
      { code: 2, stderr: expect.stringContaining('there is no action rebot') },
    ]);
    expect(await read('/maintenances/typo')).toMatchObject({ code: 'not-found' });
  });

  test('a failure halts the rest, and a cancel leaves them in service', async ({ expect }) => {
    const nodes = await addNodes(rig, 'bad', 3, { labels: { pool: 'bad' }, knobs: { verify: 'fail' } });
    await start('bad', '--selector', 'pool=bad', '--max-parallel', '3', '--yes');
    await untilMaintenance('bad', 'to halt', ({ state }) => state === 'halted');
    expect((await rig.cli('maintenance', 'status', 'bad')).stdout).toMatch(/1 node failed.*\nbad-0 +failed/s);
    expect(await rig.metrics()).toContain('lazaret_maintenances_stuck 1');
    const { nodes: after } = await rig.json('maintenance', 'cancel', 'bad');
    expect(after.map(({ state }: { state: string }) => state)).toEqual(['failed', 'cancelled', 'cancelled']);
    expect(nodes.map((node) => rig.repairs(node).length)).toEqual([1, 0, 0]);
  });

  test("a cloud's notice for next week reboots nothing, and ends its maintenance when it goes", async ({ expect }) => {
    await rig.addNode('later', { labels: { [GKE_TIME]: String(Math.round(Date.now() / 1000) + 7 * 86_400) } });
    const { name } = await until('a maintenance', async () =>
      (await read('/maintenances')).items.find((one: MaintenanceView) => one.name.startsWith('gke-later-')),
    );
    await untilMaintenance(name, 'to wait for its start', ({ waitingFor }) => waitingFor.startsWith('its start'));
    await rig.patchNode('later', { metadata: { labels: { [GKE_TIME]: null } } });
    await untilMaintenance(name, 'to be cancelled', ({ state }) => state === 'cancelled');
    expect([rig.repairs('later'), (await rig.node('later')).spec.unschedulable]).toEqual([[], undefined]);
  });

  test("an imminent one is answered at once, and the Node's conditions tell of it", async ({ expect }) => {
    await rig.addNode('soon', { knobs: { repair: 'hang' } });
    const taint = { key: 'aws-node-termination-handler/scheduled-maintenance', value: 'e-1', effect: 'NoSchedule' };
    await rig.patchNode('soon', { spec: { taints: [taint] } });
    await rig.reaches('soon', 'remediating');
    await expect.poll(() => conditionOn('soon', 'Drained')).toBe('True');
    await rig.setKnobs('soon', { repair: 'succeed' });
    expect(await rig.outcome('soon')).toBe('released');
    await expect.poll(() => conditionOn('soon', 'Drained')).toBe('False');
    expect([rig.repairs('soon').length, (await rig.node('soon')).spec.taints]).toEqual([1, [taint]]);
  });
});
