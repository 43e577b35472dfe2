import { once } from 'node:events';
import http from 'node:http';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { PHASE_ATTRIBUTE } from '../../contract/node.js';
import { gpuFault } from '../../tools/sandbox/cluster/index.js';
import { answersOk } from '../../tools/sandbox/servers/index.js';
import { untilAllowed, type Manifest } from '../support/chart.js';
import { UNLIMITED } from '../support/repairs.js';
import { startRig, type Rig } from '../support/rig.js';
import { failingActivity } from '../support/temporal.js';
import { startTlsFronts } from '../support/tls-fronts.js';
import { until } from '../support/until.js';

const WORKER = 'lazaret-default-worker';

describe('on call during an outage', () => {
  let rig: Rig;
  beforeAll(async () => void (rig = await startRig(UNLIMITED, { proxy: true })));
  afterAll(() => rig.close());

  const workflow = (node: string) => rig.temporal.workflow.getHandle(`node/${node}`);
  const phaseInTemporal = async (node: string) =>
    (await workflow(node).describe()).typedSearchAttributes.get(PHASE_ATTRIBUTE);

  const details = async (node: string) =>
    (await workflow(node).query<{ currentDetails: string }>('__temporal_workflow_metadata')).currentDetails;

  /** An activity that sat out its back-off is recorded with a later attempt. One that was started anew is not. */
  async function latestAttempt(node: string) {
    const { events } = await workflow(node).fetchHistory();
    return Math.max(1, ...(events ?? []).map((event) => event.activityTaskStartedEventAttributes?.attempt ?? 1));
  }

  /** Returns the way to let the drain go on. */
  async function blockedDrain(node: string) {
    await rig.addNode(node);
    await rig.addPod(node, { ownerKind: 'ReplicaSet', labels: { app: node } });
    const budget = await rig.addPdb({ labels: { app: node } });
    await rig.send(gpuFault(node));
    await rig.reaches(node, 'draining', budget.name);
    await until('the drain to wait', async () => {
      const { pendingActivities } = (await workflow(node).describe()).raw;
      return pendingActivities?.some((step) => step.activityType?.name === 'drain' && step.lastStartedTime);
    });
    return () => rig.kube.remove(budget.path);
  }

  async function expectOneRepair(node: string) {
    expect(await rig.outcome(node)).toBe('released');
    expect(rig.repairs(node)).toHaveLength(1);
  }

  test('a drain that loses the API server shows its error, and goes on once the server is back', async () => {
    const unblock = await blockedDrain('cut');
    const mend = rig.proxy.cutOff();
    onTestFinished(mend);

    const activity = await failingActivity(rig.temporal, 'cut', 'drain');
    expect(activity.attempt).toBeGreaterThan(1);
    expect(activity.lastFailure?.message).toMatch(/^cannot reach the Kubernetes API at http:\/\/127\.0\.0\.1:/);
    expect(await rig.json('status')).toMatchObject([
      {
        node: 'cut',
        phase: 'draining',
        stuck: false,
        waitingFor: expect.stringMatching(/^\w+ keeps failing: cannot reach the Kubernetes API/),
        remedy: expect.stringContaining('lazaret retry cut'),
      },
    ]);
    await expect.poll(() => details('cut')).toMatch(/keeps failing|cannot be worked out/);
    expect(await rig.metrics()).toMatch(/^lazaret_nodes_failing 1$/m);

    mend();
    // The drain would go on without this, after a back-off of up to 30 s. The next two tests prove what a retry does.
    await rig.json('retry', 'cut');
    await unblock();
    await expectOneRepair('cut');
    expect(rig.logs()).toContain('"node":"cut","episode":1,"step":"drain"');
  });

  test('a missing RBAC verb needs attention, doctor names it, and retry --all finishes the repair', async () => {
    const path = `/apis/rbac.authorization.k8s.io/v1/clusterroles/${WORKER}`;
    const { rules } = await rig.kube.get<Manifest>(path);
    const evict = { verb: 'create', resource: 'pods', subresource: 'eviction' };
    const grant = async (allowed: boolean) => {
      const kept = rules.filter(({ resources }) => allowed || !resources.includes('pods/eviction'));
      await rig.kube.patch(path, { rules: kept });
      await untilAllowed(rig.kube, 'default', WORKER, evict, allowed);
    };
    onTestFinished(() => grant(true));
    await grant(false);
    await rig.addNode('denied');
    await rig.addPod('denied', { ownerKind: 'ReplicaSet' });
    await rig.send(gpuFault('denied'));

    const activity = await failingActivity(rig.temporal, 'denied', 'startDrain');
    expect(activity.lastFailure?.message).toMatch(/403 .* cannot create resource "pods\/eviction"/);
    await expect.poll(() => phaseInTemporal('denied')).toBe('needs-attention');
    const [stuck, doctor] = await Promise.all([
      rig.json('status', '--stuck'),
      rig.cli('doctor', '--role', 'worker', '--account', `default/${WORKER}`),
    ]);
    expect(stuck).toMatchObject([{ node: 'denied', phase: 'needs-attention', failing: { step: 'drain' } }]);
    expect(doctor).toMatchObject({ code: 1, stderr: 'lazaret: 1 check failed\n' });
    expect(doctor.stdout).toMatch(/^fail +permission +may not create pods\/eviction;/m);
    expect(doctor.stdout).toMatch(/^ok +search attributes .*\nok +workers /m);

    await grant(true);
    expect(await rig.json('retry', '--all')).toEqual({ retried: ['denied'] });
    await expectOneRepair('denied');
    expect(await latestAttempt('denied')).toBe(1);
  });

  test('one retry ends the back-off of both a step and the decision that failed during it', async () => {
    await rig.addNode('both');
    await rig.addPod('both', { ownerKind: 'ReplicaSet' });
    const evictions = rig.proxy.addRule({ path: /\/eviction$/, status: 403 });
    onTestFinished(evictions.remove);
    await rig.send(gpuFault('both'));
    await failingActivity(rig.temporal, 'both', 'startDrain');
    const { failing } = await rig.reaches('both', 'needs-attention');

    const reads = rig.proxy.addRule({ method: 'GET', path: /\/nodes\/both$/, status: 403 });
    await workflow('both').signal('wake');
    await failingActivity(rig.temporal, 'both', 'decide');
    expect((await rig.status('both')).failing).toMatchObject({ step: 'decide', since: failing?.since });
    expect(await details('both')).toContain('The next step cannot be worked out');

    evictions.remove();
    reads.remove();
    await rig.json('retry', 'both');
    await expectOneRepair('both');
    expect(await latestAttempt('both')).toBe(1);
  });

  test('a node that cannot even be read needs attention, and retry --all takes it first, at its pace', async () => {
    await Promise.all([rig.addNode('unread'), rig.addNode('parked')]);
    await rig.send(gpuFault('parked', { recommendedAction: 'NONE' }));
    await rig.reaches('parked', 'needs-attention');
    const reads = rig.proxy.addRule({ method: 'GET', path: /\/nodes\/unread$/, status: 403 });
    await rig.temporal.workflow.start('nodeWorkflow', {
      workflowId: 'node/unread',
      taskQueue: 'lazaret',
      args: [{ node: 'unread' }],
    });
    await failingActivity(rig.temporal, 'unread', 'decide');
    expect(await phaseInTemporal('unread')).toBe('needs-attention');

    reads.remove();
    expect(await rig.json('retry', '--all', '--rate', '4')).toEqual({ retried: ['unread', 'parked'] });
    const orders = rig.db.collection('history').find({ kind: 'operator' }, { sort: { at: -1 }, limit: 2 });
    const [second, first] = await orders.toArray();
    expect(second.at - first.at).toBeGreaterThan(200);
    expect(await workflow('unread').result()).toBe('no-action');
  });

  test('SIGTERM lets a request finish, commands still work, and a worker behind TLS and an API key takes over', async () => {
    const unblock = await blockedDrain('handed');
    const old = rig.serve;
    const post = http.request(`${old.url}/v1/events`, {
      method: 'POST',
      headers: { expect: '100-continue' },
      agent: false,
    });
    await once(post, 'continue');
    old.signal('SIGTERM');
    await until('the listener to close', async () => !(await answersOk(`${old.url}/healthz`).catch(() => false)));
    const [answer] = await once(post.end(JSON.stringify(gpuFault('elsewhere'))), 'response');
    expect(answer.resume().statusCode).toBe(202);
    expect(await old.exited).toEqual({ code: 0, signal: null });
    for (const line of old.logs().trim().split('\n')) expect(JSON.parse(line)).toHaveProperty('level');

    const [status, retried] = await Promise.all([rig.json('status', 'handed'), rig.json('retry', 'handed')]);
    expect(status).toMatchObject({ phase: 'draining', waitingFor: expect.stringContaining('PodDisruptionBudget') });
    expect(status.failing).toBeUndefined();
    expect(retried).toEqual({ retried: ['handed'] });

    const fronts = await startTlsFronts(rig.servers, rig.dir);
    onTestFinished(() => rig.serve.kill().then(fronts.close));
    await unblock();
    await rig.startServe({ env: fronts.env });
    await expectOneRepair('handed');
    expect(rig.serve.logs()).toContain('may not manage search attributes');
  });
});
