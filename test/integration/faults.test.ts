import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { conditionOf, type Resource } from '../../core/kubernetes.js';
import type { Phase } from '../../core/phases.js';
import { pathOf } from '../../platform/kube/paths.js';
import { gpuFault, healthyFor, KINDS, type NodeOptions, type SandboxEvent } from '../../tools/sandbox/cluster/index.js';
import { entities } from '../core/support.js';
import { storedEvents } from '../support/journal.js';
import {
  actedOn,
  configWith,
  ended,
  folded,
  lastingFault,
  OPT_OUT,
  ruleSet,
  STATE_LABEL,
  writtenParts,
} from '../support/quarantine.js';
import { startRig, type Rig } from '../support/rig.js';
import { eventsOfAllRuns } from '../support/temporal.js';
import { until } from '../support/until.js';

const cordon = { shouldCordon: true };

let rig: Rig;
beforeAll(async () => {
  rig = await startRig({
    ...configWith(
      ruleSet('after a while', "event.checkName == 'Brief'", { cordon, for: '2s' }),
      ruleSet('after an hour', "event.checkName == 'Patient'", { cordon, for: '1h' }),
    ),
    enforceSelector: '!trial',
    conditions: [{ type: 'KernelDeadlock', status: 'True', for: '0s' }],
  });
});
afterAll(() => rig.close());

const on = (text: string) => ({ entitiesImpacted: entities(text) });
const isCordoned = async (name: string) => (await rig.node(name)).spec.unschedulable === true;

describe.concurrent('faults', () => {
  test.each([
    { name: 'two-gpus', faulty: ['GPU:0', 'GPU:1'], others: ['GPU:0'], last: 'GPU:1' },
    { name: 'other-nic', faulty: ['NIC:a Port:1'], others: ['NIC:b Port:1', 'NIC:a Port:2'], last: 'NIC:a Port:1' },
    { name: 'swapped', faulty: ['GPU:0 PCI:x GPU_UUID:old'], others: [], last: 'GPU:0 PCI:x GPU_UUID:new' },
  ])('on $faulty outlast healthy events for $others, and end with $last', async ({ name, faulty, others, last }) => {
    await rig.addNode(name);
    await Promise.all(faulty.map((devices) => rig.send(lastingFault(name, on(devices)))));
    expect((await folded(rig, name)).faults).toHaveLength(faulty.length);
    await rig.reaches(name, 'needs-attention');

    await rig.send(...others.map((devices) => healthyFor(gpuFault(name), on(devices))));
    expect((await actedOn(rig, name)).faults).toMatchObject([on(faulty.at(-1)!)]);
    expect(await isCordoned(name)).toBe(true);

    await rig.send(healthyFor(gpuFault(name), on(last)));
    expect(await rig.outcome(name)).toBe('released');
  });

  test('go by their stamps, not by their arrival', async () => {
    await rig.addNode('late');
    const oldFault = lastingFault('late');
    const [firstClear, secondClear] = [healthyFor(oldFault), healthyFor(oldFault)];
    await rig.send(firstClear);
    await folded(rig, 'late');
    await rig.send(oldFault);
    expect(await folded(rig, 'late')).toMatchObject({ phase: 'healthy', faults: [] });
    await expect(rig.temporal.workflow.getHandle('node/late').describe()).rejects.toThrow(/not found/);

    await rig.send(lastingFault('late'));
    await rig.reaches('late', 'needs-attention');
    await rig.send(secondClear);
    expect((await actedOn(rig, 'late')).faults).toHaveLength(1);
    expect(await isCordoned('late')).toBe(true);
  });

  test('that alternate do not restart the wait of their rule set', async () => {
    await rig.addNode('alternating');
    const start = Date.now();
    let turn = 0;
    await until('the cordon', async () => {
      await rig.send(lastingFault('alternating', { checkName: 'Brief', errorCode: [String(turn++ % 2)] }));
      return isCordoned('alternating');
    });
    expect(Date.now() - start).toBeGreaterThanOrEqual(2000);
  });

  test('that are equal but for their ids share one eviction and one repair', async () => {
    await rig.addNode('five');
    const pod = await rig.addPod('five', { ownerKind: 'ReplicaSet' });
    await Promise.all(['a', 'b', 'c', 'd', 'e'].map((id) => rig.send(gpuFault('five', { id }))));
    expect(await ended(rig, 'five')).toBe('released');
    expect([await rig.pod(pod), rig.repairs('five').length]).toEqual([undefined, 1]);
  });

  test('count with no rule if forced, and never if skipped or only to be stored', async () => {
    await rig.addNode('overrides');
    await rig.send(
      gpuFault('overrides', { quarantineOverrides: { skip: true } }),
      gpuFault('overrides', { processingStrategy: 'STORE_ONLY' }),
      gpuFault('overrides', { processingStrategy: 'STORE_AND_ANALYSE' }),
    );
    expect(await folded(rig, 'overrides')).toMatchObject({ phase: 'healthy', faults: [] });
    expect(await storedEvents(rig.db, 'overrides')).toHaveLength(3);

    await rig.send(lastingFault('overrides', { checkName: 'NoRule', quarantineOverrides: { force: true } }));
    await rig.reaches('overrides', 'needs-attention');
    expect(await isCordoned('overrides')).toBe(true);
  });
});

