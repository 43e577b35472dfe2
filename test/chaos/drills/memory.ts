import assert from 'node:assert/strict';
import { podPath } from '../../../platform/kube/paths.js';
import { gpuFault } from '../../../tools/sandbox/cluster/index.js';
import { peakMegabytes } from '../../support/peak-memory.js';
import { eventually } from '../patience.js';
import { inParallel, NO_LIMITS, nodeNames, onStage, type Run, type Stage } from '../stage.js';

const LIMIT_MB = 1000;
const MOST_GROWTH = 1.25;
const PAST_EVENTS_PER_NODE = 200;

/** `serve` starts against a large fleet, first with no past and then with a long one. Linux only. */
export function memory(run: Run) {
  // With the default size, 1,500 nodes, 3,000 pods and 300,000 events.
  const names = nodeNames(Math.ceil(7.5 * run.nodes));
  const pastEvents = PAST_EVENTS_PER_NODE * names.length;
  return onStage(run, NO_LIMITS, async (stage) => {
    const { rig } = stage;
    await inParallel(names, async (nodeName) => {
      await rig.addNode(nodeName);
      const spec = { nodeName, containers: [{ name: 'main', image: 'simulated' }] };
      for (const name of [`${nodeName}-a`, `${nodeName}-b`])
        await rig.kube.create(podPath('default'), { metadata: { name }, spec });
    });
    const young = await peakForOneRepair(stage, 'first');
    await addPast(stage, names);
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
  const peak = await peakMegabytes(serve);
  await serve.kill('SIGTERM');
  return peak;
}

/** Gives every node many recorded events, and copies of the ledger and history that the first repair left. */
async function addPast({ rig, startServe }: Stage, names: string[]) {
  const [ledgers, history] = [rig.db.collection('ledgers'), rig.db.collection('history')];
  const first = await ledgers.findOne({ _id: 'first' as never });
  await ledgers.insertMany(names.map((node) => ({ ...first, _id: node as never, ledger: { ...first?.ledger, node } })));
  const { _id, ...entry } = (await history.findOne({ node: 'first' }))!;
  const ingest = await startServe({ role: 'ingest' });
  for (let round = 0; round < PAST_EVENTS_PER_NODE; round++) {
    await rig.send(...names.map((node) => gpuFault(node, { processingStrategy: 'STORE_ONLY' })));
    await history.insertMany(names.map((node) => ({ ...entry, node })));
  }
  await ingest.kill('SIGTERM');
}
