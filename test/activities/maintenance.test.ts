import { describe, expect, test } from 'vitest';
import { Fleet } from '../../client/fleet.js';
import { Maintenances } from '../../client/maintenances.js';
import { Nodes } from '../../client/nodes.js';
import type { MaintenanceTerms } from '../../core/maintenance/maintenance.js';
import { summaryOf } from '../../core/maintenance/view.js';
import { viewOf } from '../../core/view.js';
import { Clock } from '../../tools/simulator/world/clock.js';
import { PERFECT_NETWORK } from '../../tools/simulator/world/network.js';
import { World } from '../../tools/simulator/world/world.js';
import { stampAt } from '../../core/stamp.js';
import { fault, healthy, NOW, policyOf } from '../core/support.js';
import { beginMaintenance } from '../simulation/maintenances.js';
import { MINUTE, SECOND } from '../simulation/setup.js';

const HOUR = 60 * MINUTE;
const POWER_CYCLE = { provider: 'webhook', url: 'https://bmc.example.com', secretEnv: 'S', effect: 'reboot' };

/** A pool whose reboots take a minute, and cure their node. */
async function pool(size: number, settings: object = {}) {
  const clock = new Clock(NOW);
  const names = Array.from({ length: size }, (_, index) => `n${index + 1}`);
  const fates = new Map<string, object>();
  const send = (event: typeof fault, nodeName: string) =>
    world.send(event({ nodeName, generatedTimestamp: stampAt(clock.now) }));
  const world: World = new World(policyOf(settings), {
    clock,
    network: PERFECT_NETWORK,
    fateOf: ({ node }) => ({
      ...{ startsAfter: SECOND, takes: MINUTE, succeeds: true },
      onFinish: () => clock.after(2 * SECOND, () => send(healthy, node)),
      ...fates.get(node),
    }),
    leastWaitWhileHeld: 0,
  });
  const { cluster, database } = world;
  const { store } = world.contextOver(PERFECT_NETWORK.connect());
  const cordoned = () => names.filter((node) => cluster.nodes.get(node)?.spec.unschedulable);
  const seen = { repairs: [] as string[], cordonedTogether: [] as number[] };
  cluster.on('requested', ({ node, action }) => seen.repairs.push(action === 'reboot' ? node : `${node} ${action}`));
  cluster.on('patched', (before, after) => {
    if (after.spec.unschedulable && !before.spec.unschedulable) seen.cordonedTogether.push(cordoned().length);
  });
  const pass = (time: number, action?: () => unknown) => (action && clock.after(0, action), clock.run(time));
  await pass(5 * SECOND, () => names.forEach((node) => cluster.addNode(node, { 'nvidia.com/gpu.present': 'true' })));
  return {
    ...{ world, cluster, clock, names, fates, cordoned, pass },
    ...seen,
    nodes: new Nodes(store, 'sam'),
    fleet: new Fleet(store, 'sam'),
    maintenances: new Maintenances(store, 'sam'),
    start: (terms: Partial<MaintenanceTerms> = {}, some = names) => beginMaintenance(world, some, terms),
    fail: (node: string) => send(fault, node),
    summary: (name = 'm') => summaryOf(database.maintenances.get(name)!.maintenance),
    status: (node: string) => viewOf(database.stored(node).ledger, clock.now),
  };
}

