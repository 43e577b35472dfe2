import { BSON } from 'mongodb';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { closeEpisode } from '../../core/commands.js';
import { observe } from '../../core/observe.js';
import { Store } from '../../platform/store/store.js';
import { gpuFault } from '../../tools/sandbox/cluster/index.js';
import { snapshotOf } from '../core/support.js';
import { laneServers } from '../support/lanes.js';
import { UNLIMITED } from '../support/repairs.js';
import { startRig, type Rig } from '../support/rig.js';
import { uniqueName } from '../support/workloads.js';
import { fixturesOf, RELEASES } from '../upgrade/releases.js';

async function openStore() {
  const store = await Store.open({ uri: laneServers().mongoUri, database: uniqueName('records'), retention: 60_000 });
  onTestFinished(() => store.close());
  await store.createIndexes();
  return store;
}

const close = (store: Store, node: string) =>
  store.ledgers.update(node, (ledger) => closeEpisode(ledger, 'released', Date.now()));

test('each episode has one record, wherever a crash falls between its close and its filing', async () => {
  const store = await openStore();
  const { records, ledgers } = store;
  const open = () =>
    ledgers.update(
      'n1',
      (ledger) => observe(snapshotOf({ ledger: { ...ledger, hold: { ticket: 'T', by: 'sre' } } })).ledger,
    );
  const seen = async () => {
    const views = [records.ofNode('n1'), records.ofHardware(['node:uid-n1']), records.digests(0, 'node')];
    return (await Promise.all(views)).map(({ length }) => length);
  };
  await open();
  expect(await seen()).toEqual([1, 0, 1]);
  await close(store, 'n1');
  expect(await seen()).toEqual([1, 1, 1]);

  // The worker dies with the record filed and still on the ledger, and a second episode ends meanwhile.
  vi.spyOn(ledgers.documents, 'bulkWrite').mockRejectedValueOnce(new Error('killed'));
  await expect(records.file()).rejects.toThrow('killed');
  await open().then(() => close(store, 'n1'));
  expect([await seen(), await records.documents.countDocuments()]).toEqual([[2, 2, 2], 1]);

  await Promise.all([records.file(), records.file()]);
  expect([await seen(), await records.documents.distinct('number')]).toEqual([
    [2, 2, 2],
    [1, 2],
  ]);
  expect(await ledgers.documents.findOne({ _id: 'n1' })).not.toHaveProperty('unfiled');

  const [, second] = await records.ofNode('n1');
  await records.expire(second!.endedAt!);
  expect(await records.documents.distinct('number')).toEqual([2]);
});

test.each(RELEASES)('the episodes that %s left open are in the report, and close with a record', async (release) => {
  const store = await openStore();
  await store.ledgers.documents.insertMany(BSON.EJSON.parse(fixturesOf(release).read('documents/ledgers.json')));
  const open = (await store.ledgers.open()).filter(({ episode }) => episode).map(({ node }) => node);
  const before = await store.records.digests(0, 'rack');
  expect(before.map(({ node }) => node).sort()).toEqual(open);

  for (const node of open) await close(store, node);
  await store.records.file();
  expect(await store.records.documents.distinct('_id')).toEqual(before.map(({ id }) => id).sort());
  expect(await store.records.ofNode('verifying')).toMatchObject([
    {
      kind: 'repair',
      faults: [{ check: expect.stringMatching(/\w/) }],
      attempts: [{ result: 'succeeded' }],
      outOfService: [{ until: expect.any(Number) }],
    },
  ]);
});

describe('a fleet with one repaired node and one on hold', () => {
  let rig: Rig;
  let pod: string;
  beforeAll(async () => {
    rig = await startRig(UNLIMITED);
    await Promise.all([rig.addNode('n1', { labels: { 'example.com/rack': 'r7' } }), rig.addNode('n2')]);
    const { metadata } = await rig.addPod('n1', { ownerKind: 'ReplicaSet' });
    pod = `${metadata.namespace}/${metadata.name}`;
    const warning = gpuFault('n1', { checkName: 'Remap', isFatal: false, metadata: { count: '12' } });
    await rig.send(warning, gpuFault('n1', { message: 'GPU has fallen off the bus', metadata: { serial: '1654922' } }));
    await Promise.all([rig.outcome('n1'), rig.json('hold', 'n2', '--ticket', 'HW-1', '--by', 'sre')]);
    await rig.reaches('n2', 'quarantined', 'HW-1');
  });
  afterAll(() => rig.close());

  test('the worker files the record', async () => {
    await expect
      .poll(() => rig.db.collection('episodes').find().toArray())
      .toMatchObject([
        {
          ...{ node: 'n1', kind: 'repair', outcome: 'released', gpus: 8, podsRemoved: 1, pods: [pod] },
          faults: [{ serial: '1654922' }],
          attempts: [{ action: 'reboot', result: 'succeeded' }],
          phases: { remediating: expect.any(Number) },
          drainTook: expect.any(Number),
        },
      ]);
  });

  test('lazaret report counts both, in every format', async () => {
    await expect.poll(() => rig.db.collection('fleetSizes').countDocuments()).toBeGreaterThan(0);
    const byRack = ['report', '--by', 'example.com/rack'];
    const [{ totals, rows }, ...texts] = await Promise.all([
      rig.json(...byRack),
      ...['text', 'csv', 'html'].map((format) => rig.cli(...byRack, '-o', format)),
    ]);
    expect(totals).toMatchObject({ episodes: 2, open: 1, repairs: 1, kinds: { repair: 1, planned: 1 } });
    expect(totals.availability).toBeLessThan(1);
    expect(totals.gpuHoursLost / totals.nodeHoursLost).toBeCloseTo(8, 1);
    expect(rows).toContainEqual(expect.objectContaining({ name: 'r7', repairs: 1 }));
    for (const text of texts) expect(text).toMatchObject({ code: 0, stdout: expect.stringContaining('r7') });
  });

  test('lazaret evidence has the serial number, the message, the counts and the repair', async () => {
    const [{ stdout }, unknown] = await Promise.all([rig.cli('evidence', 'n1'), rig.cli('evidence', 'n9')]);
    for (const fact of ['`1654922`', 'GPU has fallen off the bus', '| no | 12 |', 'Repair `reboot` succeeded'])
      expect(stdout).toContain(fact);
    expect(unknown).toMatchObject({ code: 1, stderr: expect.stringContaining('has no node n9') });
  });
});