describe.concurrent('a deleted node', () => {
  const phases: [Phase, NodeOptions, Partial<SandboxEvent>?][] = [
    ['pending', {}, { checkName: 'Patient' }],
    ['held', { labels: { trial: 'yes' } }],
    ['opted-out', { labels: { [OPT_OUT]: 'false' } }],
    ['quarantined', {}, { checkName: 'Degraded' }],
    ['draining', {}],
    ['remediating', { knobs: { repair: 'hang' } }],
    ['awaiting-healthy', { knobs: { 'after-repair': 'silent' } }],
    ['verifying', { knobs: { 'after-repair': 'silent' } }],
    ['needs-attention', {}, { recommendedAction: 'NONE' }],
  ];

  test.each(phases)('ends its episode when %s, and its successor inherits nothing', async (phase, options, fields) => {
    const name = `gone-${phase}`;
    await rig.addNode(name, options);
    if (phase === 'draining') await rig.addPod(name, { ownerKind: 'Job' });
    const fault = gpuFault(name, fields);
    await rig.send(fault);
    if (phase === 'verifying') {
      await rig.reaches(name, 'awaiting-healthy');
      await rig.setCondition(name, 'Ready', false);
      await rig.send(healthyFor(fault));
    }
    await rig.reaches(name, phase, { pending: 'after an hour', quarantined: 'no rule' }[phase as string]);
    if (phase === 'remediating') await until('the request', () => rig.repairs(name).length > 0);

    await rig.deleteNode(name);
    expect(await ended(rig, name)).toBe('node-gone');
    if (phase === 'remediating') await until('its deletion', () => rig.repairs(name).every(({ deleted }) => deleted));

    const successor = writtenParts(await rig.addNode(name));
    await rig.send({ ...fault, id: 'redelivered' });
    expect(await folded(rig, name)).toMatchObject({ phase: 'healthy', faults: [] });
    expect(writtenParts(await rig.node(name))).toEqual(successor);
  });

  test('or one that never existed is not waited for', async ({ expect }) => {
    await rig.send(gpuFault('nowhere'));
    await expect.poll(() => folded(rig, 'nowhere')).toMatchObject({ phase: 'healthy', faults: [] });
    const document = () => rig.db.collection('ledgers').findOne({ _id: 'nowhere' as never });
    await expect.poll(document).toHaveProperty('absentSince');
    expect(await document()).not.toHaveProperty('wake');
    await expect(rig.temporal.workflow.getHandle('node/nowhere').describe()).rejects.toThrow(/not found/);
  });
});

