import assert from 'node:assert/strict';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { gpuFault } from '../../../tools/sandbox/cluster/index.js';
import { openNamespace } from '../../support/temporal.js';
import { eventually } from '../patience.js';
import { NO_LIMITS, onStage, type Run, type Stage } from '../stage.js';

/** One part at a time is away while a fault comes in. */
export function outages(run: Run) {
  return onStage(run, { ...NO_LIMITS, sweep: { interval: '5s' } }, async (stage) => {
    const lines: string[] = [];
    await stage.startServe({ role: 'ingest' });
    for (const outage of [withoutWorkers, withoutTemporal, withoutMongo, withTemporalWiped]) {
      lines.push(await outage(stage));
      run.log(lines.at(-1)!);
    }
    return lines;
  });
}

async function withoutWorkers(stage: Stage) {
  const { rig } = stage;
  await rig.addNode('no-workers');
  await rig.send(gpuFault('no-workers', { generatedTimestamp: undefined }));
  await eventually('its workflow to be queued', async () => (await stage.openWorkflows()).includes('node/no-workers'));
  await stage.startServe({ role: 'worker' });
  await repairedOnce(stage, 'no-workers');
  return 'a fault sent while no worker ran was repaired once one started';
}

async function withoutTemporal(stage: Stage) {
  await stage.rig.addNode('no-temporal');
  await stage.servers.kill('temporal');
  await stage.rig.send(gpuFault('no-temporal')).finally(() => stage.servers.restart('temporal'));
  await repairedOnce(stage, 'no-temporal');
  return 'a fault sent while Temporal was down was acknowledged, and repaired later';
}

async function withoutMongo(stage: Stage) {
  const { rig, servers } = stage;
  await rig.addNode('no-mongodb');
  const fault = gpuFault('no-mongodb');
  await servers.kill('mongod');
  await assert.rejects(rig.send(fault), /answered 503.*MongoDB/).finally(() => servers.restart('mongod'));
  await eventually('the fault to be accepted', () => rig.send(fault).then(() => true));
  await repairedOnce(stage, 'no-mongodb');
  return 'a fault sent while MongoDB was down got a 503, and was repaired when sent again';
}

async function withTemporalWiped(stage: Stage) {
  const { rig, servers } = stage;
  await rig.addNode('wiped');
  const job = await rig.addPod('wiped', { ownerKind: 'Job' });
  await rig.send(gpuFault('wiped'));
  await rig.reaches('wiped', 'draining', job.metadata.name);

  await servers.kill('temporal');
  for (const suffix of ['', '-wal', '-shm']) await rm(join(servers.dir, `temporal.db${suffix}`), { force: true });
  await servers.restart('temporal');
  const fresh = await eventually('a namespace', () =>
    openNamespace(servers.temporalAddress, rig.temporal.options.namespace),
  );
  await fresh.connection.close();

  await eventually('a new workflow for the marked node', async () =>
    (await stage.openWorkflows()).includes('node/wiped'),
  );
  await rig.setPodKnobs(job, { 'run-for': 0 });
  await repairedOnce(stage, 'wiped');
  return "a node that was draining when Temporal's data was wiped got a new workflow, and was repaired";
}

async function repairedOnce({ rig }: Stage, node: string) {
  assert.equal(await eventually(`the end of ${node}`, async () => (await rig.status(node)).outcome), 'released');
  assert.equal(rig.repairs(node).length, 1);
  assert.equal((await rig.node(node)).spec.unschedulable, undefined);
}