describe('a maintenance', () => {
  test('takes its first node alone, idle nodes before busy ones, and then several at a time', async () => {
    const p = await pool(7);
    p.cluster.addPod('n1', 'ReplicaSet');
    await p.pass(HOUR, () => p.start({ maxParallel: 3 }));
    expect(p.repairs).toEqual(['n2', 'n3', 'n4', 'n5', 'n6', 'n7', 'n1']);
    expect(p.cordonedTogether.slice(0, 4)).toEqual([1, 1, 2, 3]);
    expect([Math.max(...p.cordonedTogether), p.summary().state, p.cordoned()]).toEqual([3, 'done', []]);
  });

  test('cordons no node that a budget would leave waiting, and is no sign of ill health', async () => {
    const p = await pool(6, { budgets: [{ maxDisrupting: 2, maxUnhealthy: 1 }], breaker: { maxNodes: 1 } });
    await p.pass(HOUR, () => p.start({ maxParallel: 6 }));
    expect([p.repairs.length, Math.max(...p.cordonedTogether), p.summary().state]).toEqual([6, 2, 'done']);
  });

  test('lets a faulty node go first', async () => {
    const p = await pool(5, { budgets: [{ maxDisrupting: 1 }] });
    await p.pass(90 * SECOND, () => p.start({ maxParallel: 4 }, ['n1', 'n2', 'n3', 'n4']));
    await p.pass(HOUR, () => p.fail('n5'));
    expect(p.repairs).toEqual(['n1', 'n2', 'n5', 'n3', 'n4']);
  });

  test('spends no attempt of a fault that comes later', async () => {
    const p = await pool(1, { remediation: { ladders: { RESTART_VM: ['reboot'] } } });
    await p.pass(5 * MINUTE, () => p.start());
    await p.pass(5 * MINUTE, () => p.fail('n1'));
    expect([p.repairs, p.status('n1').outcome]).toEqual([['n1', 'n1'], 'released']);
  });

  test.for([
    [0, ['n1', 'n2']],
    [1, ['n1', 'n2', 'n3', 'n4']],
  ] as const)(
    'that allows %i failures halts at one more, and keeps the failed nodes out',
    async ([maxFailures, tried]) => {
      const p = await pool(5);
      for (const node of ['n2', 'n4']) p.fates.set(node, { onFinish: () => p.cluster.setReady(node, false) });
      await p.pass(3 * HOUR, () => p.start({ maxFailures }));
      expect(p.repairs).toEqual(tried);
      expect(p.summary()).toMatchObject({ state: 'halted', needsPerson: true, counts: { failed: maxFailures + 1 } });
      expect(p.status('n2').phase).toBe('needs-attention');

      p.fates.clear();
      await p.pass(HOUR, () => p.maintenances.resume('m'));
      expect([p.repairs, p.summary().state]).toEqual([p.names, 'done']);
    },
  );

  test('that is paused sees its cordoned node through and begins no other, until it is resumed', async () => {
    const p = await pool(3);
    await p.pass(30 * SECOND, () => p.start());
    await p.pass(HOUR, () => p.maintenances.pause('m'));
    expect([p.repairs, p.cordoned(), p.summary().counts]).toMatchObject([['n1'], [], { done: 1, waiting: 2 }]);
    await p.pass(HOUR, () => p.maintenances.resume('m'));
    expect([p.repairs, p.summary().state]).toEqual([p.names, 'done']);
  });

  test('that is cancelled ends its drain, and dismisses no fault', async () => {
    const p = await pool(2);
    for (const node of p.names) p.cluster.addPod(node, 'Job');
    await p.pass(MINUTE, () => p.start());
    expect(p.status('n1').phase).toBe('draining');
    await p.pass(MINUTE, () => p.maintenances.cancel('m'));
    expect([p.cordoned(), p.summary().counts.cancelled]).toEqual([[], 2]);

    await p.pass(MINUTE, () => p.start({ name: 'again' }));
    await p.pass(MINUTE, () => p.fail('n1'));
    await p.pass(HOUR, () => p.maintenances.cancel('again'));
    expect([p.cordoned(), p.status('n1').faults.map(({ checkName }) => checkName), p.repairs]).toEqual([
      ['n1'],
      ['GpuXidError'],
      [],
    ]);
  });

  test('skips a node that stays on hold, and takes it up when it is resumed', async () => {
    const p = await pool(3);
    await p.pass(MINUTE, () => p.nodes.hold('n1', 'RMA-1'));
    await p.pass(HOUR, () => p.start());
    expect([p.repairs, p.summary()]).toMatchObject([['n2', 'n3'], { state: 'done', counts: { skipped: 1 } }]);
    await p.pass(MINUTE, () => p.nodes.unhold('n1'));
    await p.pass(HOUR, () => p.maintenances.resume('m'));
    expect([p.repairs, p.summary().counts.done]).toEqual([['n2', 'n3', 'n1'], 3]);
  });

  test('shares its nodes with another, and each gets each node once', async () => {
    const p = await pool(3);
    p.cluster.on('requested', ({ node }) => {
      const running = [...p.cluster.requests.values()].filter(
        (work) => work.node === node && work.phase !== 'Succeeded',
      );
      expect(running).toHaveLength(1);
    });
    await p.pass(HOUR, () => Promise.all(['a', 'b'].map((name) => p.start({ name, maxParallel: 3 }))));
    expect(p.repairs.toSorted()).toEqual(['n1', 'n1', 'n2', 'n2', 'n3', 'n3']);
    expect(['a', 'b'].map((name) => p.summary(name).counts.done)).toEqual([3, 3]);
  });

  test('does nothing before its start', async () => {
    const p = await pool(1);
    await p.pass(HOUR - MINUTE, () => p.start({ notBefore: p.clock.now + HOUR }));
    expect([p.summary().state, p.status('n1').phase]).toEqual(['waiting', 'healthy']);
    await p.pass(5 * MINUTE);
    expect(p.summary().state).toBe('done');
  });
});

