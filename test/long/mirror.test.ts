import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { conditionOf } from '../../core/kubernetes.js';
import type { LedgerDocument } from '../../platform/store/ledger-document.js';
import { ProjectionQueue } from '../../platform/store/projection-queue.js';
import { BROKEN, configWith, idle, lastingFault, workflowOf } from '../support/quarantine.js';
import { startRig, type Rig } from '../support/rig.js';
import { until } from '../support/until.js';

let rig: Rig;
beforeAll(async () => void (rig = await startRig(configWith(), { proxy: true })));
afterAll(() => rig.close());

test('a fault that keeps repeating in new words ends with its last on the Node, at the cost of few writes', async () => {
  const report = (message: string) => lastingFault('chatty', { message });
  const shows = (message: string) =>
    until(`the Node to say ${message}`, async () => {
      const node = await rig.node('chatty');
      const texts = [conditionOf(node, 'GpuXidError')?.message, node.metadata.annotations?.quarantineHealthEvent];
      return texts.every((text) => text?.includes(message));
    });
  const writes = () => rig.proxy.callsTo('PATCH', /\/nodes\/chatty/).length;
  const signals = async () => {
    const { events } = await (await workflowOf(rig, 'chatty')).fetchHistory();
    return events?.filter((event) => event.workflowExecutionSignaledEventAttributes).length;
  };

  await rig.addNode('chatty');
  await rig.send(report('the first'));
  // Each change of the status is mirrored at once, with the latest words.
  await expect.poll(async () => (await rig.status('chatty')).waitingFor).toMatch(/no repair is configured.* asks for$/);
  await shows('the first');
  await idle(rig, 'chatty');
  const ledgers = rig.db.collection<LedgerDocument>('ledgers');
  await until('the mirror', () => ledgers.countDocuments({ _id: 'chatty', unmirrored: { $exists: false } }));
  const [writesBefore, signalsBefore, began] = [writes(), await signals(), Date.now()];

  for (let batch = 0; batch < 200; batch++) {
    const reports = Array.from({ length: 12 }, (_, index) => report(`repeat ${batch}.${index}`));
    await Promise.all([rig.send(...reports), sleep(20)]);
  }
  await rig.send(report('the last'));
  await shows('the last');

  const refreshes = 1 + Math.floor((Date.now() - began) / 10_000);
  expect(writes() - writesBefore).toBeLessThanOrEqual(2 * refreshes);
  expect(await signals()).toBe(signalsBefore);
});

test('replicas share one pace for each node, and take the node that has waited longest', async () => {
  const documents = rig.db.collection<LedgerDocument>('paced');
  const queue = new ProjectionQueue(documents);
  const reword = () => documents.updateMany({}, { $set: { reworded: true } });
  async function admitted(limit: number, now: number) {
    await Promise.all(Array.from({ length: limit }, () => queue.admitReworded(limit, now)));
    const due = await queue.due(10);
    await Promise.all(due.map((entry) => queue.done(entry)));
    return due.map(({ node }) => node).sort();
  }
  const ledger = { urgent: false };
  await documents.insertMany([
    { _id: 'a', ledger, requotedAt: 1 },
    { _id: 'b', ledger },
  ] as LedgerDocument[]);

  await reword();
  expect([await admitted(1, 20_000), await admitted(1, 21_000)]).toEqual([['b'], ['a']]);
  await reword();
  expect([await admitted(2, 29_999), await admitted(2, 31_000), await admitted(2, 99_000)]).toEqual([
    [],
    ['a', 'b'],
    [],
  ]);
});

test("an operator's taint in the place of ours is kept, and the log and the history say so", async () => {
  const theirs = { ...BROKEN, value: 'theirs' };
  await rig.addNode('clash', { taints: [theirs] });
  await rig.send(lastingFault('clash'));
  await rig.reaches('clash', 'needs-attention');
  const { metadata, spec } = await rig.node('clash');
  expect(spec).toEqual({ unschedulable: true, taints: [theirs] });
  expect(metadata.annotations).not.toHaveProperty('quarantineHealthEventAppliedTaints');

  const text = 'the taint example.com/broken:NoSchedule was not set';
  const warning = expect.objectContaining({ kind: 'warning', text: expect.stringContaining(text) });
  await expect.poll(() => rig.json('history', 'clash')).toContainEqual(warning);
  await expect.poll(() => rig.logs()).toMatch(new RegExp(`"level":"warn".*${text}`));
});
