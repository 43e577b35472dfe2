import { expect, onTestFinished, test } from 'vitest';
import { AbsentNodes } from '../../platform/store/absent-nodes.js';
import { gpuFault, healthyFor } from '../../tools/sandbox/cluster/index.js';
import { copyOf, restore } from '../support/backup.js';
import { startRig, type Rig, type RigOptions } from '../support/rig.js';
import { openNamespace, quietNamespace } from '../support/temporal.js';
import { until } from '../support/until.js';

const MIRROR = '/api/v1/namespaces/default/configmaps/lazaret-database';
const CONFIG = { breaker: { enabled: false }, budgets: [{ name: 'fleet', maxDisrupting: 1 }] };
const STANDING_STILL = 'the restored database to be reconciled';

async function start(config: object, options?: RigOptions) {
  const rig = await startRig({ ...CONFIG, ...config }, options);
  onTestFinished(() => rig.close());
  return rig;
}

const isCordoned = async (rig: Rig, node: string) => !!(await rig.node(node)).spec.unschedulable;
const restoredGauge = async (rig: Rig) => /^lazaret_restored (\d)$/m.exec(await rig.metrics())?.[1];
const results = ({ nodes }: { nodes: { node: string; result: string }[] }) =>
  Object.fromEntries(nodes.map(({ node, result }) => [node, result]));

test('a copy is restored under a running Lazaret, which stands still until a person has reconciled it', async () => {
  const rig = await start({ api: { enabled: true } });
  for (const node of ['released', 'quarantined', 'new']) await rig.addNode(node);
  await rig.addNode('rebooting', { knobs: { repair: 'hang' } });
  await rig.addNode('paused', { labels: { rack: 'r9' } });
  const job = await rig.addPod('released', { ownerKind: 'Job' });
  await rig.send(gpuFault('released'));
  await rig.reaches('released', 'draining', job.metadata.name);
  const copy = await copyOf(rig.db);

  await rig.setPodKnobs(job, { 'run-for': 0 });
  await rig.outcome('released');
  const work = await rig.addPod('released', { ownerKind: 'ReplicaSet' });
  const lasting = gpuFault('quarantined', { recommendedAction: 'CONTACT_SUPPORT' });
  await rig.send(lasting);
  await rig.reaches('quarantined', 'needs-attention');
  await rig.send(gpuFault('rebooting'));
  await until('the reboot to be requested', () => rig.repairs('rebooting').length);
  await rig.json('pause', 'power-work', '--selector', 'rack=r9', '--reason', 'a new feed');
  await until('the pause to be mirrored', async () =>
    JSON.stringify(await rig.kube.get(MIRROR)).includes('power-work'),
  );

  await restore(rig.db, copy);
  await rig.send(gpuFault('new'));
  await until('the new fault to be cordoned', () => isCordoned(rig, 'new'));
  for (const node of ['released', 'new']) await rig.reaches(node, 'held', STANDING_STILL);
  expect((await rig.cli('status')).stderr).toMatch(/Standing still: the database is .* run lazaret reconcile/);
  expect(await rig.cli('doctor')).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/fail +restore +the database/),
  });
  expect(await restoredGauge(rig)).toBe('1');
  await until('the log to say so', () => rig.logs().includes('standing still'));

  const expected = { released: 'released', rebooting: 'followed', quarantined: 'kept' };
  const preview = await rig.json('reconcile', '--preview');
  expect([preview.state, results(preview), preview.disrupting]).toEqual(['restored', expected, ['rebooting']]);
  expect((await rig.cli('reconcile')).code).toBe(2);
  expect((await rig.cliWithInput('n\n', 'reconcile')).code).toBe(1);
  expect(await restoredGauge(rig)).toBe('1');
  const throughApi = ['--server', rig.serve.url, '--by', 'ada', '--reason', 'a lost disk'];
  expect(results(await rig.json('reconcile', '--yes', ...throughApi))).toEqual(expected);

  await rig.reaches('new', 'held', 'allows 1 node disrupting');
  await rig.reaches('rebooting', 'remediating');
  expect((await rig.reaches('quarantined', 'needs-attention', 'was restored')).faults).toMatchObject([
    { checkName: lasting.checkName },
  ]);
  expect((await rig.json('breaker', 'status')).pauses).toMatchObject([{ name: 'power-work' }]);
  expect(await rig.json('history', 'new')).toContainEqual(
    expect.objectContaining({ by: 'ada', text: expect.stringMatching(/^reconcile: .*a lost disk$/) }),
  );
  expect([await isCordoned(rig, 'rebooting'), rig.repairs('new')]).toEqual([true, []]);

  await rig.setKnobs('rebooting', { repair: 'succeed' });
  expect([await rig.outcome('rebooting'), await rig.outcome('new')]).toEqual(['released', 'released']);
  expect(['released', 'rebooting', 'new'].map((node) => rig.repairs(node).length)).toEqual([1, 1, 1]);
  expect([await isCordoned(rig, 'released'), await isCordoned(rig, 'quarantined')]).toEqual([false, true]);
  expect((await rig.pod(work))?.metadata).toMatchObject({ uid: work.metadata.uid });
  expect([await restoredGauge(rig), await rig.json('reconcile')]).toEqual(['0', { state: 'in-step' }]);

  await rig.send(healthyFor(lasting));
  await rig.json('retry', 'quarantined');
  expect(await rig.outcome('quarantined')).toBe('released');

  await restore(rig.db, copy);
  await until('the same copy to be noticed again', async () => (await restoredGauge(rig)) === '1');
});

