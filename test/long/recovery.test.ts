import { afterAll, beforeAll, describe, test } from 'vitest';
import { GPU_RESOURCE, type Resource } from '../../core/kubernetes.js';
import { nodePath, pathOf } from '../../platform/kube/paths.js';
import { gpuFault, healthyFor, KINDS, type Knobs, type NodeKnob } from '../../tools/sandbox/cluster/index.js';
import {
  ANY_JOB,
  isUntouched,
  ledgerIn,
  requestLines,
  requestsIn,
  repairKinds,
  resetFault,
  UNLIMITED,
} from '../support/repairs.js';
import { startRig, type Rig } from '../support/rig.js';
import { until } from '../support/until.js';
import { uniqueName } from '../support/workloads.js';

let rig: Rig;

async function addNode(knobs: Knobs<NodeKnob> = {}) {
  return (await rig.addNode(uniqueName('node'), { knobs })).metadata.name;
}

const setGpus = (node: string, count: number) =>
  rig.kube.patch(`${nodePath(node)}/status`, { status: { allocatable: { [GPU_RESOURCE]: String(count) } } });

describe('with Jobs that collect logs and verify', () => {
  const SETTLE_MS = 1000;
  const job = { provider: 'job', template: ANY_JOB };
  const remediation = { collectLogs: job, backoff: '0s', ladders: { COMPONENT_RESET: ['gpu-reset', 'reboot'] } };
  const recovery = { verify: job, verifyGpuReset: false, settle: `${SETTLE_MS}ms` };
  beforeAll(async () => void (rig = await startRig({ ...UNLIMITED, remediation, recovery }, { proxy: true })));
  afterAll(() => rig.close());

  test.concurrent(
    'logs come before the repair, and settling and verification before the release',
    async ({ expect }) => {
      const node = await addNode({ 'collect-logs': 'hang', verify: 'hang' });
      await rig.send(gpuFault(node));
      await rig.reaches(node, 'remediating', 'to finish');
      expect(await requestLines(rig, node)).toEqual(['collect-logs running']);

      await rig.setKnobs(node, { 'collect-logs': 'succeed' });
      await rig.reaches(node, 'verifying', 'to finish');
      const { episode, orders } = (await ledgerIn(rig, node))!;
      expect(orders[2]?.createdAt).toBeGreaterThanOrEqual(episode!.clearSince! + SETTLE_MS);
      expect((await rig.node(node)).spec.unschedulable).toBe(true);

      await rig.setKnobs(node, { verify: 'succeed' });
      expect(await rig.outcome(node)).toBe('released');
      expect(await requestLines(rig, node)).toEqual(['collect-logs succeeded', 'reboot succeeded', 'verify succeeded']);
    },
  );

  test.concurrent.for(['failed', 'refused'])(
    'a log collection that has %s stops no repair',
    async (state, { expect }) => {
      const node = await addNode({ 'collect-logs': 'fail' });
      const when = ({ body }: { body: unknown }) => JSON.stringify(body).includes(node);
      if (state === 'refused') rig.proxy.addRule({ method: 'POST', path: /jobs$/, when, status: 403, times: 1 });
      await rig.send(gpuFault(node));
      expect(await rig.outcome(node)).toBe('released');
      expect(await requestLines(rig, node)).toEqual([`collect-logs ${state}`, 'reboot succeeded', 'verify succeeded']);
    },
  );

  test.concurrent('a failed verification is a failed repair, and the ladder climbs', async ({ expect }) => {
    const node = await addNode({ verify: 'fail,succeed' });
    await rig.send(gpuFault(node));
    expect(await rig.outcome(node)).toBe('released');
    expect(await requestsIn(rig, node, 'repair')).toMatchObject([
      { state: 'failed', why: expect.stringContaining('verification failed') },
      { state: 'succeeded' },
    ]);
  });

  test.concurrent('a node that recovers without a repair is not verified', async ({ expect }) => {
    const node = await addNode({ 'collect-logs': 'hang' });
    const fault = gpuFault(node);
    await rig.send(fault);
    await rig.reaches(node, 'remediating', 'to finish');
    await rig.send(healthyFor(fault));
    expect(await rig.outcome(node)).toBe('released');
    expect(await requestLines(rig, node)).toEqual(['collect-logs dropped']);
  });

  test.concurrent('a release by hand withdraws the verification', async ({ expect }) => {
    const node = await addNode({ verify: 'hang' });
    await rig.send(gpuFault(node));
    await rig.reaches(node, 'verifying', 'to finish');
    await rig.json('release', node, '--reason', 'checked by hand');
    expect(await rig.outcome(node)).toBe('released');
    expect(await requestsIn(rig, node, 'verify')).toMatchObject([{ state: 'dropped', withdrawal: { done: true } }]);
  });

  test.concurrent('the release waits for the node to be Ready with all its GPUs', async ({ expect }) => {
    const node = await addNode({ 'after-repair': 'silent' });
    const fault = gpuFault(node);
    await rig.send(fault);
    await rig.reaches(node, 'awaiting-healthy');
    await setGpus(node, 7);
    await rig.setCondition(node, 'Ready', false);
    await rig.send(healthyFor(fault));

    await rig.reaches(node, 'verifying', 'the node to be Ready');
    await rig.setCondition(node, 'Ready', true);
    await rig.reaches(node, 'verifying', '8 allocatable GPUs (it has 7)');
    await setGpus(node, 8);
    expect(await rig.outcome(node)).toBe('released');
  });

  test.concurrent('a passing fault that a GPU reset causes costs the other pods nothing', async ({ expect }) => {
    const node = await addNode({ 'after-repair': 'silent' });
    await rig.addPod(node, { ownerKind: 'ReplicaSet', gpus: 1 });
    const bystander = await rig.addPod(node, { ownerKind: 'ReplicaSet', gpus: 1 });
    const fault = resetFault(node);
    await rig.send(fault);
    await rig.reaches(node, 'awaiting-healthy');

    const aftershock = gpuFault(node, { checkName: 'GpuDcgmConnectivityFailure', entitiesImpacted: [] });
    await rig.send(healthyFor(fault), aftershock);
    await rig.reaches(node, 'awaiting-healthy', 'GpuDcgmConnectivityFailure');
    await rig.send(healthyFor(aftershock));
    expect(await rig.outcome(node)).toBe('released');
    expect(await requestLines(rig, node)).toEqual(['collect-logs succeeded', 'gpu-reset succeeded']);
    expect(await isUntouched(rig, bystander)).toBe(true);
  });
});

