import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { nodePath } from '../../platform/kube/paths.js';
import { startRig, type Rig } from '../support/rig.js';

const cordon = { shouldCordon: true };
const CONFIG = {
  quarantine: {
    ruleSets: [{ name: 'fatal', match: { all: [{ kind: 'HealthEvent', expression: 'event.isFatl' }] }, cordon }],
  },
  enforceSelector: 'pool=canry',
  budgets: [{ name: 'racks', topologyKey: 'rakc', maxDisrupting: 1 }],
};

let rig: Rig;
beforeAll(async () => {
  rig = await startRig(CONFIG);
  await rig.addNode('gpu-1', { labels: { rack: 'r7', pool: 'canary' } });
});
afterAll(() => rig.close());

const failure = (text: string) => ({ code: 1, stderr: expect.stringContaining(text) });

test('serve warns of a rule that can never match, and starts', async () => {
  await expect.poll(rig.logs).toMatch(/can never match: event has no field isFatl; did you mean event\.isFatal/);
});

test('a pause or a silence that covers no node is stored, says so and exits 1', async () => {
  const meant = failure('rakc=r7 covers no node; did you mean rack=r7?');
  expect(await rig.cli('pause', 'slip', '--selector', 'rakc=r7', '--reason', 'a test')).toMatchObject(meant);
  expect(await rig.cli('silence', 'add', '--selector', 'rakc=r7', '--for', '1h')).toMatchObject(meant);
  expect(await rig.cli('pause', 'right', '--selector', 'rack=r7', '--reason', 'a test')).toMatchObject({
    code: 0,
    stderr: '',
  });
  expect(await rig.json('breaker', 'status')).toMatchObject({
    pauses: [{ name: 'slip' }, { name: 'right' }],
    silences: [{ selector: 'rakc=r7' }],
  });
});

test('a release by selector tells no node from no open node', async () => {
  const release = (selector: string) => rig.cli('release', '--selector', selector, '--reason', 'a test');
  expect(await release('rack=r8')).toMatchObject(failure('rack=r8 covers no node; kubectl get nodes --show-labels'));
  expect(await release('rack=r7')).toMatchObject({ code: 0, stdout: 'No node to release.\n' });
});

test.for([
  ['status'],
  ['history'],
  ['retry'],
  ['unhold'],
  ['release', '--reason', 'a test'],
  ['abandon', '--reason', 'a test'],
  ['drain', '--force', '--reason', 'a test'],
])('%s knows no node that does not exist', async ([command, ...options]) => {
  expect(await rig.cli(command, 'gpu-999', ...options)).toMatchObject({
    ...failure('has no node gpu-999'),
    stdout: '',
  });
});

test('a node that exists is healthy', async () => {
  expect(await rig.json('status', 'gpu-1')).toMatchObject({ phase: 'healthy' });
});

test('a node that has had an episode is still known once it has gone', async () => {
  await rig.addNode('gpu-2', { labels: { pool: 'canry' } });
  await rig.json('hold', 'gpu-2', '--ticket', 'RMA-1');
  await rig.reaches('gpu-2', 'quarantined');
  await rig.kube.remove(nodePath('gpu-2'));
  await expect.poll(() => rig.json('status', 'gpu-2')).toMatchObject({ outcome: 'node-gone' });
  expect(await rig.cli('status', 'gpu-2')).toMatchObject({ code: 0, stderr: expect.stringContaining('no longer has') });
  expect(await rig.cli('history', 'gpu-2')).toMatchObject({ code: 0, stdout: expect.stringContaining('RMA-1') });
});

test('with the cluster out of reach, commands go on and say what they could not check', async () => {
  await rig.rewriteConfig({ ...CONFIG, kubernetes: { kubeconfig: 'missing' } });
  onTestFinished(() => rig.rewriteConfig(CONFIG));
  const unchecked = { code: 0, stderr: expect.stringContaining('warning: cannot tell whether') };
  expect(await rig.cli('pause', 'blind', '-l', 'rack=r7', '--reason', 'a test')).toMatchObject(unchecked);
  expect(await rig.cli('status', 'gpu-999')).toMatchObject(unchecked);
});

test('doctor names the slips, and the selectors that fit no node', async () => {
  const { stdout } = await rig.cli('doctor');
  expect(stdout).toMatch(/^fail +config .*can never match/m);
  expect(stdout).toMatch(/^warn +enforceSelector +pool=canry selects no node/m);
  expect(stdout).toMatch(/^warn +budget racks +no node has the label rakc/m);
});
