import { afterAll, beforeAll, describe, test } from 'vitest';
import { gpuFault } from '../../tools/sandbox/cluster/index.js';
import { sweepUntil } from '../support/fallbacks.js';
import { requestLines } from '../support/repairs.js';
import { startRig, type Rig } from '../support/rig.js';

const QUESTION = 'could not release this node';
const tolerations = [{ key: 'node.kubernetes.io/unschedulable', operator: 'Exists' }];

let rig: Rig;
beforeAll(async () => {
  const lifelines = ['alone', 'pair'].map((name) => ({ name, namespace: 'ops', podSelector: `app=${name}` }));
  rig = await startRig({ breaker: { enabled: false }, budgets: [], drain: { lifelines } }, { serve: false });
  for (const [node, app] of Object.entries({ only: 'alone', first: 'pair', second: 'pair', spare: 'none' })) {
    await rig.addNode(node);
    await rig.addPod(node, { namespace: 'ops', labels: { app }, ownerKind: 'ReplicaSet', tolerations });
  }
  await rig.startServe();
});
afterAll(() => rig.close());

describe.concurrent('a fault on a node that runs Lazaret', () => {
  test('waits for a retry of that very node, and the repair leaves the pod', async ({ expect }) => {
    const [lifeline] = await rig.pods('only');
    const work = await rig.addPod('only', { ownerKind: 'ReplicaSet' });
    expect((await rig.cli('doctor')).stdout).toMatch(/warn +lifeline alone +it cannot do without only,/);

    await rig.send(gpuFault('only'));
    const { remedy } = await rig.reaches('only', 'needs-attention', QUESTION);
    expect(remedy).toContain('lazaret retry only');
    expect((await rig.pod(work))?.metadata.deletionTimestamp).toBeUndefined();

    await rig.json('retry', 'only');
    expect([await rig.outcome('only'), await requestLines(rig, 'only')]).toEqual(['released', ['reboot succeeded']]);
    expect([await rig.pod(work), (await rig.pod(lifeline!))?.metadata.uid]).toEqual([
      undefined,
      lifeline!.metadata.uid,
    ]);
  });

  test('waits while the other host is cordoned, and goes on when a pod runs on a third', async ({ expect }) => {
    await rig.patchNode('second', { spec: { unschedulable: true } });
    await rig.send(gpuFault('first'));
    await rig.reaches('first', 'needs-attention', QUESTION);

    await rig.addPod('spare', { namespace: 'ops', labels: { app: 'pair' }, ownerKind: 'ReplicaSet' });
    await sweepUntil(rig.temporal, 'the repair', async () => (await requestLines(rig, 'first')).length > 0);
    expect(await rig.outcome('first')).toBe('released');
  });
});
