import { afterAll, beforeAll, describe, test } from 'vitest';
import type { Lazaret } from '../../client/index.js';
import { gpuFault, healthyFor, type NodeOptions } from '../../tools/sandbox/cluster/index.js';
import { sweepUntil } from '../support/fallbacks.js';
import { addNodes, cordoned, heldAmong, operatorOf } from '../support/limits.js';
import { actedOn, idle, lastingFault } from '../support/quarantine.js';
import { startRig, type Rig } from '../support/rig.js';
import { until } from '../support/until.js';

/** Each test has a pool of nodes, and a budget of the same name. */
const BUDGETS = {
  three: { maxDisrupting: '20%', maxUnhealthy: '20%' },
  four: { maxDisrupting: '20%', maxUnhealthy: '20%' },
  hundred: { maxDisrupting: 2, maxUnhealthy: '20%' },
  line: { maxQuarantined: 1 },
  deleted: { maxDisrupting: 1 },
  terminated: { maxDisrupting: 1 },
  parked: { maxDisrupting: 1 },
  racks: { topologyKey: 'rack', maxDisrupting: 1 },
  sick: { maxUnhealthy: 2 },
  replaced: { maxDisrupting: 1 },
};

function config({ replacementCooldown = '1h', opensInHours = 6 } = {}) {
  const hour = (ahead: number) => `${(new Date().getUTCHours() + 24 + ahead) % 24}:00`;
  return {
    breaker: { enabled: false },
    budgets: Object.entries(BUDGETS).map(([name, limits]) => ({ name, selector: `pool=${name}`, ...limits })),
    maintenanceWindows: [{ selector: 'pool=nights', start: hour(opensInHours), end: hour(opensInHours + 3) }],
    remediation: { replacementCooldown, ladders: { REPLACE_VM: ['replace'] } },
  };
}

