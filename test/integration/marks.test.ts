import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import type { Taint } from '../../core/kubernetes.js';
import { KubeError } from '../../platform/kube/errors.js';
import { gpuFault, healthyFor } from '../../tools/sandbox/cluster/index.js';
import {
  actedOn,
  BROKEN,
  configWith,
  DEGRADED,
  ended,
  folded,
  idle,
  lastingFault,
  OPT_OUT,
  pathOfNode,
  writtenParts,
} from '../support/quarantine.js';
import { startRig, type Rig } from '../support/rig.js';
import { until } from '../support/until.js';

const UNCORDON = { spec: { unschedulable: null } };
const CORDON_BY = 'k8saas.nvidia.com/cordon-by';

let rig: Rig;
beforeAll(async () => void (rig = await startRig(configWith(), { proxy: true })));
afterAll(() => rig.close());

const partsOf = async (name: string) => writtenParts(await rig.node(name));
const optOut = (name: string, value: string | null) =>
  rig.patchNode(name, { metadata: { labels: { [OPT_OUT]: value } } });

async function quarantine(name: string) {
  const fault = lastingFault(name);
  await rig.send(fault);
  await rig.reaches(name, 'needs-attention');
  return fault;
}

/** A node whose drain waits for a job and a protected pod. `unblock` would let both go. */
async function blockedDrain(name: string) {
  const before = writtenParts(await rig.addNode(name));
  const labels = { app: name };
  const [job, pod, budget] = await Promise.all([
    rig.addPod(name, { ownerKind: 'Job' }),
    rig.addPod(name, { ownerKind: 'ReplicaSet', labels }),
    rig.addPdb({ labels }),
  ]);
  await rig.send(gpuFault(name));
  await rig.reaches(name, 'draining', job.metadata.name);
  const unblock = () => Promise.all([rig.kube.remove(budget.path), rig.setPodKnobs(job, { 'run-for': 0 })]);
  return { before, pod, unblock };
}

/** Changes the node's taints as a careful controller does, and notes whenever one of its own changes is missing. */
function taintWriter(name: string) {
  const writer = { taints: [] as Taint[], changes: 0, losses: [] as unknown[], change };
  let turn = Promise.resolve();
  function change() {
    return (turn = turn.then(write));
  }
  async function write(): Promise<void> {
    const { metadata, spec } = await rig.node(name);
    const isMine = ({ key }: Taint) => key.startsWith('writer/');
    const found = (spec.taints ?? []).filter(isMine);
    if (found.map(({ key }) => key).join() !== writer.taints.map(({ key }) => key).join()) writer.losses.push(found);
    const mine = [...writer.taints.slice(-2), { key: `writer/${writer.changes}`, effect: 'NoSchedule' }];
    const taints = [...(spec.taints ?? []).filter((taint) => !isMine(taint)), ...mine];
    try {
      await rig.patchNode(name, { metadata: { resourceVersion: metadata.resourceVersion }, spec: { taints } });
    } catch (error) {
      if (error instanceof KubeError && error.code === 409) return write();
      throw error;
    }
    writer.taints = mine;
    writer.changes++;
  }
  return writer;
}

