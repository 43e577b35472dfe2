import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { protect } from '../../activities/protect.js';
import { Outage, PERFECT_NETWORK, type Call, type Link } from '../../tools/simulator/world/network.js';
import { NODES, stage } from './stage.js';

const HOUR = 3_600_000;
const ROOM_FOR_TWO = { budgets: [{ name: 'fleet', maxQuarantined: 2 }] };
const NO_REPAIR = { recommendedAction: 'CONTACT_SUPPORT' } as const;

type Stage = Awaited<ReturnType<typeof stage>>;

/** A link on which `mishap` comes before the call with this number. */
function linkWith(call: number, mishap: () => Promise<unknown>) {
  let calls = 0;
  const over: Call = async (effect, signal) => {
    if (calls++ === call) await mishap();
    if (signal?.aborted) throw new Outage('the call was never sent');
    return effect();
  };
  return { link: { since: Date.now(), read: over, write: over } satisfies Link, wasReached: () => calls > call };
}

/** Reports the faults, and runs the only pass over this link. */
function passOver({ world, clock, play, fault }: Stage, link: Link, nodes = NODES) {
  world.hasPass = false;
  return play(async () => {
    for (const node of nodes) fault(node, NO_REPAIR);
    await clock.sleep(10);
    await protect(world.contextOver(link), (milliseconds) => clock.sleep(milliseconds));
  });
}

test('the pass cordons those that get a permit before any workflow has started', async () => {
  const { world, play, fault, cordoned, ledger } = await stage(ROOM_FOR_TWO);
  const woken: string[] = [];
  world.database.removeAllListeners('wake').on('wake', (node) => woken.push(node));
  await play(() => NODES.forEach((node) => fault(node)));

  expect(cordoned()).toEqual(['n1', 'n2']);
  expect(NODES.map((node) => ledger(node).status?.phase)).toEqual(['quarantined', 'quarantined', 'held', 'held']);
  expect(woken.sort()).toEqual(NODES);
  expect(NODES.filter((node) => ledger(node).urgent || ledger(node).awaitsMarksSince)).toEqual([]);
  expect(ledger('n3').episode?.marking).toBeUndefined();
});

test('within one batch, the earlier faults get the scarce permits', async () => {
  const { world, clock, play, fault, cordoned } = await stage(ROOM_FOR_TWO);
  world.hasPass = false;
  await play(async (context) => {
    for (const node of NODES.toReversed()) {
      fault(node, NO_REPAIR);
      await clock.sleep(5);
    }
    await protect(context, (milliseconds) => clock.sleep(milliseconds));
  });
  expect(cordoned()).toEqual(['n3', 'n4']);
});

test.for([{ dryRun: true }, { quarantine: { skipNodeLabels: [{ key: 'name', value: 'n1' }] } }])(
  'the pass leaves a node to its workflow at once under %j',
  async (settings) => {
    const { play, fault, cordoned, ledger } = await stage(settings);
    await play(() => fault('n1'));
    expect([cordoned(), ledger('n1').status?.phase]).toEqual([[], expect.stringMatching(/held|opted-out/)]);
  },
);

test("a Node that does not answer holds up no other, and is its workflow's at once", async () => {
  const staged = await stage();
  // The first call finds the urgent ledgers, the next ones read them, and then comes the Node n1.
  await passOver(staged, linkWith(1 + NODES.length, () => staged.clock.sleep(HOUR)).link);
  expect(staged.cordoned()).toEqual(NODES);
});