describe("with NVSentinel's ValidationRequest, one reboot and little patience", () => {
  const { apiVersion, kind } = KINDS.ValidationRequest;
  const verify = {
    template: {
      apiVersion,
      kind,
      metadata: { annotations: { cause: '{{ checkName }}' } },
      spec: { nodes: [{ name: '{{ node }}' }], tests: ['dcgm-diag-test'] },
    },
    success: [{ phase: 'Succeeded' }],
    failure: [{ phase: 'Failed' }],
  };
  const config = {
    ...UNLIMITED,
    remediation: { ladders: { RESTART_VM: ['reboot'] } },
    recovery: { verify, timeout: '2s' },
  };
  beforeAll(async () => void (rig = await startRig(config)));
  afterAll(() => rig.close());

  test.concurrent('a node that fails it needs a person, and a retry runs it again', async ({ expect }) => {
    const node = await addNode({ verify: 'fail,succeed' });
    await rig.send(gpuFault(node));
    await rig.reaches(node, 'needs-attention', 'verification failed: its phase is Failed');
    const [first] = await requestsIn(rig, node, 'verify');
    const request = await rig.kube.get<Resource>(pathOf(KINDS.ValidationRequest, first?.name));
    expect(request.spec).toEqual({ nodes: [{ name: node }], tests: ['dcgm-diag-test'] });
    expect(request.metadata.annotations?.cause).toBe('GpuXidError');

    await rig.json('retry', node);
    expect(await rig.outcome(node)).toBe('released');
    expect(repairKinds(rig, node)).toEqual(['RebootNode']);
  });

  test.concurrent('a GPU that does not come back fails the repair', async ({ expect }) => {
    const node = await addNode({ repair: 'hang' });
    await rig.send(gpuFault(node));
    await until('the request', () => rig.repairs(node)[0]);
    await setGpus(node, 7);
    await rig.setKnobs(node, { repair: 'succeed' });
    await rig.reaches(node, 'needs-attention', 'waited in vain for 8 allocatable GPUs');
    expect(await requestLines(rig, node)).toEqual(['reboot failed']);
  });
});
