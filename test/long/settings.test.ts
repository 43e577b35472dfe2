import { writeFile } from 'node:fs/promises';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { gpuFault, healthyFor } from '../../tools/sandbox/cluster/index.js';
import { configWith, ended, folded, lastingFault, ruleSet, writtenParts } from '../support/quarantine.js';
import { startRig, type Rig } from '../support/rig.js';
import { until } from '../support/until.js';

const WOULD = 'would cordon, taint example.com/broken=true:NoSchedule, drain, reboot for GpuXidError 79 on GPU 0';
const ENFORCING = {
  ...configWith(ruleSet('new rule', "event.checkName == 'New' && event.metadata.rack == 'a'")),
  enforceSelector: '!trial',
};

// One installation goes from its dry run into service, so these tests build on each other.
let rig: Rig;
beforeAll(async () => void (rig = await startRig({ ...configWith(), dryRun: true }, { proxy: true })));
afterAll(() => rig.close());

const metric = async (series: string) =>
  Number(
    (await rig.metrics())
      .split('\n')
      .find((line) => line.startsWith(`lazaret_${series} `))
      ?.split(' ')
      .at(-1) ?? 0,
  );

describe('a dry run', () => {
  test('writes nothing to the cluster, and says what it would do', async () => {
    await rig.addNode('dry');
    await rig.addPod('dry', { ownerKind: 'ReplicaSet' });
    const fault = gpuFault('dry');
    await rig.send(fault);
    await rig.reaches('dry', 'held', WOULD);
    await rig.send(healthyFor(fault));

    expect(await ended(rig, 'dry')).toBe('no-action');
    await expect
      .poll(() => rig.json('history', 'dry'))
      .toContainEqual(expect.objectContaining({ text: expect.stringContaining(WOULD) }));
    expect(rig.proxy.calls.filter(({ method }) => method !== 'GET')).toEqual([]);
  });
});

describe('a changed config', () => {
  test('applies to the faults on record: a new rule, and enforcement for some nodes', async () => {
    const [outside] = await Promise.all([
      rig.addNode('outside', { labels: { trial: 'yes' } }),
      rig.addNode('inside'),
      rig.addNode('new'),
    ]);
    const unmatched = lastingFault('new', { checkName: 'New', metadata: { rack: 'a' } });
    await rig.send(gpuFault('outside'), gpuFault('inside'), unmatched);
    await Promise.all([rig.reaches('outside', 'held', WOULD), rig.reaches('inside', 'held', WOULD)]);
    expect(await folded(rig, 'new')).toMatchObject({ phase: 'healthy' });

    await rig.rewriteConfig(ENFORCING);
    await rig.reaches('new', 'needs-attention');
    expect(await rig.outcome('inside')).toBe('released');
    await expect.poll(async () => (await rig.status('outside')).remedy).toContain('enforceSelector');
    expect(await rig.node('outside')).toEqual(outside);

    await rig.patchNode('outside', { metadata: { labels: { trial: null } } });
    expect(await rig.outcome('outside')).toBe('released');
    expect(rig.repairs().map(({ metadata }) => metadata.name)).toEqual([
      expect.stringMatching(/-inside-\w+-1$/),
      expect.stringMatching(/-outside-\w+-1$/),
    ]);
  });

  test('is refused if it is bad, and the old one stays', async () => {
    await writeFile(rig.configFile, 'dryRun: true\nbraker: {}\n');
    await expect.poll(() => metric('config_reloads_total{result="refused"}')).toBeGreaterThan(0);
    await expect
      .poll(() => rig.logs())
      .toMatch(/the old one stays: .*lazaret\.yaml: unknown key .*braker.*did you mean breaker/);

    await rig.addNode('still');
    await rig.send(lastingFault('still'));
    await rig.reaches('still', 'needs-attention');
  });

  test('is read again on SIGHUP', async () => {
    const refusals = await metric('config_reloads_total{result="refused"}');
    rig.serve.signal('SIGHUP');
    await expect.poll(() => metric('config_reloads_total{result="refused"}')).toBe(refusals + 1);
    await rig.rewriteConfig(ENFORCING);
  });
});

test('a rule that fails does not match, and is counted and explained', async () => {
  await rig.addNode('no-rack');
  expect(await rig.metrics()).toContain('orders_total{purpose="repair",action="reboot",result="failed"} 0');
  await rig.send(gpuFault('no-rack', { checkName: 'New' }));
  expect(await folded(rig, 'no-rack')).toMatchObject({ phase: 'healthy', faults: [{ checkName: 'New' }] });
  expect(await metric('rule_errors_total{rule_set="new rule"}')).toBeGreaterThan(0);
  await expect.poll(() => rig.logs()).toContain("event.metadata.rack == 'a' failed: ");
});

describe('after a restart', () => {
  const clean: Record<string, ReturnType<typeof writtenParts>> = {};
  let returned: Awaited<ReturnType<Rig['addPod']>>;

  beforeAll(async () => {
    const marked = ['uncordoned', 'untainted', 'replaced', 'deleted'];
    for (const name of [...marked, 'mended']) clean[name] = writtenParts(await rig.addNode(name));
    const mended = [gpuFault('mended'), gpuFault('mended', { errorCode: ['48'] })];
    await rig.send(...marked.map((name) => lastingFault(name)), ...mended);
    await Promise.all([ended(rig, 'mended'), ...marked.map((name) => rig.reaches(name, 'needs-attention'))]);
    returned = await rig.addPod('mended', { ownerKind: 'ReplicaSet' });

    await rig.serve.kill();
    await rig.patchNode('uncordoned', { spec: { unschedulable: null } });
    await rig.patchNode('untainted', { spec: { taints: null } });
    await Promise.all([rig.deleteNode('replaced'), rig.deleteNode('deleted')]);
    await rig.addNode('replaced');
    await rig.startServe();
    await rig.send(...mended.map((fault, index) => ({ ...fault, id: `replayed-${index}` })));
  });

  test.each([
    ['uncordoned', 'overridden', { quarantinedNodeUncordonedManually: 'True' }],
    ['untainted', 'overridden', { quarantinedNodeUntaintedManually: 'True' }],
    ['replaced', 'node-gone', {}],
  ])('a node that was %s meanwhile ends as %s', async (name, outcome, annotations) => {
    expect(await ended(rig, name)).toBe(outcome);
    expect(await folded(rig, name)).toMatchObject({ phase: 'healthy', faults: [] });
    expect(writtenParts(await rig.node(name))).toEqual({ ...clean[name], annotations });
  });

  test('a node that was deleted meanwhile is given up', async () => {
    expect(await ended(rig, 'deleted')).toBe('node-gone');
  });

  test('the new machine has faults of its own', async () => {
    await rig.send(lastingFault('replaced'));
    await until('the cordon', async () => (await rig.node('replaced')).spec.unschedulable);
    expect((await rig.status('replaced')).faults).toHaveLength(1);
  });

  test('faults that are replayed do not reboot a mended node', async () => {
    expect(await folded(rig, 'mended')).toMatchObject({ phase: 'healthy', faults: [], outcome: 'released' });
    expect([await rig.pod(returned), rig.repairs('mended').length]).toEqual([returned, 1]);
  });
});