describe('whichever call of the pass meets', () => {
  async function atEachCall(check: (call: number) => Promise<boolean>) {
    let call = 0;
    while (await check(call)) call++;
    expect(call).toBeGreaterThan(8);
  }

  test('a crash, the workflows cordon as many as the budget allows, and release them', () =>
    atEachCall(async (call) => {
      const staged = await stage(ROOM_FOR_TWO);
      const { link, wasReached } = linkWith(call, () => {
        link.read = link.write = () => Promise.reject(new Outage('the worker has died'));
        return Promise.reject(new Outage('the worker has died'));
      });
      await passOver(staged, link);
      await staged.clock.run(16_000);
      expect(staged.cordoned()).toHaveLength(2);
      await staged.play(() => NODES.forEach((node) => staged.clear(node)), 60_000);
      expect([staged.cordoned(), staged.world.database.breaker.state?.permits]).toEqual([[], []]);
      return wasReached();
    }));

  test.for([3000, 12_000, 20_000, HOUR])(
    'a stall of %i ms, during which the fault clears, no mark is left or set late',
    (stall) =>
      atEachCall(async (call) => {
        const staged = await stage();
        const { world, clock, ledger } = staged;
        const marksWithoutEpisode: string[] = [];
        world.cluster.on(
          'patched',
          (_before, { metadata: { name } }) => ledger(name).episode || marksWithoutEpisode.push(name),
        );
        const { link, wasReached } = linkWith(call, () => clock.sleep(stall));
        await passOver(staged, link, ['n1']);
        await staged.play(() => staged.clear('n1'), 2 * HOUR);
        expect([marksWithoutEpisode, staged.cordoned(), ledger('n1').episode]).toEqual([[], [], undefined]);
        expect(world.database.breaker.state?.permits ?? []).toEqual([]);
        return wasReached();
      }),
  );

  test("the node's workflow, the node is marked once", () =>
    atEachCall(async (call) => {
      const staged = await stage();
      const { world, clock } = staged;
      let patches = 0;
      world.cluster.on('patched', () => patches++);
      const { link, wasReached } = linkWith(call, () => (world.database.emit('wake', 'n1', 'wake'), clock.sleep(100)));
      await passOver(staged, link, ['n1']);
      expect([patches, staged.ledger('n1').episode?.number, staged.ledger('n1').status?.phase]).toEqual([
        1,
        1,
        'needs-attention',
      ]);
      return wasReached();
    }));

  test('a repeat of the fault, the pass still cordons the node', () =>
    atEachCall(async (call) => {
      const staged = await stage();
      staged.world.database.removeAllListeners('wake');
      const { link, wasReached } = linkWith(call, () => (staged.fault('n1', NO_REPAIR), staged.clock.sleep(10)));
      await passOver(staged, link, ['n1']);
      expect(staged.cordoned()).toEqual(['n1']);
      expect(staged.ledger('n1').faults[0]?.sightings).toHaveLength(wasReached() ? 2 : 1);
      return wasReached();
    }));
});

test('if the pass never ran, every result would be the same', async () => {
  const anyEvent = fc.record({
    node: fc.constantFrom(...NODES),
    kind: fc.constantFrom('fault', 'fault', 'clear'),
    checkName: fc.constantFrom('Xid', 'Link'),
    recommendedAction: fc.constantFrom('RESTART_VM', 'CONTACT_SUPPORT'),
  });
  async function resultsOf(events: { node: string; kind: 'fault' | 'clear' }[], hasPass: boolean) {
    const staged = await stage({ ...ROOM_FOR_TWO, breaker: { percentage: 100, maxNodes: 3 } }, PERFECT_NETWORK);
    staged.world.hasPass = hasPass;
    const results = [];
    for (const { node, kind, ...fields } of events) {
      await staged.play(() => staged[kind](node, fields), 100_000);
      results.push(
        NODES.map((name) => {
          const { status, lastEpisode, orders } = staged.ledger(name);
          const { spec } = staged.world.cluster.nodes.get(name)!;
          return [spec, status?.reason?.code, lastEpisode?.outcome, orders.map(({ state }) => state)];
        }),
      );
    }
    return results;
  }
  await fc.assert(
    fc.asyncProperty(fc.array(anyEvent, { minLength: 6, maxLength: 12 }), async (events) => {
      expect(await resultsOf(events, true)).toEqual(await resultsOf(events, false));
    }),
    { seed: 16, numRuns: 25 },
  );
});

test('faults for names that no Node has cost no workflow and few calls, and a real one goes first', async () => {
  const { world, clock, play, fault, cordoned, ledger } = await stage();
  const woken: string[] = [];
  world.database.removeAllListeners('wake').on('wake', (node) => woken.push(node));
  world.hasPass = false;
  const ghosts = Array.from({ length: 500 }, (_, index) => `ghost-${index}`);
  let reads = 0;
  await play(async (context) => {
    for (const node of [...ghosts, 'n1']) fault(node);
    await clock.sleep(10);
    const find = (path: string) => (reads++, context.kube.find(path));
    await protect({ ...context, kube: Object.assign(Object.create(context.kube), { find }) }, (ms) => clock.sleep(ms));
  }, 60_000);

  expect([cordoned(), woken, reads]).toEqual([['n1'], ['n1'], 21]);
  expect(ghosts.filter((node) => ledger(node).urgent || ledger(node).faulty)).toEqual([]);
  expect(ledger('ghost-0').faults).toEqual([]);
});

test('a Node that the cache lacks is cordoned all the same', async () => {
  const { world, clock, play, fault, cordoned } = await stage();
  world.hasPass = false;
  await play(async (context) => {
    for (const node of [...Array.from({ length: 30 }, (_, index) => `ghost-${index}`), 'n1']) fault(node, NO_REPAIR);
    await clock.sleep(10);
    // It arrives while its name is being set aside.
    const objects = new Map([...context.nodes.objects].filter(([name]) => name !== 'n1'));
    const setAside = (names: string[]) => {
      objects.set('n1', context.nodes.objects.get('n1')!);
      return context.store.absent.setAside(names);
    };
    const store = { ...context.store, absent: { setAside } };
    await protect({ ...context, store, nodes: { ...context.nodes, objects } } as never, (ms) => clock.sleep(ms));
  });
  expect(cordoned()).toEqual(['n1']);
});