describe.concurrent('marks', () => {
  test("an administrator's cordon and identical taint outlast the release", async () => {
    const before = writtenParts(await rig.addNode('theirs', { unschedulable: true, taints: [BROKEN] }));
    const fault = await quarantine('theirs');
    const { labels, annotations } = await partsOf('theirs');
    expect(labels).not.toHaveProperty([CORDON_BY]);
    expect(annotations.quarantineHealthEventCordonPreExisting).toBe('True');

    await rig.send(healthyFor(fault));
    expect(await rig.outcome('theirs')).toBe('released');
    expect(await partsOf('theirs')).toEqual(before);
  });

  test('each fault brings its own marks and takes them away', async ({ expect }) => {
    const before = writtenParts(await rig.addNode('two'));
    const pod = await rig.addPod('two', { ownerKind: 'ReplicaSet' });
    const spec = async () => (await rig.node('two')).spec;
    const mild = gpuFault('two', { checkName: 'Degraded' });
    await rig.send(mild);
    await rig.reaches('two', 'quarantined', 'no rule asks for a cordon');
    expect(await partsOf('two')).toMatchObject({ labels: { slow: 'yes' }, spec: { taints: [DEGRADED] } });
    expect([await rig.pod(pod), rig.repairs('two')]).toEqual([pod, []]);

    const grave = lastingFault('two');
    await rig.send(grave);
    await expect.poll(spec).toEqual({ unschedulable: true, taints: [DEGRADED, BROKEN] });
    await rig.send(healthyFor(mild));
    await expect.poll(spec).toEqual({ unschedulable: true, taints: [BROKEN] });
    await rig.send(healthyFor(grave));
    expect(await rig.outcome('two')).toBe('released');
    expect(await partsOf('two')).toEqual(before);
  });

  test('what another writer does between our read and our write survives, at quarantine and at release', async () => {
    const taint = (key: string) => ({ key, effect: 'NoSchedule' });
    await rig.addNode('between', { taints: [taint('a'), taint('b')] });
    const interfere = (removed: string, added: Taint, unschedulable: true | null) =>
      rig.proxy.addRule({
        method: 'PATCH',
        path: pathOfNode('between'),
        when: ({ body }) => JSON.stringify(body).includes(`"unschedulable":${unschedulable}`),
        times: 1,
        async before() {
          const kept = (await rig.node('between')).spec.taints?.filter(({ key }) => key !== removed) ?? [];
          const metadata = { annotations: { [removed]: 'removed' } };
          await rig.patchNode('between', { metadata, spec: { taints: [...kept, added] } });
        },
      });

    // This is the very taint that we are about to set, so it must count as theirs.
    interfere('a', BROKEN, true);
    const fault = await quarantine('between');
    interfere('b', taint('c'), null);
    await rig.send(healthyFor(fault));
    expect(await rig.outcome('between')).toBe('released');

    const { annotations, spec } = await partsOf('between');
    expect(spec).toEqual({ taints: [BROKEN, taint('c')] });
    expect(annotations).toEqual({ a: 'removed', b: 'removed' });
  });

  test('a writer that changes taints throughout loses none of its changes', async () => {
    await rig.addNode('race');
    const writer = taintWriter('race');
    let patches = 0;
    const path = pathOfNode('race');
    rig.proxy.addRule({ method: 'PATCH', path, when: () => ++patches % 2 === 1, before: writer.change });
    let racing = true;
    const writing = (async () => {
      // The longest pauses let even a slow worker through.
      for (let turn = 0; racing; turn++) await writer.change().then(() => sleep(2 ** (turn % 11)));
    })();

    try {
      for (let round = 0; round < 4; round++) {
        const fault = lastingFault('race');
        await rig.send(fault);
        await until('the cordon', async () => (await rig.node('race')).spec.unschedulable);
        await rig.send(healthyFor(fault));
        expect(await rig.outcome('race')).toBe('released');
      }
    } finally {
      racing = false;
      await writing;
    }
    expect(writer.losses).toEqual([]);
    expect((await rig.node('race')).spec).toEqual({ taints: writer.taints });
    expect(rig.proxy.callsTo('PATCH', path).filter(({ status }) => status === 409).length).toBeGreaterThanOrEqual(4);
  });

  test('a recovery that meets a failing API server needs no resend', async () => {
    const before = writtenParts(await rig.addNode('outage'));
    const fault = await quarantine('outage');
    const outage = rig.proxy.addRule({ path: pathOfNode('outage'), status: 500 });
    await rig.send(healthyFor(fault));
    await rig.reaches('outage', 'needs-attention', 'Kubernetes answered 500');
    outage.remove();
    expect(await rig.outcome('outage')).toBe('released');
    expect(await partsOf('outage')).toEqual(before);
  });
});

