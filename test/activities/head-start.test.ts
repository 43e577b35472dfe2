import { describe, expect, test } from 'vitest';
import { BreakerClient } from '../../activities/breaker-client.js';
import { HeadStart } from '../../activities/head-start.js';
import { protectAndDecide } from '../../activities/protect.js';
import { stampAt } from '../../core/stamp.js';
import { foldArrivals } from '../../platform/store/fold-pending.js';
import { Clock } from '../../tools/simulator/world/clock.js';
import { PERFECT_NETWORK } from '../../tools/simulator/world/network.js';
import { World } from '../../tools/simulator/world/world.js';
import { fault, healthy, NOW, policyOf } from '../core/support.js';

/** A world in which no workflow starts. */
async function stage() {
  const clock = new Clock(NOW);
  const world = new World(policyOf(), { clock, network: PERFECT_NETWORK, fateOf: () => ({}), leastWaitWhileHeld: 0 });
  world.database.removeAllListeners('wake');
  for (let index = 1; index <= 10; index++) world.cluster.addNode(`n${index}`, {});
  await clock.run(5000);
  const context = world.contextOver(PERFECT_NETWORK.connect());
  const headStart = new HeadStart(context);
  const within = async (work) => {
    let result;
    clock.after(0, async () => (result = await work()));
    await clock.run(10);
    return result;
  };
  const faultOn = (nodeName) => fault({ nodeName, generatedTimestamp: stampAt(clock.now) });
  const fold = async (event) => {
    const { nodeName } = event;
    const { newCase } = await foldArrivals(
      context.store,
      nodeName,
      [event],
      world.policy,
      headStart.ledgerOf(nodeName),
    );
    if (newCase) headStart.begin(newCase);
    return headStart.take(nodeName);
  };
  return {
    world,
    within,
    faultOn,
    lookAhead: (node) => within(() => headStart.lookAhead([faultOn(node)])),
    fold: (event) => within(() => fold(event)),
    arrive: (node) => within(() => (headStart.lookAhead([faultOn(node)]), fold(faultOn(node)))),
    protect: (node, storedSnapshot) =>
      within(() => protectAndDecide({ ...context, node, signal: new AbortController().signal }, storedSnapshot)),
  };
}

describe('a head start', () => {
  test('gets the permit, and leaves the cordon to the workflow', async () => {
    const { world, arrive, protect } = await stage();
    const storedSnapshot = await arrive('n1');
    expect(world.database.breaker.state.permits).toMatchObject([{ node: 'n1', grantedAt: expect.any(Number) }]);
    expect(world.cluster.nodes.get('n1').spec.unschedulable).toBeUndefined();

    expect(await protect('n1', storedSnapshot)).toMatchObject({ did: 'quarantined', kind: 'drain' });
    expect(world.cluster.nodes.get('n1').spec.unschedulable).toBe(true);
  });

  test('is not for the second fault of a burst, which the workflow handles alone', async () => {
    const { world, arrive, protect } = await stage();
    await arrive('n1');
    expect(await arrive('n2')).toBeUndefined();
    expect(world.database.stored('n2').ledger.episode).toBeUndefined();
    expect(await protect('n2')).toMatchObject({ did: 'quarantined' });
  });

  test("does not give a successor's fault to the machine that it has read", async () => {
    const { world, lookAhead, fold, faultOn } = await stage();
    await lookAhead('n1');
    world.cluster.deleteNode('n1');
    world.cluster.addNode('n1', {});
    expect(await fold(faultOn('n1'))).toBeUndefined();
    expect(world.database.stored('n1').ledger.machine).toBeUndefined();
  });

  test('does not hide a clear that has come since from the next decision', async () => {
    const { world, arrive, fold, protect } = await stage();
    const storedSnapshot = await arrive('n1');
    await fold(healthy({ generatedTimestamp: stampAt(world.clock.now) }));
    const decision = await protect('n1', storedSnapshot);
    expect(world.database.stored('n1').ledger.faults).toEqual([]);
    expect(decision.kind).toMatch(/release|close/);
  });
});

test('a head start that the workflow is slow to take is thrown away', async () => {
  const { world, lookAhead, fold } = await stage();
  const event = fault({ generatedTimestamp: stampAt(world.clock.now) });
  await lookAhead('n1');
  await world.clock.run(500);
  expect(await fold(event)).toBeUndefined();
  expect(world.database.stored('n1').ledger.faults).toHaveLength(1);
});

describe('a request for a permit', () => {
  const request = { node: 'n1', uid: 'u1', gate: 'quarantine', episode: 1, round: 0, since: NOW };

  test.for([
    ['its permit', { grantedAt: NOW }, true],
    ['a refusal', {}, false],
    ["another round's permit", { grantedAt: NOW, round: 1 }, false],
  ])('whose books are saved here with %s', async ([, fields, early]) => {
    const store = { fleet: {} };
    const permits = [{ ...request, ...fields }];
    const line = new BreakerClient({ ask: async () => (store.fleet.onStateSaved({ permits }), [{}]) }, store);
    expect(await line.askInHaste(request)).toEqual(early ? { permits } : undefined);
  });

  test.for([
    ['quarantine', 'waits'],
    ['disrupt', 'goes'],
  ])("is granted at the %s gate, and the breaker's reply %s", async ([gate, expected]) => {
    const store = { fleet: {} };
    const permits = [{ ...request, gate, grantedAt: NOW }];
    const line = new BreakerClient({ ask: async () => (store.fleet.onStateSaved({ permits }), [{}]) }, store);
    await line.askInHaste({ ...request, gate });
    const passed = line.letCordonPass().then(() => 'goes');
    // A tick runs once all promises that can settle have done so, and before any timer.
    const stillWaiting = new Promise((resolve) => process.nextTick(resolve, 'waits'));
    expect(await Promise.race([passed, stillWaiting])).toBe(expected);
    expect(await passed).toBe('goes');
  });
});
