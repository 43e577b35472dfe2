import { describe, expect, test } from 'vitest';
import { stampAt } from '../../core/stamp.js';
import { FlakyNetwork } from './flaky-network.js';
import { CLEARING, Rack, RULE, WINDOW } from './rack.js';
import { Random } from './random.js';
import { MINUTE, SECOND } from './setup.js';

const HOUR = 60 * MINUTE;
const OTHERS = ['n1', 'n2', 'n3', 'n4', 'n5'];

/** The link of n6 fails. */
async function badLink(options?: Parameters<typeof Rack.start>[0]) {
  const rack = await Rack.start(options);
  await rack.pass(SECOND, () => (rack.report(OTHERS, 145), rack.report('n6', 149)));
  return rack;
}

async function noCause(options?: Parameters<typeof Rack.start>[0]) {
  const rack = await Rack.start(options);
  await rack.pass(WINDOW + MINUTE, () => rack.report(rack.names, 145));
  return rack;
}

describe('with one node at fault', () => {
  test('all are cordoned at once, it alone is drained and repaired after the window, and all return', async () => {
    const rack = await badLink();
    rack.afterRepair = () => rack.clear(rack.names);
    expect(rack.cordoned()).toEqual(rack.names);
    await rack.pass(WINDOW - 5 * SECOND);
    expect([rack.incident?.state, rack.drained.size]).toEqual(['gathering', 0]);

    await rack.pass(20 * SECOND);
    const { name } = rack.incident!;
    expect(rack.incident).toMatchObject({ state: 'repairing', causes: ['n6'] });
    expect(rack.status('n1')).toMatchObject({
      phase: 'held',
      incident: name,
      waitingFor: `the repair of n6, the cause of the incident ${name}`,
    });
    expect(rack.status('n6').incident).toBe(name);

    await rack.pass(2 * MINUTE);
    expect([rack.repaired, [...rack.drained], rack.cordoned()]).toEqual([['n6'], ['n6'], []]);
    expect(rack.incident).toMatchObject({ name, state: 'closed' });
  });

  test('a few that do not clear get their own repair, once they have had their time', async () => {
    const rack = await badLink();
    rack.afterRepair = (node) => rack.clear([node, 'n3', 'n4', 'n5']);
    await rack.pass(WINDOW + CLEARING - MINUTE);
    expect([rack.incident?.state, rack.repaired]).toEqual(['clearing', ['n6']]);
    await rack.pass(5 * MINUTE);
    expect([rack.incident?.state, rack.repaired.toSorted(), rack.cordoned()]).toEqual([
      'closed',
      ['n1', 'n2', 'n6'],
      [],
    ]);
  });

  test('many that do not clear ask a person, and stay unrepaired while that person releases them', async () => {
    const rack = await badLink();
    await rack.pass(HOUR);
    expect(rack.inPhase('needs-attention')).toEqual(['n1']);
    expect(rack.status('n1').waitingFor).toContain('the others have not cleared with n6');
    await rack.pass(HOUR, async () => (await rack.nodes.planRelease(['n1', 'n2', 'n3', 'n4'])).apply('mended'));
    expect([rack.inPhase('needs-attention'), rack.repaired]).toEqual([['n5'], ['n6']]);
  });

  test('the others wait while it climbs its ladder, and only it asks a person', async () => {
    const rack = await badLink({ settings: { remediation: { ladders: { RESTART_VM: ['reboot', 'reboot'] } } } });
    rack.afterRepair = (node) => rack.report(node, 149);
    await rack.pass(HOUR);
    expect([rack.repaired, rack.inPhase('needs-attention'), rack.inPhase('held')]).toEqual([
      ['n6', 'n6'],
      ['n6'],
      OTHERS,
    ]);
  });

  test('a member is repaired at once for a fault of its own, and no further for the shared one', async () => {
    const rack = await Rack.start();
    rack.afterRepair = (node) => rack.clear(node, 79);
    await rack.pass(MINUTE, () => (rack.report(rack.names, 145), rack.report('n1', 79)));
    expect(rack.repaired).toEqual(['n1']);
    await rack.pass(HOUR);
    expect([rack.repaired, rack.cordoned()]).toEqual([['n1'], rack.names]);
    expect(rack.world.database.breaker.state?.permits.filter(({ gate }) => gate === 'disrupt')).toEqual([]);
  });

  test('a person is asked if it is put on hold while others wait for it', async () => {
    const rack = await badLink();
    await rack.pass(HOUR, () => rack.nodes.hold('n6', 'RMA-1'));
    expect([rack.inPhase('needs-attention'), rack.repaired]).toEqual([['n1'], []]);
    await rack.pass(2 * MINUTE, () => rack.nodes.unhold('n6'));
    expect(rack.repaired).toEqual(['n6']);
  });

  test("a member's own fault is held against it, whichever clears first", async () => {
    const rack = await badLink();
    rack.afterRepair = (node) => (node === 'n1' ? rack.clear(node, 79) : rack.clear(rack.names));
    await rack.pass(HOUR, () => rack.report('n1', 79));
    const excused = [...rack.world.database.records.values()].flatMap((one) => (one.isBystander ? one.node : []));
    expect(excused.sort()).toEqual(['n2', 'n3', 'n4', 'n5']);
  });

  test('only the cause has it held against it', async () => {
    const rack = await Rack.start({ settings: { recovery: { repeatOffender: { episodes: 2, within: '7d' } } } });
    rack.afterRepair = () => rack.clear(rack.names);
    const fail = () => rack.pass(HOUR, () => (rack.report(OTHERS, 145), rack.report('n6', 149)));
    await fail().then(fail);
    expect([rack.cordoned(), rack.status('n6').waitingFor]).toEqual([
      ['n6'],
      expect.stringContaining('repeat offender'),
    ]);
  });

  test('a member that loses its label stays one', async () => {
    const rack = await badLink();
    await rack.pass(WINDOW + MINUTE, () =>
      rack.world.cluster.patchNode('n1', { metadata: { labels: { rack: null } } }),
    );
    expect(rack.repaired).toEqual(['n6']);
  });
});

