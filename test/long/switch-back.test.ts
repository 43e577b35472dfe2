/** The test plays their modules: it writes on their reports and on Nodes what those would. */
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { gpuFault, healthyFor } from '../../tools/sandbox/cluster/index.js';
import { laneServers } from '../support/lanes.js';
import { startTheirDatabase, theirDocument, theirQuarantine, type TheirDatabase } from '../support/nvsentinel.js';
import { reload } from '../support/reload.js';
import { startRig, type Rig } from '../support/rig.js';
import { deployTheirModules, MODULES, type TheirDeployments } from '../support/their-deployments.js';
import { until } from '../support/until.js';

const OPT_OUT = 'k8saas.nvidia.com/ManagedByNVSentinel';
const POOL = { enforceSelector: 'lazaret.dev/adopted=true' };
const rules = (nodeRule: string) => `
[[rule-sets]]
name = "fatal"
match.all = [{ kind = "HealthEvent", expression = "event.isFatal" }, { kind = "Node", expression = "${nodeRule}" }]
`;
const HONOURS_OPT_OUT = rules(`!('${OPT_OUT}' in node.metadata.labels)`);
const DRAINING = {
  'healtheventstatus.nodequarantined': 'Quarantined',
  'healtheventstatus.userpodsevictionstatus.status': 'InProgress',
};

let rig: Rig;
let theirs: TheirDatabase;
let modules: TheirDeployments;

const configWith = (changes: object, writeStatus = false) => ({
  breaker: { enabled: false },
  budgets: [],
  nvsentinel: { store: { uri: theirs.uri, writeStatus } },
  ...changes,
});
const passedOn = (node: string) =>
  theirs.events.find({ 'healthevent.nodename': node, 'lazaret.passedOn': true }).toArray();
const isCordoned = async (node: string) => (await rig.node(node)).spec.unschedulable === true;

async function command(...args: string[]) {
  const { code, stdout, stderr } = await rig.cli(...args, '--yes', '-o', 'json');
  const reports = JSON.parse(stdout || '[]') as { node: string; result: string; why: string }[];
  return { code, stderr, ...Object.fromEntries(reports.map(({ node, result, why }) => [node, `${result}: ${why}`])) };
}

async function takeUp(node: string) {
  const [report] = await until(`a report for ${node}`, async () => (await passedOn(node)).length > 0 && passedOn(node));
  await rig.patchNode(node, theirQuarantine(gpuFault(node)));
  await theirs.events.updateOne({ _id: report._id }, { $set: DRAINING });
}

beforeAll(async () => {
  [rig, theirs] = await Promise.all([startRig({}, { serve: false }), startTheirDatabase(laneServers())]);
  modules = await deployTheirModules(rig.kube, HONOURS_OPT_OUT);
  await rig.rewriteConfig(configWith(POOL));
  await rig.startServe();
});
afterAll(() => modules.remove().finally(() => Promise.all([rig.close(), theirs.close()])));

