import { afterAll, beforeAll, describe, test } from 'vitest';
import type { NodeView } from '../../client/index.js';
import { gpuFault } from '../../tools/sandbox/cluster/index.js';
import { addNodes, cordoned } from '../support/limits.js';
import { ANY_JOB, requestLines } from '../support/repairs.js';
import { startRig, type Rig } from '../support/rig.js';
import { until } from '../support/until.js';

let rig: Rig;
beforeAll(async () => {
  rig = await startRig({
    breaker: { enabled: false },
    budgets: [{ selector: 'pool=return', maxDisrupting: 1 }],
    recovery: { verify: { provider: 'job', template: ANY_JOB } },
  });
});
afterAll(() => rig.close());

const namesIn = (views: NodeView[]) => views.map(({ node }) => node);

describe.concurrent('on call', () => {
  test('a hardware return: hold and drain, free the permit, and verify on the way back', async ({ expect }) => {
    const [away = '', other = ''] = await addNodes(rig, 'return', 2, { labels: { pool: 'return' } });
    const pod = await rig.addPod(away, { ownerKind: 'ReplicaSet' });
    await rig.json('hold', away, '--drain', '--ticket', 'RMA-1');
    await rig.reaches(away, 'quarantined', 'the node is drained');
    expect(await rig.pod(pod)).toBeUndefined();
    expect((await rig.cli('status', '-l', 'pool=return')).stdout).toMatch(/HOLD.*\nreturn-0 .* RMA-1/);

    await rig.send(gpuFault(other));
    expect(await rig.outcome(other)).toBe('released');

    await rig.json('unhold', away, '--verify');
    expect([await rig.outcome(away), await requestLines(rig, away)]).toEqual(['released', ['verify succeeded']]);
  });

  test("a rack's hold asks first, and comes and goes without touching another ticket's", async ({ expect }) => {
    const nodes = await addNodes(rig, 'rack', 3, { labels: { rack: 'r7' } });
    await rig.json('hold', 'rack-2', '--ticket', 'RMA-2');
    const hold = ['hold', '--selector', 'rack=r7', '--ticket', 'POWER 1'];
    expect(await rig.cliWithInput('n\n', ...hold)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('Each of 2 nodes'),
    });
    expect((await rig.cliWithInput('y\n', ...hold)).stdout).toContain("lazaret unhold --ticket 'POWER 1'");
    await expect.poll(() => cordoned(rig, 'rack=r7')).toEqual(nodes);
    expect(await rig.json('unhold', '--ticket', 'POWER 1')).toEqual({ unheld: ['rack-0', 'rack-1'] });
    await expect.poll(() => cordoned(rig, 'rack=r7')).toEqual(['rack-2']);
  });

  test('silenced faults can be listed and dismissed, and leave the others', async ({ expect }) => {
    const nodes = await addNodes(rig, 'muted', 3, { labels: { pool: 'muted' }, knobs: { repair: 'hang' } });
    const { id } = await rig.json(
      'silence',
      'add',
      '--agent',
      'noisy',
      '-l',
      'pool=muted',
      '--for',
      '1h',
      '--reason',
      'a',
    );
    await rig.send(...nodes.map((node) => gpuFault(node, { agent: 'noisy' })), gpuFault('muted-2'));
    await rig.reaches('muted-2', 'remediating');
    await until('the faults to be folded', async () => (await rig.json('status', '--silenced')).length === 3);
    expect((await rig.cli('status', 'muted-0')).stdout).toContain(`(silenced by ${id})`);

    expect(await rig.json('release', '--agent', 'noisy', '--reason', 'a bad release', '--yes')).toEqual({
      released: nodes,
      skipped: [],
    });
    expect(await rig.json('status', '--silenced')).toEqual([]);
    await rig.json('silence', 'remove', id);
    expect((await rig.status('muted-2')).faults).toHaveLength(1);
    await expect.poll(async () => namesIn(await rig.json('status', '-l', 'pool=muted'))).toEqual(['muted-2']);
  });

  test('a selector that covers no node is not taken for a healthy pool', async ({ expect }) => {
    expect(await rig.cli('status', '-l', 'pool=absent')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('covers no node'),
    });
  });
});