test('a pattern that passes with its quiet period is a failure, and no false alarm', async () => {
  const patterns = [{ name: 'Twice', codes: '63', count: 2, within: '10m', isFatal: true, clearedBy: 'quiet' }];
  const rack = await Rack.start({ settings: { patterns } });
  for (const pause of [SECOND, HOUR]) await rack.pass(pause, () => rack.report('n1', 63, { isFatal: false }));
  expect([...rack.world.database.records.values()]).toMatchObject([{ kind: 'self-clear', outcome: 'released' }]);
});

describe('with no node that stands out', () => {
  test('none is drained or repaired, and one asks a person for all', async () => {
    const rack = await noCause();
    await rack.pass(HOUR);
    expect([rack.repaired, rack.drained.size, rack.inPhase('needs-attention')]).toEqual([[], 0, ['n1']]);
    expect(rack.status('n4').remedy).toContain(`lazaret incident release ${rack.incident!.name}`);
  });

  test.each([
    [2, ['n1', 'n2']],
    [3, []],
    [6, []],
  ])('%i causes get these repairs: %j', async (causes, repaired) => {
    const rack = await Rack.start();
    await rack.pass(HOUR, () => rack.names.forEach((node, index) => rack.report(node, index < causes ? 149 : 145)));
    expect(rack.repaired.toSorted()).toEqual(repaired);
  });

  test('a cause that comes late is repaired, and nobody is asked any more', async () => {
    const rack = await noCause();
    await rack.pass(MINUTE, () => rack.report('n4', 149));
    expect([rack.repaired, rack.inPhase('needs-attention')]).toEqual([['n4'], []]);
  });

  test('a member that comes late is held too', async () => {
    const rack = await Rack.start();
    await rack.pass(HOUR, () => rack.report(OTHERS, 145));
    await rack.pass(HOUR, () => rack.report('n6', 145));
    expect([rack.repaired, rack.status('n6').incident]).toEqual([[], rack.incident!.name]);
  });

  test('a retry repairs that node alone, and a retry in bulk none', async () => {
    const rack = await noCause();
    await rack.pass(HOUR, () => Promise.all(rack.names.map((node) => rack.nodes.retry(node, { inBulk: true }))));
    expect(rack.repaired).toEqual([]);
    await rack.pass(HOUR, () => rack.nodes.retry('n1'));
    expect([rack.repaired, rack.inPhase('needs-attention')]).toEqual([['n1'], ['n2']]);
  });

  test('a repair that a person asks for runs, and starts no ladder', async () => {
    const rack = await noCause();
    rack.afterRepair = (node) => rack.report(node, 145);
    await rack.pass(HOUR, () => rack.nodes.repair('n3', 'reboot', 'a try'));
    expect([rack.repaired, rack.status('n3').phase]).toEqual([['n3'], 'held']);
  });

  test('a retry of the incident repairs all, under the default budget', async () => {
    const rack = await noCause({ settings: { budgets: undefined } });
    await rack.pass(HOUR, () =>
      Promise.all(rack.names.map((node) => rack.nodes.letGo(node, rack.incident!.name, 'mended'))),
    );
    expect([rack.repaired, rack.cordoned(), rack.incident?.state]).toEqual([rack.names, [], 'closed']);
  });

  test('a node on hold does not speak for the incident', async () => {
    const rack = await noCause();
    await rack.pass(MINUTE, () => rack.nodes.hold('n1', 'T-1'));
    expect(rack.inPhase('needs-attention')).toEqual(['n2']);
  });

  test('without the rule, the incident closes and each is repaired', async () => {
    const rack = await noCause();
    await rack.pass(HOUR, () => rack.world.reload(rack.policyOf({ incidents: [] })));
    expect([rack.incident?.state, rack.repaired.toSorted()]).toEqual(['closed', rack.names]);
  });
});