describe('budgets', () => {
  let rig: Rig;
  let operator: Lazaret;

  const pool = (name: string, size: number, { labels, ...options }: NodeOptions = {}) =>
    addNodes(rig, name, size, { labels: { pool: name, ...labels }, ...options });
  const HANGING = { knobs: { repair: 'hang' } };
  const finishRepair = (node: string) => rig.setKnobs(node, { repair: 'succeed' });
  const repairsOf = (nodes: string[]) => nodes.flatMap((node) => rig.repairs(node));

  async function startRepair(node: string) {
    await rig.send(gpuFault(node));
    await until(`a repair of ${node}`, () => rig.repairs(node).length > 0);
  }

  async function holdUp(node: string, reason: string) {
    await rig.send(gpuFault(node));
    return rig.reaches(node, 'held', reason);
  }

  beforeAll(async () => {
    rig = await startRig(config());
    operator = await operatorOf(rig);
  });

  afterAll(async () => {
    await operator.close();
    await rig.close();
  });

  test.concurrent('20% of three nodes is one node', async ({ expect }) => {
    await pool('three', 3);
    await rig.send(gpuFault('three-2'));
    expect(await rig.outcome('three-2')).toBe('released');
    expect(rig.repairs('three-2')).toHaveLength(1);
  });

  test.concurrent(
    'of two faulty nodes in four, one is repaired and the other says why it waits',
    async ({ expect }) => {
      const faulty = (await pool('four', 4, HANGING)).slice(2);
      await rig.send(...faulty.map((node) => gpuFault(node)));
      await heldAmong(rig, faulty, 1, 'budget four allows 1 node disrupting at a time (place 1 in line)');
      await expect.poll(() => repairsOf(faulty)).toHaveLength(1);

      await Promise.all(faulty.map(finishRepair));
      for (const node of faulty) expect(await rig.outcome(node)).toBe('released');
    },
  );

  test.concurrent('a false signal on 15 nodes of 100 costs two repairs', async ({ expect }) => {
    const faulty = (await pool('hundred', 100, HANGING)).slice(-15);
    await rig.send(...faulty.map((node) => gpuFault(node)));
    const held = await heldAmong(rig, faulty, 13, 'budget hundred allows 2 nodes disrupting');
    await expect.poll(() => repairsOf(faulty)).toHaveLength(2);

    await rig.send(...held.map((node) => healthyFor(gpuFault(node))));
    for (const node of held) expect(await rig.outcome(node)).toBe('released');
    expect(repairsOf(held)).toEqual([]);
  });

  test.concurrent(
    'held nodes go on oldest first when room comes free, with nothing sent for them',
    async ({ expect }) => {
      await pool('line', 3);
      await rig.send(lastingFault('line-0'));
      await rig.reaches('line-0', 'needs-attention');
      for (const [index, node] of ['line-2', 'line-1'].entries()) {
        await rig.send(lastingFault(node));
        const view = await rig.reaches(node, 'held', 'budget line allows 1 node quarantined');
        expect(view).toMatchObject({ place: index + 1, faults: [{ checkName: 'GpuXidError' }] });
      }

      await rig.send(healthyFor(gpuFault('line-0')));
      await rig.reaches('line-2', 'needs-attention');
      await rig.reaches('line-1', 'held', 'place 1 in line');
      expect(await cordoned(rig, 'pool=line')).toEqual(['line-2']);
    },
  );

  test.concurrent('a node that is deleted during its repair gives up its slot', async ({ expect }) => {
    await pool('deleted', 2, HANGING);
    await startRepair('deleted-0');
    await holdUp('deleted-1', 'budget deleted');

    await rig.deleteNode('deleted-0');
    expect(await rig.outcome('deleted-0')).toBe('node-gone');
    await expect.poll(() => rig.repairs('deleted-0')).toMatchObject([{ deleted: true }]);
    await expect.poll(() => rig.repairs('deleted-1')).toHaveLength(1);
    expect((await operator.nodes.open()).map(({ node }) => node)).not.toContain('deleted-0');
  });

  test.concurrent(
    'a node whose workflow is terminated keeps its slot for its repair, no longer',
    async ({ expect }) => {
      await pool('terminated', 2, HANGING);
      await startRepair('terminated-0');
      await holdUp('terminated-1', 'budget terminated');

      const workflow = rig.temporal.workflow.getHandle('node/terminated-0');
      await workflow.terminate();
      await sweepUntil(rig.temporal, 'its restart', async () => (await workflow.describe()).status.name === 'RUNNING');
      await actedOn(rig, 'terminated-0');
      expect(await actedOn(rig, 'terminated-1')).toMatchObject({ phase: 'held' });
      expect(rig.repairs('terminated-1')).toEqual([]);

      await finishRepair('terminated-0');
      await expect.poll(() => rig.repairs('terminated-1')).toHaveLength(1);
      expect(await rig.outcome('terminated-0')).toBe('released');
      expect(rig.repairs('terminated-0')).toHaveLength(1);
    },
  );

  test.concurrent('a node that waits for a person gives its slot to the next', async ({ expect }) => {
    await pool('parked', 2);
    await rig.send(lastingFault('parked-0'));
    await rig.reaches('parked-0', 'needs-attention');
    await idle(rig, 'parked-0');
    await rig.send(gpuFault('parked-1'));
    expect(await rig.outcome('parked-1')).toBe('released');
    expect(await cordoned(rig, 'pool=parked')).toEqual(['parked-0']);
  });

  test.concurrent('each rack has its own room, and nodes with no rack share one', async ({ expect }) => {
    const racks = ['a', 'b', undefined, 'a', undefined];
    await addNodes(rig, 'racks', 5, (index) => ({
      ...HANGING,
      labels: { pool: 'racks', ...(racks[index] && { rack: racks[index] }) },
    }));
    await Promise.all(['racks-0', 'racks-1', 'racks-2'].map(startRepair));
    await holdUp('racks-3', 'budget racks allows 1 node disrupting in rack=a');
    await holdUp('racks-4', 'budget racks allows 1 node disrupting in !rack');
    const { usage } = await operator.breaker.status();
    expect(usage.filter(({ name }) => name === 'racks')).toMatchObject(
      ['!rack', 'rack=a', 'rack=b'].map((group) => ({ group, used: 1, allowed: 1 })),
    );

    await finishRepair('racks-0');
    await expect.poll(() => rig.repairs('racks-3')).toHaveLength(1);
    await actedOn(rig, 'racks-4');
    expect(rig.repairs('racks-4')).toEqual([]);
  });

  test.concurrent('disruption waits while too many nodes are faulty or not Ready', async ({ expect }) => {
    await pool('sick', 6);
    for (const node of ['sick-0', 'sick-1']) await rig.setCondition(node, 'Ready', false);
    await rig.addNode('sick-last', { labels: { pool: 'sick' } });
    await holdUp('sick-last', 'more than 2 of 7 nodes are unhealthy (budget sick)');
    expect(await cordoned(rig, 'pool=sick')).toEqual(['sick-last']);

    await rig.setCondition('sick-0', 'Ready', true);
    expect(await rig.outcome('sick-last')).toBe('released');
  });

  test.concurrent('one control-plane node is disrupted at a time, with no budget', async ({ expect }) => {
    await pool('control', 3, { ...HANGING, labels: { 'node-role.kubernetes.io/control-plane': '' } });
    await startRepair('control-0');
    await holdUp('control-1', 'the control-plane guard allows 1 node');

    await rig.setCondition('control-2', 'Ready', false);
    await finishRepair('control-0');
    await rig.reaches('control-1', 'held', 'another control-plane node is not Ready');
    await rig.setCondition('control-2', 'Ready', true);
    await expect.poll(() => rig.repairs('control-1')).toHaveLength(1);
  });

  test.concurrent('a pause stops a drain that has its permit, on the selected nodes only', async ({ expect }) => {
    await pool('paused', 1);
    await pool('unpaused', 1);
    const pod = await rig.addPod('paused-0', { ownerKind: 'ReplicaSet', labels: { app: 'paused' } });
    const pdb = await rig.addPdb({ labels: { app: 'paused' } });
    await rig.send(gpuFault('paused-0'));
    await rig.reaches('paused-0', 'draining', pdb.name);

    await operator.fleet.pause('rack work', 'new cables', 'pool=paused');
    const view = await rig.reaches('paused-0', 'held', 'the pause rack work is on (alice: new cables)');
    expect(view.remedy).toBe("lazaret resume 'rack work'");
    await idle(rig, 'paused-0');
    await rig.kube.remove(pdb.path);
    await rig.send(gpuFault('unpaused-0'));
    expect(await rig.outcome('unpaused-0')).toBe('released');
    expect((await rig.pod(pod))?.metadata).not.toHaveProperty('deletionTimestamp');

    await operator.fleet.resume('rack work');
    expect(await rig.outcome('paused-0')).toBe('released');
  });

  test('a replaced node keeps its slot for the cool-down', async ({ expect }) => {
    await pool('replaced', 2);
    await rig.send(gpuFault('replaced-0', { recommendedAction: 'REPLACE_VM' }));
    expect(await rig.outcome('replaced-0')).toBe('node-gone');
    await holdUp('replaced-1', 'budget replaced');
    await expect
      .poll(async () => (await operator.breaker.status()).disrupting)
      .toContainEqual({ node: 'replaced-0', replacedAt: expect.any(String) });
    await actedOn(rig, 'replaced-1');
    expect(rig.repairs('replaced-1')).toEqual([]);

    await rig.rewriteConfig(config({ replacementCooldown: '1ms' }));
    expect(await rig.outcome('replaced-1')).toBe('released');
  });

  test('outside its maintenance window a node is cordoned and released, but not drained', async ({ expect }) => {
    const nodes = await pool('nights', 2);
    const pod = await rig.addPod('nights-0', { ownerKind: 'ReplicaSet' });
    for (const node of nodes) await holdUp(node, 'the maintenance window is closed until 2');
    expect(await cordoned(rig, 'pool=nights')).toEqual(nodes);
    await rig.send(healthyFor(gpuFault('nights-1')));
    expect(await rig.outcome('nights-1')).toBe('released');
    expect((await rig.pod(pod))?.metadata).not.toHaveProperty('deletionTimestamp');

    await rig.rewriteConfig(config({ opensInHours: -1 }));
    expect(await rig.outcome('nights-0')).toBe('released');
    expect(repairsOf(nodes)).toHaveLength(1);
  });
});
