import assert from 'node:assert/strict';
import type { Phase } from '../../../core/phases.js';
import { gpuFault, healthyFor } from '../../../tools/sandbox/cluster/index.js';
import type { Serve } from '../../support/lazaret.js';
import { ANY_JOB } from '../../support/repairs.js';
import { CONFIG, playScenes } from '../../upgrade/scenes.js';
import { eventually } from '../patience.js';
import { inParallel, nodeNames, onStage, type Run, type Stage } from '../stage.js';
import { sendFaults, untilBackInService } from './burst.js';

/** A rolling upgrade from the last release, with a node in each phase and a burst under way throughout; then a rollback. */
export function upgrade(run: Run) {
  return onStage(run, { ...CONFIG, recovery: { verify: { provider: 'job', template: ANY_JOB } } }, async (stage) => {
    const { rig } = stage;
    const startBoth = (release?: string) =>
      Promise.all([stage.startServe({ role: 'ingest', release }), stage.startServe({ role: 'worker', release })]);
    const names = nodeNames(run.nodes);
    await inParallel(names, (name) => rig.addNode(name));
    const quarter = (index: number) => names.filter((_, place) => place % 4 === index);

    const old = await startBoth(run.released);
    const { open } = await playScenes(rig);
    await sendFaults(quarter(0), [old[0].url]);
    const fresh = await startBoth();
    run.log('both releases run');
    for (const index of [1, 2]) {
      await sendFaults(quarter(index), [old[0].url, fresh[0].url]);
      await eventually('repairs', () => quarter(index).every((node) => rig.repairs(node).length > 0));
    }
    const last = sendFaults(quarter(3), [old[0].url, fresh[0].url]);
    for (const serve of old) serve.signal('SIGTERM');
    await Promise.all([last, ...old.map(({ exited }) => exited)]);
    run.log('the last release has stopped');

    await untilBackInService(stage, names);
    await Promise.all(open.map((node) => rig.reaches(node, node as Phase)));
    await letGoOn(stage);
    await eventually('every workflow to end', async () => (await stage.openWorkflows()).length === 0);
    assert.ok(fresh.every(({ running }) => running));
    await rollBack(stage, fresh, () => startBoth(run.released));
    return [
      `${names.length} nodes in the burst, and one in each of ${open.length} phases: none lost, none repaired twice`,
      'after a rollback, the last release finished an open episode and a new one',
    ];
  });
}

/** Ends each scene's wait. */
async function letGoOn(stage: Stage) {
  const { rig } = stage;
  await rig.send(healthyFor(gpuFault('pending', { checkName: 'Slow' })));
  await rig.json('resume', 'lab');
  await rig.json('unhold', 'quarantined');
  for (const pod of await rig.pods('draining')) await rig.setPodKnobs(pod, { 'run-for': 0 });
  await rig.setKnobs('remediating', { repair: 'succeed' });
  await rig.send(...['awaiting-healthy', 'needs-attention'].map((node) => healthyFor(gpuFault(node))));
  await rig.setKnobs('verifying', { verify: 'succeed' });
  await rig.patchNode('opted-out', { metadata: { labels: { 'lazaret.dev/managed': null } } });

  await untilBackInService(stage, ['held', 'draining', 'remediating', 'awaiting-healthy', 'verifying', 'opted-out']);
  await untilBackInService(stage, ['quarantined', 'needs-attention'], 0);
}

/** As the changelog has it. */
async function rollBack(stage: Stage, fresh: Serve[], startReleased: () => Promise<unknown>) {
  const { rig } = stage;
  await Promise.all(['left-open', 'afterwards'].map((node) => rig.addNode(node)));
  const pod = await rig.addPod('left-open', { ownerKind: 'Job' });
  await rig.send(gpuFault('left-open'));
  await rig.reaches('left-open', 'draining', 'may run to its end');

  await Promise.all(fresh.map((serve) => serve.kill('SIGTERM')));
  for await (const { workflowId } of rig.temporal.workflow.list({ query: 'ExecutionStatus = "Running"' }))
    await rig.temporal.workflow.getHandle(workflowId).terminate('rollback');
  await startReleased();
  await rig.setPodKnobs(pod, { 'run-for': 0 });
  await rig.send(gpuFault('afterwards'));
  await untilBackInService(stage, ['left-open', 'afterwards']);
}