describe('one pool, while their modules keep the rest', () => {
  beforeAll(async () => {
    for (const [name, pool] of Object.entries({ ours: 'a', unfinished: 'a', elsewhere: 'b' })) {
      await rig.addNode(name);
      await rig.patchNode(name, { metadata: { labels: { pool } } });
    }
    const fault = gpuFault('unfinished');
    await theirs.events.updateOne({ _id: await theirs.insert(fault) }, { $set: DRAINING });
    await rig.patchNode('unfinished', theirQuarantine(fault));
  });

  test('no node is adopted that their rules would still match', async () => {
    await modules.setConfigMap('fault-quarantine', { 'config.toml': rules('true') });
    expect(await command('adopt', 'ours')).toMatchObject({
      code: 1,
      ours: expect.stringMatching(/^skipped.*: fatal$/),
    });
    await modules.setConfigMap('fault-quarantine', { 'config.toml': HONOURS_OPT_OUT });
  });

  test('nor one on which Lazaret would not act', async () => {
    await rig.rewriteConfig(configWith({ ...POOL, dryRun: true }));
    expect(await command('adopt', 'ours')).toMatchObject({ code: 1, ours: expect.stringMatching(/^skipped.*dryRun$/) });
    await rig.rewriteConfig(configWith(POOL));
  });

  test('they keep a node that they are draining, and the other pools', async () => {
    expect(await command('adopt', '--selector', 'pool=a')).toEqual({
      code: 1,
      stderr: '',
      ours: expect.stringMatching(/^adopted/),
      unfinished: expect.stringMatching(/^skipped: NVSentinel is draining it/),
    });
    await rig.addPod('ours');
    await theirs.insert(gpuFault('elsewhere'));
    await theirs.insert(gpuFault('ours'));
    await rig.reaches('ours', 'draining');
    await rig.reaches('elsewhere', 'held', 'dry run');
    expect((await rig.node('ours')).metadata.annotations).not.toHaveProperty('quarantineHealthEvent');
    expect((await rig.cli('doctor')).stdout).toContain('its modules keep the nodes without');
  });

  test('a handback of the pool passes on the fault that their rules passed over, and no other', async () => {
    const [handback] = await Promise.all([command('handback', '--selector', 'pool=a'), takeUp('ours')]);
    expect(handback).toEqual({ code: 0, stderr: '', ours: 'left: NVSentinel has taken up what it had missed' });
    expect(Object.keys((await rig.node('ours')).metadata.labels ?? {})).not.toContain(OPT_OUT);
    expect(await theirs.events.countDocuments({ 'lazaret.passedOn': true })).toBe(1);
    expect((await rig.json('breaker', 'status')).pauses).toEqual([]);
  });

  test('with their modules stopped, a selector that leaves nodes to nobody is an error', async () => {
    await modules.scale(0);
    expect(await command('adopt', '--selector', 'pool=a')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('does not run'),
    });
    await reload(rig, configWith({ enforceSelector: 'pool=a', dryRun: true }));
    for (const node of ['ours', 'unfinished']) await rig.deleteNode(node);
    expect(await command('adopt')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('neither system protects the 1 node'),
    });
    await rig.deleteNode('elsewhere');
  });
});

describe('the whole fleet goes back', () => {
  test('their modules are set to start afresh, also by a handback that passes nothing on', async () => {
    await reload(rig, configWith({}));
    expect(await command('handback', '--release')).toEqual({ code: 0, stderr: '' });
    expect(await modules.resumeControl()).toEqual(Object.fromEntries(MODULES.map((name) => [name, 'CREATE'])));
    await rig.json('resume', 'handback');
  });

  test('a node on hold is named if their rules would repair it', async () => {
    await rig.addNode('kept');
    await rig.json('hold', 'kept', '--ticket', 'T-1');
    await until('the cordon of kept', () => isCordoned('kept'));
    await modules.setConfigMap('fault-quarantine', { 'config.toml': rules('true') });
    expect(await command('handback')).toMatchObject({ code: 1, kept: expect.stringMatching(/^stranded.*: fatal$/) });
    await modules.setConfigMap('fault-quarantine', { 'config.toml': HONOURS_OPT_OUT });
    expect(await command('handback')).toEqual({ code: 0, stderr: '' });
    await rig.json('resume', 'handback');
  });

  test('a node in mid-drain is named', async () => {
    for (const name of ['draining', 'recovering', 'gap']) await rig.addNode(name);
    for (const name of ['draining', 'recovering']) await rig.addPod(name);
    await rig.send(
      gpuFault('draining', { id: 'ticket-42', metadata: { idempotencyKey: 'k', _bsontype: 'x' } } as never),
    );
    await theirs.insert(gpuFault('recovering'));
    for (const name of ['draining', 'recovering']) await rig.reaches(name, 'draining');

    expect(await command('handback')).toMatchObject({
      code: 0,
      draining: expect.stringMatching(/^left: .*start nvsentinel\/fault-quarantine/),
    });
    expect((await rig.node('draining')).metadata.annotations?.quarantineHealthEvent).not.toContain('ticket-42');
  });

  test('a fault that nobody has cordoned is an error', async () => {
    await reload(rig, configWith({ dryRun: true }));
    await theirs.insert(healthyFor(gpuFault('recovering')));
    await theirs.insert(gpuFault('gap'));
    await rig.reaches('gap', 'held');
    expect(await command('handback')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('neither system would act on a new fault'),
      gap: expect.stringMatching(/^stranded: it is in service/),
      draining: expect.stringMatching(/^stranded: it stays as it is/),
    });
    expect(await passedOn('gap')).toEqual([]);
  });

  test('once their modules run, they are told all that they have missed, even with serve gone', async () => {
    await rig.serve.kill('SIGTERM');
    await rig.addNode('unread');
    await theirs.insert(gpuFault('unread'));
    await modules.scale(1);
    const started = MODULES.flatMap((name) => [
      [name, 'RESUME'],
      [`${name}.coldStartAfter`, new Date().toISOString()],
    ]);
    await modules.setConfigMap('resume-control', Object.fromEntries(started));

    async function release() {
      await until('a clear', async () => (await passedOn('recovering'))[0]?.healthevent?.ishealthy);
      const annotations = { quarantineHealthEvent: null, quarantineHealthEventIsCordoned: null };
      await rig.patchNode('recovering', { metadata: { annotations }, spec: { unschedulable: null } });
    }
    const [handback] = await Promise.all([
      command('handback'),
      release(),
      ...['draining', 'gap', 'unread'].map(takeUp),
    ]);
    const taken = 'left: NVSentinel has taken up what it had missed';
    expect(handback).toEqual({
      code: 0,
      stderr: '',
      draining: taken,
      gap: taken,
      unread: taken,
      recovering: 'released: NVSentinel has released it',
    });
    const { generatedtimestamp: _stamp, metadata: _none, ...fields } = theirDocument(gpuFault('draining')).healthevent;
    const { quarantineoverrides: _unset, drainoverrides: _alike, ...expected } = fields;
    expect(await passedOn('draining')).toMatchObject([{ healthevent: { ...expected, metadata: { _bsontype: 'x' } } }]);

    expect(await command('handback')).toEqual({ code: 0, stderr: '' });
    expect(await passedOn('gap')).toHaveLength(1);
  });
});