describe('a deadline', () => {
  test('asks a person before it is missed, and passes no limit', async () => {
    const p = await pool(1);
    await p.pass(SECOND, () => p.fleet.pause('freeze', 'a launch'));
    await p.pass(HOUR, () => p.start({ deadline: p.clock.now + 2 * HOUR }));
    expect([p.summary().needsPerson, p.status('n1').phase]).toEqual([false, 'held']);
    await p.pass(40 * MINUTE);
    expect([p.summary().needsPerson, p.status('n1').waitingFor]).toEqual([
      true,
      expect.stringContaining('may miss its deadline'),
    ]);
    await p.pass(HOUR);
    expect([p.repairs, p.cordoned()]).toEqual([[], []]);
  });

  test("of a cloud's leaves the node in service until its drain has to begin, and is met", async () => {
    const drain = {
      notice: { period: '15m' },
      timeout: '1h',
      policies: [{ mode: 'DeleteAfterTimeout', timeout: '2h' }],
    };
    const p = await pool(1, { drain });
    p.cluster.addPod('n1', 'Job');
    await p.pass(8 * HOUR, () => p.start({ deadline: p.clock.now + 12 * HOUR, notice: { cloud: 'gke', key: 'k' } }));
    expect([p.summary().state, p.cordoned()]).toEqual(['waiting', []]);
    await p.pass(4 * HOUR - MINUTE);
    expect([p.summary().state, p.repairs]).toEqual(['done', ['n1']]);
  });
});

describe('lazaret repair', () => {
  test('on each node of a rack is a rolling reboot', async () => {
    const p = await pool(18, { budgets: [{ maxDisrupting: 1, maxUnhealthy: '50%' }] });
    await p.pass(HOUR, () => Promise.all(p.names.map((node) => p.nodes.repair(node, 'reboot', 'firmware'))));
    expect([p.repairs.length, Math.max(...p.cordonedTogether), p.cordoned()]).toEqual([18, 1, []]);
  });

  test('can be taken back while it waits', async () => {
    const p = await pool(2, { budgets: [{ maxDisrupting: 1 }] });
    await p.pass(10 * SECOND, () => Promise.all(p.names.map((node) => p.nodes.repair(node, 'reboot', 'firmware'))));
    await p.pass(HOUR, () => p.nodes.cancelRepair('n2'));
    expect([p.repairs, p.status('n2').phase]).toEqual([['n1'], 'healthy']);
  });

  test.for([
    [false, ['n1']],
    [true, ['n1', 'n1 power-cycle']],
  ] as const)('with now: %s follows a reboot that hangs with %j', async ([now, repairs]) => {
    const p = await pool(1, { remediation: { actions: { 'power-cycle': POWER_CYCLE } } });
    p.fates.set('n1', { takes: 10 * HOUR });
    await p.pass(MINUTE, () => p.fail('n1'));
    p.fates.clear();
    await p.pass(5 * MINUTE, () => p.nodes.repair('n1', 'power-cycle', 'it hangs', { now }));
    expect(p.repairs).toEqual(repairs);
  });
});
