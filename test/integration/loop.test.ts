import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { gpuFault } from '../../tools/sandbox/cluster/index.js';
import { configWith, folded, ruleSet, workflowOf } from '../support/quarantine.js';
import { requestLines, UNLIMITED } from '../support/repairs.js';
import { startRig, type Rig } from '../support/rig.js';

describe('the whole loop', () => {
  let rig: Rig;
  beforeAll(async () => void (rig = await startRig(UNLIMITED)));
  afterAll(() => rig.close());

  test('a fault leads through quarantine, drain and one reboot to release', async () => {
    const before = await rig.addNode('n1');
    const pod = await rig.addPod('n1', { ownerKind: 'ReplicaSet' });
    await rig.send(gpuFault('n1'));

    expect(await rig.outcome('n1')).toBe('released');
    const after = await rig.node('n1');
    expect(after.spec).toEqual(before.spec);
    expect(after.metadata.labels).toEqual(before.metadata.labels);
    expect(after.metadata.annotations).toEqual(before.metadata.annotations);
    expect(await rig.pod(pod)).toBeUndefined();
    expect(rig.repairs('n1').map(({ kind }) => kind)).toEqual(['RebootNode']);
    expect(await (await workflowOf(rig, 'n1')).result()).toBe('released');

    await expect
      .poll(async () => (await rig.json('history', 'n1')).map(({ kind }) => kind))
      .toEqual(expect.arrayContaining(['fault', 'order', 'clear', 'outcome']));
  });

  test('a worker killed in the middle of a drain still gives exactly one reboot', async () => {
    await rig.addNode('n2');
    const evicted = await rig.addPod('n2', { ownerKind: 'ReplicaSet' });
    const job = await rig.addPod('n2', { ownerKind: 'Job' });
    await rig.send(gpuFault('n2'));
    await expect.poll(() => rig.pod(evicted)).toBeUndefined();
    await rig.reaches('n2', 'draining', job.metadata.name);

    await rig.serve.kill();
    await rig.setPodKnobs(job, { 'run-for': 0 });
    await rig.startServe();

    expect(await rig.outcome('n2')).toBe('released');
    expect(rig.repairs('n2')).toHaveLength(1);
    expect((await rig.node('n2')).spec.unschedulable).toBeUndefined();
  });
});

test('a fault that an ingest replica folded under its older rules is acted on by a worker with the new', async ({
  onTestFinished,
}) => {
  const rig = await startRig(configWith(), { serve: false });
  onTestFinished(rig.close);
  await rig.startServe({ role: 'ingest' });
  await rig.addNode('late');
  await rig.send(gpuFault('late', { checkName: 'New', isFatal: false }));
  expect(await folded(rig, 'late')).toMatchObject({ phase: 'healthy', faults: [{ checkName: 'New' }] });

  await rig.rewriteConfig(configWith(ruleSet('new rule', "event.checkName == 'New'")));
  await rig.startServe({ role: 'worker' });
  expect(await rig.outcome('late')).toBe('released');
  expect(await requestLines(rig, 'late')).toEqual(['reboot succeeded']);
});