describe('in place of fault-quarantine alone', () => {
  const statusesOf = async (node: string) => {
    const reports = await theirs.events.find({ 'healthevent.nodename': node }, { sort: { _id: 1 } }).toArray();
    return reports.map(({ healtheventstatus }) => healtheventstatus?.nodequarantined);
  };

  beforeAll(async () => {
    for (const node of ['draining', 'recovering', 'gap', 'unread']) await rig.deleteNode(node);
    await modules.scale(0, ['fault-quarantine']);
    await rig.json('resume', 'handback');
    await rig.rewriteConfig(configWith({ drain: { enabled: false }, remediation: { enabled: false } }, true));
    await rig.startServe();
  });

  test.concurrent('each event of a batch gets a status', async ({ expect }) => {
    await rig.addNode('batch');
    const batch = [gpuFault('batch'), gpuFault('batch', { recommendedAction: 'CONTACT_SUPPORT' })];
    await theirs.events.insertMany(batch.map(theirDocument));
    await expect.poll(() => statusesOf('batch')).toEqual(['Quarantined', 'AlreadyQuarantined']);
  });

  test.concurrent.for([
    ['held', ['hold', 'held', '--ticket', 'T-1'], ['unhold', 'held']],
    [
      'paused',
      ['pause', 'one', '--selector', 'kubernetes.io/hostname=paused', '--reason', 'a test'],
      ['resume', 'one'],
    ],
  ] as const)(
    'their drain of a node that is %s is cancelled, and then begun again',
    async ([node, stop, goOn], { expect }) => {
      await rig.addNode(node);
      await theirs.insert(gpuFault(node));
      await expect.poll(() => statusesOf(node)).toEqual(['Quarantined']);
      await rig.json(...stop);
      await expect.poll(() => statusesOf(node)).toEqual(['Cancelled']);
      await rig.json(...goOn);
      await expect.poll(() => statusesOf(node)).toEqual(['Cancelled', 'Quarantined']);
      expect(await isCordoned(node)).toBe(true);
    },
  );

  test('their drainer hears of a recovery from before the adoption, and of one after the handback', async () => {
    const faults = {};
    for (const node of ['before', 'after']) {
      await rig.addNode(node);
      const id = await theirs.insert((faults[node] = gpuFault(node)));
      await until(`${node} to be quarantined`, async () => (await statusesOf(node))[0] === 'Quarantined');
      await theirs.events.updateOne({ _id: id }, { $set: DRAINING });
    }
    expect(await command('handback')).toMatchObject({ code: 0, before: expect.stringMatching(/^left/) });
    await rig.db.collection('sessions').deleteOne({ _id: 'before' as never });
    await theirs.insert(healthyFor(faults['before']));
    await theirs.insert(healthyFor(faults['after']));
    await expect.poll(() => statusesOf('after')).toEqual(['Quarantined', 'UnQuarantined']);

    expect(await command('adopt', 'before')).toMatchObject({ code: 0 });
    await expect.poll(() => statusesOf('before')).toEqual(['Quarantined', 'UnQuarantined']);
    await expect.poll(() => isCordoned('before')).toBe(false);
  });
});