describe('there is no incident, and an ordinary repair, for', () => {
  test('too few nodes, after the window', async () => {
    const rack = await Rack.start();
    await rack.pass(WINDOW - SECOND, () => rack.report(['n1', 'n2'], 145));
    expect([rack.cordoned(), rack.drained.size]).toEqual([['n1', 'n2'], 0]);
    await rack.pass(2 * MINUTE);
    expect([rack.repaired.toSorted(), rack.incident]).toEqual([['n1', 'n2'], undefined]);
  });

  test('reports that arrive together and are stamped too far apart', async () => {
    const rack = await Rack.start();
    await rack.pass(HOUR);
    const stamped = (index: number) => ({ generatedTimestamp: stampAt(rack.clock.now - index * 0.6 * WINDOW) });
    await rack.pass(HOUR, () => OTHERS.forEach((node, index) => rack.report(node, 145, stamped(index))));
    expect([rack.repaired.toSorted(), rack.incident]).toEqual([OTHERS, undefined]);
  });

  test('other faults, and nodes without the label, at once', async () => {
    const rack = await Rack.start();
    const loose = ['x1', 'x2', 'x3'];
    await rack.pass(SECOND, () => loose.forEach((node) => rack.add(node, {})));
    await rack.pass(MINUTE, () => (rack.report(loose, 145), rack.report(OTHERS, 79)));
    expect([rack.repaired.toSorted(), rack.world.database.incidents.size]).toEqual([[...OTHERS, ...loose], 0]);
  });
});