describe.concurrent('the Node shows', () => {
  const condition = async (name: string, type: string) => conditionOf(await rig.node(name), type);

  async function events(name: string, reason: string) {
    const query = { fieldSelector: `involvedObject.name=${name},reason=${reason}` };
    return rig.kube.list<{ type: string; message: string }>('/api/v1/namespaces/default/events', { query });
  }

  test('a condition for a fatal fault, its state, and Events for its episode', async ({ expect }) => {
    await rig.addNode('shown');
    const fault = lastingFault('shown');
    await rig.send(fault);
    await expect
      .poll(() => condition('shown', 'GpuXidError'))
      .toMatchObject({
        status: 'True',
        reason: 'GpuXidErrorIsNotHealthy',
        message: 'ErrorCode:79 GPU:0 GPU has fallen off the bus Recommended Action=CONTACT_SUPPORT;',
      });
    // Each wait that the mirror sees is an Event, and it may see those of the drain too.
    await expect
      .poll(() => events('shown', 'LazaretNeedsAttention'))
      .toContainEqual(
        expect.objectContaining({ type: 'Warning', message: expect.stringContaining('CONTACT_SUPPORT') }),
      );
    expect((await rig.node('shown')).metadata.labels?.[STATE_LABEL]).toBe('remediation-failed');

    await rig.send(healthyFor(fault));
    await expect.poll(() => events('shown', 'LazaretReleased')).toHaveLength(1);
    expect(await condition('shown', 'GpuXidError')).toMatchObject({ status: 'False', reason: 'GpuXidErrorIsHealthy' });
    expect(await condition('shown', 'Ready')).toMatchObject({ status: 'True' });
  });

  test('one Event of bounded size for a warning that repeats', async ({ expect }) => {
    await rig.addNode('warned');
    const warning = () => gpuFault('warned', { checkName: 'Warm', isFatal: false, message: 'hot '.repeat(5000) });
    await rig.send(warning());
    await expect.poll(() => events('warned', 'WarmIsNotHealthy')).toHaveLength(1);
    await rig.send(warning(), warning(), { ...warning(), checkName: 'Last' });
    await expect.poll(() => events('warned', 'LastIsNotHealthy')).toHaveLength(1);

    const shown = await events('warned', 'WarmIsNotHealthy');
    expect(shown.map(({ message }) => message.length <= 1024)).toEqual([true]);
    expect(await condition('warned', 'Warm')).toBeUndefined();
  });

  test('a recovery that arrived during an opt-out, also of a fault that never counted', async ({ expect }) => {
    await rig.addNode('stale');
    const fault = gpuFault('stale', { checkName: 'NoRule' });
    await rig.send(fault);
    await expect.poll(() => condition('stale', 'NoRule')).toMatchObject({ status: 'True' });

    await rig.patchNode('stale', { metadata: { labels: { [OPT_OUT]: 'false' } } });
    await rig.send(healthyFor(fault));
    const ledgers = rig.db.collection<{ _id: string }>('ledgers');
    await until('the change to be put off', () => ledgers.findOne({ _id: 'stale', unmirrored: '' }));
    expect(await condition('stale', 'NoRule')).toMatchObject({ status: 'True' });

    await rig.patchNode('stale', { metadata: { labels: { [OPT_OUT]: null } } });
    await expect.poll(() => condition('stale', 'NoRule')).toMatchObject({ status: 'False' });
  });

  test("a condition of NVSentinel's connector untouched, beside ours", async ({ expect }) => {
    await rig.addNode('shared');
    const lastHeartbeatTime = '2026-01-02T10:00:00Z';
    const theirs = { type: 'GpuMemWatch', status: 'True', reason: 'GpuMemWatchIsNotHealthy', lastHeartbeatTime };
    await rig.kube.patchByKey('/api/v1/nodes/shared/status', { status: { conditions: [theirs] } });
    await rig.send(gpuFault('shared', { checkName: 'NoRule' }));
    await expect.poll(() => condition('shared', 'NoRule')).toMatchObject({ status: 'True', lastHeartbeatTime: null });
    expect(await condition('shared', 'GpuMemWatch')).toMatchObject(theirs);
  });

  test('a watched condition as its owner wrote it, which is a fault while it lasts', async ({ expect }) => {
    await rig.addNode('watched');
    await rig.setCondition('watched', 'KernelDeadlock', true);
    await rig.reaches('watched', 'needs-attention');
    await rig.send(gpuFault('watched', { checkName: 'KernelDeadlock' }));
    await expect.poll(() => events('watched', 'KernelDeadlockIsNotHealthy')).toHaveLength(1);
    expect(await condition('watched', 'KernelDeadlock')).toMatchObject({ reason: 'Simulated' });

    await rig.setCondition('watched', 'KernelDeadlock', false);
    expect(await rig.outcome('watched')).toBe('released');
  });
});

test('status shows when Karpenter may delete an open node', async () => {
  const { apiVersion, kind } = KINDS.NodeClaim;
  const spec = {
    expireAfter: '48h',
    nodeClassRef: { group: 'example.com', kind: 'Class', name: 'a' },
    requirements: [],
  };
  const claim = await rig.kube.create<Resource>(pathOf(KINDS.NodeClaim), {
    apiVersion,
    kind,
    metadata: { name: 'aging' },
    spec,
  });
  await rig.kube.patch(`${pathOf(KINDS.NodeClaim, 'aging')}/status`, { status: { nodeName: 'aging' } });
  await rig.addNode('aging', { labels: { 'karpenter.sh/nodepool': 'gpus' } });
  await rig.send(lastingFault('aging'));
  const deadline = async () => (await rig.status('aging')).karpenterDeadline;
  const at = new Date(Date.parse(claim.metadata.creationTimestamp) + 48 * 3_600_000).toISOString();
  await expect.poll(deadline).toMatchObject({ cause: 'expiry', at });

  await rig.setCondition('aging', 'AcceleratedHardwareReady', false);
  await expect.poll(deadline).toMatchObject({ cause: 'repair', condition: 'AcceleratedHardwareReady=False' });
});

test('100,000 repeats from one node make one repair and a short history, and hide no other fault', async () => {
  await Promise.all([rig.addNode('noisy'), rig.addNode('quiet')]);
  const batches = Array.from({ length: 10 }, () => Array.from({ length: 10_000 }, () => gpuFault('noisy')));
  const flood = batches.reduce((sent, batch) => sent.then(() => rig.send(...batch)), Promise.resolve());
  await until('the flood to begin', async () => (await rig.status('noisy')).since);
  await rig.send(lastingFault('quiet'));
  await until('the other cordon', () => isCordoned('quiet'));
  await flood;

  expect(await ended(rig, 'noisy')).toBe('released');
  expect(await folded(rig, 'noisy')).toMatchObject({ faults: [] });
  expect(rig.repairs('noisy')).toHaveLength(1);
  // The fault and its clear, each of which may be sent twice. Even one signal for each batch would be more.
  const history = await eventsOfAllRuns(rig.temporal, 'node/noisy');
  const signals = history.map((event) => event.workflowExecutionSignaledEventAttributes?.signalName);
  expect(signals.filter((name) => name === 'healthEvent').length).toBeOneOf([1, 2, 3, 4]);
  expect(history.length).toBeLessThan(200);

  await rig.send(lastingFault('noisy'));
  await rig.reaches('noisy', 'needs-attention');
}, 300_000);
