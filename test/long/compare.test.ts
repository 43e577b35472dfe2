/** `lazaret compare` on real servers, with documents in place of NVSentinel's programs. */
import { afterAll, beforeAll, expect, test } from 'vitest';
import { OptOutLog } from '../../nvsentinel/compare/opt-out-log.js';
import { pathOf } from '../../platform/kube/paths.js';
import { gpuFault, KINDS } from '../../tools/sandbox/cluster/index.js';
import {
  ALREADY,
  documentOf,
  fault,
  healthy,
  on,
  QUARANTINED,
  RELEASED,
  type Line,
} from '../nvsentinel/compare/support.js';
import { laneServers } from '../support/lanes.js';
import { startTheirDatabase, theirQuarantine, type TheirDatabase } from '../support/nvsentinel.js';
import { startRig, type Rig } from '../support/rig.js';
import { until } from '../support/until.js';

let rig: Rig;
let theirs: TheirDatabase;
let config: { dryRun: boolean; nvsentinel: object; breaker: object };

beforeAll(async () => {
  theirs = await startTheirDatabase(laneServers());
  config = { dryRun: true, nvsentinel: { store: { uri: theirs.uri } }, breaker: { enabled: false } };
  rig = await startRig(config, { simulate: false });
});
afterAll(async () => {
  await rig?.close();
  await theirs?.close();
});

/** Stores the lines a millisecond apart, as of now. */
async function store(nodeName: string, ...lines: [Line[1], Line[2]?][]) {
  const now = Date.now();
  const documents = lines.map(([event, outcome], index) =>
    documentOf([0, { ...event, nodeName }, outcome], now + index),
  );
  await theirs.events.insertMany(documents);
  return documents.map(({ _id }) => String(_id));
}

const compare = (...args: string[]) => rig.cli('compare', '--settle', '1ms', ...args);

test('says so if their store has no events', async () => {
  expect(await compare()).toMatchObject({ code: 0, stdout: expect.stringContaining('Their store has no event') });
});

test('exits with 0 while the two agree', async () => {
  await rig.addNode('agreed');
  await store(
    'agreed',
    [fault(), QUARANTINED],
    [fault({ processingstrategy: 2, checkName: 'Other' })],
    [healthy(), RELEASED],
  );
  expect(await compare()).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^No differences in 2 events of 1 node /),
  });
});

test('knows that a node was opted out when its fault came', async () => {
  const labels = { 'nvsentinel.dgxc.nvidia.com/managed': 'false' };
  const changes = async () => (await new OptOutLog(rig.db).changesOf(['serviced'])).get('serviced')?.length;
  await rig.addNode('serviced', { labels });
  await until('the label to be noted', async () => (await changes()) === 1);
  await store('serviced', [fault()], [healthy()]);
  await rig.patchNode('serviced', { metadata: { labels: { 'nvsentinel.dgxc.nvidia.com/managed': null } } });
  await until('its removal to be noted', async () => (await changes()) === 2);
  expect(await compare()).toMatchObject({ code: 0, stdout: expect.stringContaining('4 events of 2 nodes') });
});

test('shows each difference with its cause, and exits with 1', async () => {
  const since = new Date().toISOString();
  for (const name of ['kept', 'passed-over', 'replaced']) await rig.addNode(name);
  for (const name of ['kept', 'replaced']) await rig.patchNode(name, theirQuarantine(gpuFault(name)));
  await store('kept', [fault(on('PCI:a GPU_UUID:u')), QUARANTINED], [healthy(on('GPU_UUID:u')), ALREADY]);
  await store('passed-over', [fault({ checkName: 'Odd\x1b[2J' })]);
  const [eventId] = await store('replaced', [
    fault({ recommendedAction: 'RESTART_VM' }),
    { ...QUARANTINED, remediated: true, remediatedAt: 0.05 },
  ]);
  const { apiVersion, kind } = KINDS.TerminateNode;
  const metadata = { name: `maintenance-replaced-${eventId}` };
  await rig.kube.create(pathOf(KINDS.TerminateNode), { apiVersion, kind, metadata, spec: { nodeName: 'replaced' } });

  const json = await compare('--since', since, '-o', 'json');
  expect(json.code).toBe(1);
  expect(JSON.parse(json.stdout)).toMatchObject({
    since,
    total: 3,
    unexplained: 1,
    differences: [
      { node: 'kept', decision: 'release', stands: true, causes: ['partial-clear'] },
      { node: 'passed-over', decision: 'quarantine', stands: true, causes: [] },
      {
        node: 'replaced',
        decision: 'repair',
        nvsentinel: 'TerminateNode',
        lazaret: 'RebootNode',
        eventId,
        causes: ['ladders'],
      },
    ],
  });
  const { stdout } = await compare('--since', '1h');
  expect(stdout).toMatch(/^passed-over +\S+ +no quarantine +quarantine +yes +UNEXPLAINED +Odd \[2J 79/m);
  expect(stdout).toMatch(/^1 +partial-clear +NVSentinel clears/m);
  expect((await compare('--since', new Date().toISOString())).code).toBe(0);
});

test.for([
  [{ nvsentinel: {} }, [], 2, 'nvsentinel.store.uri'],
  [{ dryRun: false }, [], 2, 'Lazaret acts on every node'],
  [
    { nvsentinel: { store: { uri: 'mongodb://127.0.0.1:1/?serverSelectionTimeoutMS=100' } } },
    [],
    1,
    "cannot read NVSentinel's store",
  ],
  [{}, ['--since', 'yesterday'], 2, 'is not a duration'],
  [{}, ['--since', '2026-01-02T03:04:05'], 2, 'with an offset'],
] as const)('with %j %j, it says what is wrong', async ([settings, args, code, cause]) => {
  await rig.rewriteConfig({ ...config, ...settings });
  expect(await compare(...args)).toMatchObject({ code, stdout: '', stderr: expect.stringContaining(cause) });
});