describe('the members leave the cause its way through', () => {
  test.each([
    ['maxUnhealthy', { budgets: [{ topologyKey: 'rack', maxDisrupting: 1, maxUnhealthy: '50%' }] }, 6],
    ['maxQuarantined', { budgets: [{ topologyKey: 'rack', maxQuarantined: 3 }] }, 3],
    ["the breaker's window", { breaker: { maxNodes: 3, duration: '1h' } }, 3],
  ])('%s, which holds all the same', async (_limit, settings, cordoned) => {
    const rack = await Rack.start({ settings });
    rack.afterRepair = () => rack.clear(rack.names);
    await rack.pass(30 * SECOND, () => rack.report(OTHERS, 145));
    await rack.pass(30 * SECOND, () => rack.report('n6', 149));
    expect(rack.cordoned()).toHaveLength(cordoned);
    await rack.pass(10 * MINUTE);
    expect([rack.repaired, rack.inPhase('healthy')]).toEqual([['n6'], rack.names]);
    expect(rack.world.database.breaker.state?.trip).toBeUndefined();
  });

  test('but the breaker trips if there is no cause', async () => {
    const rack = await noCause({ settings: { breaker: { maxNodes: 3, duration: '1h' } } });
    expect(rack.world.database.breaker.state?.trip).toBeDefined();
  });

  test('or at once, if the wave spans racks', async () => {
    const rack = await Rack.start({ settings: { breaker: { maxNodes: 3, duration: '1h' } } });
    await rack.pass(SECOND, () => rack.add('x1', { rack: 'r2' }));
    await rack.pass(10 * SECOND, () => rack.report([...rack.names, 'x1'], 145));
    expect(rack.world.database.breaker.state?.trip).toBeDefined();
  });

  test('and a person is asked even if only one node may be cordoned', async () => {
    const rack = await noCause({ settings: { budgets: [{ maxQuarantined: 1 }] } });
    expect([rack.cordoned(), rack.inPhase('needs-attention')]).toEqual([['n1'], ['n1']]);
  });
});

test('only the causes are repaired, in any order of delivery, with crashes, lost calls and lost wakes', async () => {
  const states = new Set<string | undefined>();
  for (let seed = 1; seed <= 25; seed++) {
    const random = new Random(seed);
    let network!: FlakyNetwork;
    const settings = {
      incidents: [{ ...RULE, within: '5m' }],
      budgets: [{ maxDisrupting: 1, maxUnhealthy: '50%', maxQuarantined: random.pick([3, 6]) }],
    };
    const rack = await Rack.start({ settings, network: (clock) => (network = new FlakyNetwork(clock, random)) });
    const { world, clock, names } = rack;
    const causes = names.filter(() => random.chance(0.2));
    const guilty = causes.length < 3 ? causes : [];
    const unmended = new Set(guilty);
    rack.afterRepair = (node) => (unmended.delete(node), rack.clear(unmended.size > 0 ? node : names));

    world.hasPass = random.chance(0.5);
    network.trouble = random.pick([0, 0.02, 0.05]);
    network.interfere = (node = random.pick(names)) =>
      Object.assign(world.workflows.get(node) ?? {}, { terminated: true });
    const emit = world.database.emit.bind(world.database) as (...args: unknown[]) => boolean;
    world.database.emit = (...args: unknown[]) =>
      (args[2] === 'wake' && random.chance(network.trouble * 5)) || emit(...args);
    rack.keepSweeping();
    for (const node of names) {
      const stamp = { generatedTimestamp: stampAt(clock.now + random.below(SECOND)) };
      const deliver = () => rack.report(node, causes.includes(node) ? 149 : 145, stamp);
      for (let copies = random.below(2); copies >= 0; copies--) clock.after(SECOND + random.below(MINUTE), deliver);
    }
    await rack.pass(15 * MINUTE);
    network.trouble = 0;
    await rack.pass(15 * MINUTE);

    const [state, asking] = guilty.length > 0 ? ['closed', 0] : ['needs-attention', 1];
    const seen = [[...new Set(rack.repaired)].sort(), rack.incident?.state, rack.inPhase('needs-attention').length];
    expect(seen, `seed ${seed}`).toEqual([guilty, state, asking]);
    states.add(rack.incident?.state);
  }
  expect(states.size).toBe(2);
});
