import { afterAll, beforeAll, test } from 'vitest';
import { gpuFault, healthyFor } from '../../tools/sandbox/cluster/index.js';
import { ANY_JOB, requestLines, UNLIMITED } from '../support/repairs.js';
import { startRig, type Rig } from '../support/rig.js';
import { until } from '../support/until.js';

const SERIAL = 'example.com/serial';

let rig: Rig;
beforeAll(async () => {
  rig = await startRig({
    ...UNLIMITED,
    patternPacks: ['nic'],
    patterns: [
      { name: 'Remaps', checks: 'Remap', per: 'GPU', count: 3, within: '1h', recommendedAction: 'RESTART_VM' },
    ],
    records: { serialKey: SERIAL },
    recovery: {
      verify: { provider: 'job', template: ANY_JOB },
      verifyOn: ['self-clear'],
      probation: { within: '1h', settle: '1h' },
      repeatOffender: { episodes: 3, within: '1d' },
    },
  });
});
afterAll(() => rig.close());

/** A fault that asks for no repair, and ends by itself. */
async function flap(node: string) {
  const fault = gpuFault(node, { recommendedAction: 'NONE' });
  await rig.send(fault);
  await rig.reaches(node, 'needs-attention', 'no repair is configured');
  await rig.send(healthyFor(fault));
}

test.concurrent(
  'a flapping machine is verified, put on probation, and kept out under a new name',
  async ({ expect }) => {
    const labels = { [SERIAL]: 'SN-1' };
    await rig.addNode('flappy', { labels });
    await flap('flappy');
    await rig.reaches('flappy', 'healthy');
    expect(await requestLines(rig, 'flappy')).toEqual(['verify succeeded']);

    await flap('flappy');
    await rig.reaches('flappy', 'verifying', 'on probation after 1 quick return');
    await rig.deleteNode('flappy');
    await until(
      'both records to be filed',
      async () => (await rig.db.collection('episodes').countDocuments({ node: 'flappy' })) === 2,
    );

    await rig.addNode('renamed', { labels });
    await flap('renamed');
    await rig.reaches('renamed', 'needs-attention', 'repeat offender, with 3 failures');
    expect((await rig.node('renamed')).spec.unschedulable).toBe(true);
    await rig.json('release', 'renamed', '--reason', 'the riser is reseated');
    expect([await rig.outcome('renamed'), await requestLines(rig, 'renamed')]).toEqual([
      'released',
      ['verify succeeded'],
    ]);
  },
);

test.concurrent('warnings that add up are repaired, and count no more after that', async ({ expect }) => {
  await rig.addNode('worn');
  const remap = () => gpuFault('worn', { checkName: 'Remap', isFatal: false, recommendedAction: 'NONE' });
  const [first, second, third] = [remap(), remap(), remap()];
  for (const event of [third, first, third, second]) await rig.send(event);
  expect([await rig.outcome('worn'), rig.repairs('worn').length]).toEqual(['released', 1]);
  const history = async () => JSON.stringify(await rig.json('history', 'worn'));
  await expect.poll(history).toContain('Remaps on GPU 0 (lazaret-patterns asks for RESTART_VM)');

  await rig.send(remap(), gpuFault('worn', { checkName: 'Later', isFatal: false }));
  await expect.poll(history).toContain('Later');
  expect((await rig.status('worn')).faults.map(({ checkName }) => checkName)).not.toContain('Remaps');
});

test.concurrent("a pack's pattern that needs a person outlasts its monitor's all-clear", async ({ expect }) => {
  await rig.addNode('frayed');
  const entitiesImpacted = [
    { entityType: 'NIC', entityValue: 'mlx5_0' },
    { entityType: 'NICPort', entityValue: '1' },
  ];
  const errors = () =>
    gpuFault('frayed', { checkName: 'InfiniBandDegradationCheck', isFatal: false, entitiesImpacted });
  await rig.send(errors(), errors(), errors());
  await rig.send(healthyFor(errors()));
  await rig.reaches('frayed', 'needs-attention', 'RepeatedNICDegradation');
  await rig.json('release', 'frayed', '--reason', 'a new cable');
  expect(await rig.outcome('frayed')).toBe('released');
});
