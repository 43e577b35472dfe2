import assert from 'node:assert/strict';
import { gpuFault } from '../../../tools/sandbox/cluster/index.js';
import type { ProxyCall } from '../../support/api-proxy.js';
import { eventually } from '../patience.js';
import { inParallel, NO_LIMITS, onStage, type Run, type Stage } from '../stage.js';

const CONFIG = {
  ...NO_LIMITS,
  drain: { policies: [{ podSelector: 'slow=true', mode: 'DeleteAfterTimeout', timeout: '1h' }] },
};

/** For each write that an undisturbed repair makes, the worker is killed after it, before it hears the answer. */
export function crashPoints(run: Run) {
  return onStage(run, CONFIG, async (stage) => {
    const { rig } = stage;
    await stage.startServe({ role: 'ingest' });
    let worker = await stage.startServe({ role: 'worker' });
    const deadline = await startSlowDrain(stage);

    await breakNode(stage, 'calm');
    const undisturbed = await endOf(stage, 'calm');
    assert.deepEqual([undisturbed.outcome, undisturbed.repairs, undisturbed.pods], ['released', 1, 0]);
    const writes = rig.proxy.calls.filter((call) => writesFor(call, 'calm')).length;

    const interrupted: string[] = [];
    for (let number = 1; number <= writes; number++) {
      const node = `crash-${number}-x`;
      let seen = 0;
      const rule = rig.proxy.addRule({
        path: /./,
        when: (call) => writesFor(call, node) && ++seen === number,
        times: 1,
        after: () => worker.kill(),
        dropReply: true,
      });
      await breakNode(stage, node);
      // The count varies a little, since the writes that only inform are merged when they come close together.
      await eventually(`write ${number}`, async () => !worker.running || (await rig.status(node)).outcome);
      rule.remove();
      if (rule.hits === 0) continue;
      interrupted.push(node);
      await worker.exited;
      worker = await stage.startServe({ role: 'worker' });
      run.log(`killed after write ${number} of ${writes}`);
    }
    for (const ending of await inParallel(interrupted, (node) => endOf(stage, node)))
      assert.deepEqual(ending, undisturbed);

    // A new pod shows that the status is from after the restarts.
    await rig.addPod('slow', { name: 'later', ownerKind: 'Job' });
    assert.equal(deadlineIn((await rig.reaches('slow', 'draining', 'later')).waitingFor), deadline);
    return [`${interrupted.length} kills, each after another write: all ended as the undisturbed run, with one reboot`];
  });
}

function writesFor({ method, path, body }: ProxyCall, node: string) {
  return method !== 'GET' && `${path} ${JSON.stringify(body)}`.includes(node);
}

async function breakNode({ rig }: Stage, node: string) {
  await rig.addNode(node);
  await rig.addPod(node, { name: `${node}-pod`, ownerKind: 'ReplicaSet' });
  await rig.send(gpuFault(node));
}

async function endOf({ rig }: Stage, node: string) {
  const outcome = await eventually(`the end of ${node}`, async () => (await rig.status(node)).outcome);
  const { spec, metadata } = await rig.node(node);
  const marks = Object.keys({ ...metadata.labels, ...metadata.annotations });
  return { outcome, spec, marks, repairs: rig.repairs(node).length, pods: (await rig.pods(node)).length };
}

async function startSlowDrain({ rig }: Stage) {
  await rig.addNode('slow');
  await rig.addPod('slow', { labels: { slow: 'true' } });
  await rig.send(gpuFault('slow'));
  return deadlineIn((await rig.reaches('slow', 'draining', 'will be deleted')).waitingFor);
}

function deadlineIn(waitingFor: string) {
  return /will be deleted at ([\dT:-]+Z)/.exec(waitingFor)?.[1] ?? assert.fail(`no deadline in "${waitingFor}"`);
}
