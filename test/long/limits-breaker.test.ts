import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import type { Lazaret } from '../../client/index.js';
import { BREAKER_WORKFLOW, breakerQueue } from '../../contract/breaker.js';
import type { KubeObject, StringMap } from '../../core/kubernetes.js';
import { gpuFault, healthyFor } from '../../tools/sandbox/cluster/index.js';
import { addNodes, cordoned, heldAmong, operatorOf, pageOf } from '../support/limits.js';
import { actedOn, idle, lastingFault } from '../support/quarantine.js';
import { startRig, type Rig } from '../support/rig.js';

const CONFIG_MAP = '/api/v1/namespaces/default/configmaps/circuit-breaker';
const TRIPPED = 'the breaker is tripped';

describe('the breaker, at 50% of ten GPU nodes', () => {
  let rig: Rig;
  let operator: Lazaret;
  let gpus: string[];

  const state = async () => (await operator.breaker.status()).state;
  const mirrored = async () => (await rig.kube.find<{ data: StringMap }>(CONFIG_MAP))?.data;
  const shownTripAt = async () =>
    Date.parse((await rig.kube.get<KubeObject>(CONFIG_MAP)).metadata.annotations?.['lazaret.dev/tripped-at'] ?? '');
  const breakerHistory = async () => (await operator.nodes.history('cpu-89')).filter(({ kind }) => kind === 'breaker');

  beforeAll(async () => {
    rig = await startRig({ breaker: { percentage: 50, duration: '1h' }, budgets: [] }, { serve: false, proxy: true });
    gpus = await addNodes(rig, 'gpu', 10);
    await addNodes(rig, 'cpu', 90, { gpus: 0 });
    await rig.startServe();
    operator = await operatorOf(rig);
  });

  afterEach(async () => {
    await rig.send(...(await operator.nodes.open()).map(({ node }) => healthyFor(gpuFault(node))));
    await expect.poll(() => operator.nodes.open()).toEqual([]);
    await operator.breaker.trip('to empty the window');
    await operator.breaker.reset('the test is over');
    await expect.poll(async () => (await mirrored())?.status).toBe('CLOSED');
  });

  afterAll(async () => {
    await operator.close();
    await rig.close();
  });

  test('cordons five however many other nodes there are, and shows everywhere why the rest wait', async () => {
    await rig.send(...gpus.map((node) => lastingFault(node)));
    const held = await heldAmong(rig, gpus, 5, TRIPPED);
    await expect.poll(() => cordoned(rig)).toEqual(gpus.filter((node) => !held.includes(node)));

    const places = () => Promise.all(held.map(async (node) => (await rig.status(node)).place));
    await expect.poll(async () => (await places()).sort()).toEqual([1, 2, 3, 4, 5]);
    expect(await rig.json('status', held[0])).toMatchObject({ phase: 'held', remedy: 'lazaret breaker reset' });
    const reasonAndPlace = /the breaker is tripped .* \(place \d in line\)/;
    await expect.poll(() => pageOf(rig, `node/${held[0]}`)).toMatch(reasonAndPlace);
    const query = { fieldSelector: `involvedObject.name=${held[0]},reason=LazaretHeld` };
    await expect
      .poll(() => rig.kube.list('/api/v1/events', { query }))
      .toMatchObject([{ type: 'Warning', message: expect.stringMatching(reasonAndPlace) }]);

    expect(await rig.json('breaker', 'status')).toMatchObject({
      state: 'tripped',
      trip: { by: 'lazaret', reason: expect.stringContaining('after 5 nodes in 1h') },
      waiting: { quarantine: 5 },
      usage: [
        { group: 'selected nodes', used: 5, allowed: 5 },
        { group: 'other nodes', used: 0, allowed: 45 },
      ],
    });
    const page = await pageOf(rig, 'breaker');
    expect(page).toMatch(/^\*\*tripped\*\*/);
    expect(page).toContain('quarantine gate: 5 permitted, 5 waiting');
    expect(page).toContain('`breaker selected nodes`: 5 of 5');
    expect((await rig.metrics()).split('\n')).toEqual(
      expect.arrayContaining([
        'lazaret_breaker_tripped 1',
        'lazaret_limit_utilization{name="breaker",bound="window"} 1',
        'lazaret_permits{gate="quarantine"} 5',
        'lazaret_permit_waiters{gate="quarantine"} 5',
      ]),
    );
    await expect.poll(mirrored).toEqual({ status: 'TRIPPED', cursor: 'RESUME' });
  });

  test('releases while it is tripped, and after a reset acts only on faults that are still active', async () => {
    await rig.send(lastingFault('gpu-0'));
    await rig.reaches('gpu-0', 'needs-attention');
    await rig.json('breaker', 'trip', '--by', 'bob', '--reason', 'power work');
    await rig.send(lastingFault('gpu-1'), lastingFault('gpu-2'));
    await heldAmong(rig, gpus, 2, `${TRIPPED} (power work)`);

    await rig.send(healthyFor(gpuFault('gpu-0')), healthyFor(gpuFault('gpu-1')));
    expect(await rig.outcome('gpu-0')).toBe('released');
    expect(await rig.outcome('gpu-1')).toBe('no-action');
    expect(await cordoned(rig)).toEqual([]);

    const reset = await rig.json('breaker', 'reset', '--by', 'carol', '--reason', 'power is back');
    expect(reset.state).toBe('closed');
    await rig.reaches('gpu-2', 'needs-attention');
    expect(await cordoned(rig)).toEqual(['gpu-2']);
    expect((await breakerHistory()).slice(-2)).toMatchObject([
      { by: 'bob', at: expect.any(Number), text: 'breaker tripped by bob: power work' },
      { by: 'carol', at: expect.any(Number), text: 'breaker reset by carol: power is back' },
    ]);
  });

  test('lets a forced event cordon while it is tripped, but not repair', async () => {
    await operator.breaker.trip('drill');
    await rig.send(gpuFault('gpu-3', { quarantineOverrides: { force: true } }));
    await rig.reaches('gpu-3', 'held', `a disrupt permit: ${TRIPPED}`);
    expect(await cordoned(rig)).toEqual(['gpu-3']);
    expect(rig.repairs('gpu-3')).toEqual([]);
  });

  test('stops a drain that has its permit', async () => {
    const job = await rig.addPod('gpu-4', { ownerKind: 'Job' });
    await rig.send(gpuFault('gpu-4'));
    await rig.reaches('gpu-4', 'draining', job.metadata.name);
    await operator.breaker.trip('drill');
    await rig.reaches('gpu-4', 'held', TRIPPED);
    await rig.setPodKnobs(job, { 'run-for': 0 });
    await expect.poll(async () => (await rig.pod(job))?.status?.phase).toBe('Succeeded');
    await actedOn(rig, 'gpu-4');
    expect(rig.repairs('gpu-4')).toEqual([]);

    await operator.breaker.reset('drill is over');
    expect(await rig.outcome('gpu-4')).toBe('released');
    expect(rig.repairs('gpu-4')).toHaveLength(1);
  });

  test('--dismiss-held drops the faults of held nodes, but not those of cordoned ones or later reports', async () => {
    await rig.send(lastingFault('gpu-0'));
    await rig.reaches('gpu-0', 'needs-attention');
    await operator.breaker.trip('drill');
    await rig.send(lastingFault('gpu-1'));
    await rig.reaches('gpu-1', 'held');

    await rig.json('breaker', 'reset', '--dismiss-held', '--by', 'bob', '--reason', 'all false');
    expect(await rig.outcome('gpu-1')).toBe('no-action');
    expect(await cordoned(rig)).toEqual(['gpu-0']);
    await expect
      .poll(() => operator.nodes.history('gpu-1'))
      .toContainEqual(expect.objectContaining({ node: 'gpu-1', by: 'bob', text: expect.stringMatching(/all false/) }));

    await rig.send(lastingFault('gpu-1'));
    await expect.poll(() => cordoned(rig)).toEqual(['gpu-0', 'gpu-1']);
    expect(await operator.breaker.reset('again', { dismissHeld: true })).toBe(false);
  });

  test.each([
    { cursor: 'RESUME', phase: 'needs-attention' },
    { cursor: 'CREATE', phase: 'healthy' },
  ] as const)('is reset and tripped through its ConfigMap, with the cursor $cursor', async ({ cursor, phase }) => {
    const began = Date.now();
    await operator.breaker.trip('drill');
    await expect.poll(shownTripAt).toBeGreaterThanOrEqual(began);
    await rig.send(lastingFault('gpu-6'));
    await rig.reaches('gpu-6', 'held', TRIPPED);

    await rig.kube.patch(CONFIG_MAP, { data: { status: 'CLOSED', cursor } });
    await rig.reaches('gpu-6', phase);
    expect(await state()).toBe('closed');
    await expect.poll(mirrored).toEqual({ status: 'CLOSED', cursor: 'RESUME' });
    await expect.poll(async () => (await breakerHistory()).at(-1)?.by).toBe('the ConfigMap default/circuit-breaker');

    await rig.kube.patch(CONFIG_MAP, { data: { status: 'TRIPPED' } });
    await expect.poll(state).toBe('tripped');
  });

  test('is not reset by the deletion of its ConfigMap', async () => {
    await operator.breaker.trip('drill');
    await rig.kube.remove(CONFIG_MAP);
    await expect.poll(mirrored).toEqual({ status: 'TRIPPED', cursor: 'RESUME' });
    expect(await state()).toBe('tripped');
  });

  test('starts tripped when its books are lost while nodes are marked, and still counts the open repair', async () => {
    await rig.setKnobs('gpu-7', { repair: 'hang' });
    await rig.send(gpuFault('gpu-7'));
    await expect.poll(() => rig.repairs('gpu-7')).toHaveLength(1);
    await idle(rig, 'gpu-7', 'followOrder');
    await rig.db.collection<{ _id: string }>('fleet').deleteOne({ _id: 'breaker' });

    await rig.send(lastingFault('gpu-8'));
    await rig.reaches('gpu-8', 'held', 'its records were missing');
    expect((await operator.breaker.status()).disrupting).toEqual([{ node: 'gpu-7' }]);
    await rig.setKnobs('gpu-7', { repair: 'succeed' });
    expect(await rig.outcome('gpu-7')).toBe('released');
  });

  test('answers every request while it continues as new', async () => {
    const options = { workflowId: 'breaker', taskQueue: breakerQueue('lazaret'), args: [{ maxHistoryLength: 12 }] };
    const { firstExecutionRunId } = await rig.temporal.workflow.start(BREAKER_WORKFLOW, {
      ...options,
      workflowIdConflictPolicy: 'TERMINATE_EXISTING',
    });
    const nodes = Array.from({ length: 15 }, (_, index) => `cpu-${index}`);
    await rig.send(...nodes.map((node) => lastingFault(node)));
    for (const node of nodes) await rig.reaches(node, 'needs-attention', 'no repair is configured');
    for (const node of nodes) await idle(rig, node);

    const firstRun = rig.temporal.workflow.getHandle('breaker', firstExecutionRunId);
    await expect.poll(async () => (await firstRun.describe()).status.name).toBe('CONTINUED_AS_NEW');
    expect((await operator.breaker.status()).usage).toContainEqual(
      expect.objectContaining({ group: 'other nodes', used: 15 }),
    );
    await rig.temporal.workflow.start(BREAKER_WORKFLOW, {
      ...options,
      args: [],
      workflowIdConflictPolicy: 'TERMINATE_EXISTING',
    });
  });

  test('after a crash grants nothing until the node cache is synced, and remembers its window', async () => {
    await rig.send(...gpus.slice(0, 4).map((node) => lastingFault(node)));
    await expect.poll(() => cordoned(rig)).toHaveLength(4);
    await rig.send(...gpus.slice(0, 4).map((node) => healthyFor(gpuFault(node))));
    await expect.poll(() => operator.nodes.open()).toEqual([]);
    await rig.serve.kill();
    await rig.temporal.workflow.getHandle('breaker').terminate();
    const outage = rig.proxy.addRule({ method: 'GET', path: /^\/api\/v1\/nodes$/, status: 500 });
    await rig.startServe();

    await rig.send(lastingFault('gpu-4'));
    await rig.reaches('gpu-4', 'held', 'the node cache is empty, unsynced or stale');
    expect(await operator.breaker.status()).toMatchObject({ state: 'closed', problem: expect.stringMatching(/stale/) });
    expect(await cordoned(rig)).toEqual([]);
    outage.remove();
    await expect.poll(() => cordoned(rig)).toEqual(['gpu-4']);
    expect((await operator.breaker.status()).problem).toBeUndefined();

    await rig.send(lastingFault('gpu-5'));
    await rig.reaches('gpu-5', 'held', TRIPPED);
  });
});