describe.concurrent('taking a node back', () => {
  test('removes our labels but not a value that another tool wrote, and a new report starts afresh', async () => {
    const before = writtenParts(await rig.addNode('manual'));
    const fault = await quarantine('manual');
    expect((await partsOf('manual')).labels).toMatchObject({
      [CORDON_BY]: 'Lazaret',
      'k8saas.nvidia.com/cordon-reason': 'broken-GPU',
    });
    await rig.patchNode('manual', { metadata: { labels: { [CORDON_BY]: 'other-tool' } }, ...UNCORDON });
    expect(await rig.outcome('manual')).toBe('overridden');
    expect(await partsOf('manual')).toEqual({
      labels: { ...before.labels, [CORDON_BY]: 'other-tool' },
      annotations: { quarantinedNodeUncordonedManually: 'True' },
      spec: {},
    });

    await rig.send({ ...fault, id: 'redelivered' });
    expect((await folded(rig, 'manual')).faults).toEqual([]);
    await quarantine('manual');
    expect((await partsOf('manual')).annotations).not.toHaveProperty('quarantinedNodeUncordonedManually');
  });

  test.each([
    ['uncordoned', UNCORDON, 'quarantinedNodeUncordonedManually'],
    ['untainted', { spec: { taints: null } }, 'quarantinedNodeUntaintedManually'],
  ])('stops the drain of a node that is %s', async (name, patch, note) => {
    const { before, pod, unblock } = await blockedDrain(name);
    await rig.patchNode(name, patch);
    expect(await ended(rig, name)).toBe('overridden');
    await unblock();
    expect(await partsOf(name)).toEqual({ ...before, annotations: { [note]: 'True' } });
    expect([await rig.pod(pod), rig.repairs(name)]).toEqual([pod, []]);
  });
});

describe.concurrent('the opt-out label', () => {
  test.each([
    ['still-faulty', 'released', 1],
    ['well-again', 'no-action', 0],
  ])('keeps a fault on record, and when it goes a node that is %s ends as %s', async (name, outcome, reboots) => {
    await rig.addNode(name, { labels: { [OPT_OUT]: 'false' } });
    const fault = gpuFault(name);
    await rig.send(fault);
    expect((await rig.reaches(name, 'opted-out')).faults).toHaveLength(1);
    if (reboots === 0) await rig.send(healthyFor(fault));
    await actedOn(rig, name);
    expect(rig.proxy.callsTo('PATCH', new RegExp(`/nodes/${name}`))).toEqual([]);

    await optOut(name, null);
    expect(await rig.outcome(name)).toBe(outcome);
    expect(rig.repairs(name)).toHaveLength(reboots);
  });

  test('counts when it is set between our read and our write', async ({ expect }) => {
    await rig.addNode('just-in-time');
    const path = pathOfNode('just-in-time');
    // If this is slow, the pass gives up and the workflow sends a patch of its own.
    rig.proxy.addRule({ method: 'PATCH', path, before: () => optOut('just-in-time', 'false') });
    await rig.send(gpuFault('just-in-time'));
    await rig.reaches('just-in-time', 'opted-out');
    await expect
      .poll(() => new Set(rig.proxy.callsTo('PATCH', path).map(({ status }) => status)))
      .toEqual(new Set([409]));
    expect((await rig.node('just-in-time')).spec.unschedulable).toBeUndefined();
  });

  test('stops a drain, and an uncordon meanwhile dismisses nothing', async () => {
    const { pod, unblock } = await blockedDrain('upgrade');
    await optOut('upgrade', 'false');
    await rig.reaches('upgrade', 'opted-out');
    await idle(rig, 'upgrade');
    await unblock();
    await rig.patchNode('upgrade', UNCORDON);
    await rig.send(gpuFault('upgrade', { errorCode: ['48'] }));
    expect((await actedOn(rig, 'upgrade')).faults).toHaveLength(2);
    expect([await rig.pod(pod), rig.repairs('upgrade')]).toEqual([pod, []]);

    await optOut('upgrade', null);
    expect(await rig.outcome('upgrade')).toBe('released');
    expect([await rig.pod(pod), rig.repairs('upgrade').length]).toEqual([undefined, 1]);
  });

  test('puts off a release until it goes', async () => {
    const before = writtenParts(await rig.addNode('recovered'));
    const fault = await quarantine('recovered');
    await optOut('recovered', 'false');
    await rig.send(healthyFor(fault));
    expect(await actedOn(rig, 'recovered')).toMatchObject({ phase: 'opted-out', faults: [] });
    expect((await rig.node('recovered')).spec.unschedulable).toBe(true);

    await optOut('recovered', null);
    expect(await rig.outcome('recovered')).toBe('released');
    expect(await partsOf('recovered')).toEqual(before);
  });
});
