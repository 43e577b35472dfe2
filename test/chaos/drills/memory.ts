import assert from 'node:assert/strict';
import { peakResidentMegabytes } from '../../../bench/lab/usage.js';
import { podPath } from '../../../kube/paths.js';
import { gpuFault } from '../../../sandbox/cluster/index.js';
import { eventually } from '../patience.js';
import { inParallel, NO_LIMITS, nodeNames, onStage, type Run, type Stage } from '../stage.js';

const LIMIT_MB = 1000;
const MOST_GROWTH = 1.25;

/** `serve` starts against a large fleet, first with no past and then with a long one. */
export function memory(run: Run) {
  // With the default size, 1,500 nodes, 3,000 pods and 300,000 events.
  const names = nodeNames(Math.ceil(7.5 * run.nodes));
  const pastEvents = 200 * names.length;
  return onStage(run, NO_LIMITS, async (stage) => {
    const { rig } = stage;
    await inParallel(names, async (nodeName) => {
      await rig.addNode(nodeName);
      const spec = { nodeName, containers: [{ name: 'main', image: 'simulated' }] };
      for (const name of [`${nodeName}-a`, `${nodeName}-b`])
        await rig.kube.create(podPath('default'), { metadata: { name }, spec });
    });
    const young = await peakForOneRepair(stage, 'first');
    await copyPast(stage, names, pastEvents);
    const old = await peakForOneRepair(stage, 'second');

    const figures = `${young} MB with no past, ${old} MB with ${pastEvents} events and as many history entries`;
    assert.ok(old < LIMIT_MB && old < MOST_GROWTH * young, figures);
    return [`peak memory of serve with ${names.length} nodes and ${2 * names.length} pods: ${figures}`];
  });
}

async function peakForOneRepair({ rig, startServe }: Stage, node: string) {
  await rig.addNode(node);
  const serve = await startServe();
  await rig.send(gpuFault(node));
  assert.equal(await eventually(`the end of ${node}`, async () => (await rig.status(node)).outcome), 'released');
  const peak = Math.round(peakResidentMegabytes(serve.pid));
  await serve.kill('SIGTERM');
  return peak;
}

/** Gives every node the ledger, and many times the events and history, that the first repair left. */
async function copyPast({ rig: { db } }: Stage, names: string[], count: number) {
  const ledger = await db.collection('ledgers').findOne({ _id: 'first' as never });
  const ledgers = names.map((node) => ({ ...ledger, _id: node as never, ledger: { ...ledger?.ledger, node } }));
  await db.collection('ledgers').insertMany(ledgers);
  for (const collection of [db.collection('events'), db.collection('history')]) {
    const { _id, ...sample } = (await collection.findOne({ node: 'first' }))!;
    for (let done = 0; done < count; done += names.length) {
      await collection.insertMany(names.map((node) => ({ ...sample, node })));
    }
  }
}