test('the pauses come back where the copy of the limits is restored well before that of the ledgers', async () => {
  const rig = await start({});
  await rig.json('pause', 'old', '--reason', 'from before the copy');
  const copy = await copyOf(rig.db);
  await rig.json('pause', 'cooling-work', '--reason', 'a new chiller');
  await until('the pause to be mirrored', async () =>
    JSON.stringify((await rig.kube.find(MIRROR)) ?? '').includes('cooling-work'),
  );

  await restore(rig.db, new Map([...copy].filter(([name]) => name === 'fleet')));
  await until('the restore to be noticed', async () => (await restoredGauge(rig)) === '1');
  await restore(rig.db, new Map([...copy].filter(([name]) => name !== 'fleet')));
  await rig.json('reconcile', '--yes');
  expect((await rig.json('breaker', 'status')).pauses).toMatchObject([{ name: 'old' }, { name: 'cooling-work' }]);

  await rig.serve.kill();
  await rig.kube.remove(MIRROR);
  expect(await rig.cli('reconcile')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('kubernetes.namespace'),
  });
});

test('a database that comes back empty is reconciled while nothing runs', async () => {
  const rig = await start({});
  await rig.addNode('rebooting', { knobs: { repair: 'hang' } });
  await rig.send(gpuFault('rebooting'));
  await until('the reboot to be requested', () => rig.repairs('rebooting').length);
  await rig.serve.kill();
  await rig.db.dropDatabase();

  expect(results(await rig.json('reconcile', '--yes'))).toEqual({ rebooting: 'followed' });
  await rig.startServe();
  await rig.setKnobs('rebooting', { repair: 'succeed' });
  expect(await rig.outcome('rebooting')).toBe('released');
  expect([rig.repairs('rebooting').length, (await rig.json('breaker', 'status')).state]).toEqual([1, 'closed']);
});

test('without an answer from the mirror, a node is cordoned, and not drained, repaired or released', async () => {
  const rig = await start({ budgets: [] }, { proxy: true });
  for (const node of ['drain', 'repair', 'release']) await rig.addNode(node);
  const pod = await rig.addPod('drain', { ownerKind: 'ReplicaSet' });
  await rig.json('hold', 'release', '--ticket', 'T-1');
  await rig.reaches('release', 'quarantined', 'T-1');

  const refusal = rig.proxy.addRule({ path: /lazaret-database/, status: 403 });
  await rig.send(gpuFault('repair', { drainOverrides: { skip: true } }));
  await rig.reaches('repair', 'needs-attention', 'order keeps failing');
  await rig.send(gpuFault('drain'));
  await rig.json('unhold', 'release');
  for (const step of ['drain', 'release']) await rig.reaches(step, 'needs-attention', `${step} keeps failing`);
  expect([rig.repairs(), (await rig.pod(pod))?.metadata.deletionTimestamp]).toEqual([[], undefined]);
  for (const node of ['drain', 'repair', 'release']) expect(await isCordoned(rig, node)).toBe(true);

  refusal.remove();
  await rig.json('retry', '--all');
  for (const node of ['drain', 'repair', 'release']) expect(await rig.outcome(node)).toBe('released');
});

test('a dry run with an empty database, the expiry of all ledgers and a second Lazaret are no restore', async () => {
  const rig = await start({});
  await rig.addNode('n1');
  await rig.send(gpuFault('n1'));
  await rig.outcome('n1');
  await rig.serve.kill();
  const mirror = await rig.kube.get(MIRROR);

  const empty = { LAZARET_MONGODB_DATABASE: `${rig.db.databaseName}-empty` };
  await rig.startServe({ env: { ...empty, LAZARET_DRY_RUN: 'true' } });
  await rig.send(gpuFault('n1'));
  await rig.reaches('n1', 'held', 'dry run to end');
  expect([await restoredGauge(rig), await rig.kube.get(MIRROR)]).toEqual(['0', mirror]);
  await rig.serve.kill();

  const absent = new AbsentNodes(rig.db.collection('ledgers'));
  for (const now of [0, Date.now()]) await absent.expire(() => false, now);

  const name = `${rig.db.databaseName}-second`;
  const temporal = await openNamespace(rig.servers.temporalAddress, name);
  onTestFinished(() => quietNamespace(temporal).finally(() => temporal.connection.close()));
  await rig.startServe({ env: { LAZARET_MONGODB_DATABASE: name, LAZARET_TEMPORAL_NAMESPACE: name } });
  await rig.addNode('n2');
  await rig.send(gpuFault('n2'));
  expect(await rig.outcome('n2')).toBe('released');
  expect(await rig.json('reconcile')).toEqual({ state: 'in-step' });
});
