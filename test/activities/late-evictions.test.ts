import { expect, test } from 'vitest';
import type { Context } from '../../activities/context.js';
import { drainOnce } from '../../activities/drain-pass.js';
import { nextLease, withoutLease } from '../../core/drain/lease.js';
import { withEpisode } from '../../core/ledger.js';
import { stampAt } from '../../core/stamp.js';
import type { Kube } from '../../platform/kube/api.js';
import { Clock } from '../../tools/simulator/world/clock.js';
import { PROTECTED_LABEL } from '../../tools/simulator/world/cluster.js';
import { Outage, PERFECT_NETWORK, type Call } from '../../tools/simulator/world/network.js';
import { World } from '../../tools/simulator/world/world.js';
import { decide, fault, healthy, NOW, policyOf, snapshotOf } from '../core/support.js';

const call: Call = (effect, signal) =>
  signal?.aborted ? Promise.reject(new Outage('never sent')) : Promise.resolve().then(effect);
const network = { ...PERFECT_NETWORK, connect: () => ({ since: Date.now(), read: call, write: call }) };

/** A second worker is frozen just before it evicts a pod that a budget protects, and then the node recovers. */
async function recoverDuringFreeze(frozenMs: number) {
  const clock = new Clock(NOW);
  const policy = policyOf({ recovery: { settle: '0s' } });
  const world = new World(policy, { clock, network, fateOf: () => ({}), leastWaitWhileHeld: 0 });
  const { cluster } = world;
  cluster.addNode('n1', {});
  const uid = cluster.addPod('n1', 'ReplicaSet', { labels: { [PROTECTED_LABEL]: 'yes' } });
  const play = (work: (context: Context) => unknown, duration: number) => {
    clock.after(0, () => world.attempt(async (context) => work(context)));
    return clock.run(duration);
  };
  const frozen = (kube: Kube): Kube => {
    const create: Kube['create'] = (...args) => clock.sleep(frozenMs).then(() => kube.create(...args));
    return Object.assign(Object.create(kube) as Kube, { create });
  };
  const signal = new AbortController().signal;
  await play(() => world.send(fault({ generatedTimestamp: stampAt(clock.now) })), 6000);
  await play((context) => drainOnce({ ...context, kube: frozen(context.kube), node: 'n1', signal }), 100);
  await play(() => world.send(healthy({ generatedTimestamp: stampAt(clock.now) })), 900);
  return { clock, cluster, uid, isCordoned: () => cluster.nodes.get('n1')!.spec.unschedulable === true };
}

test('a release outwaits an eviction that may land, and a worker that thaws later evicts nothing', async () => {
  const { clock, cluster, uid, isCordoned } = await recoverDuringFreeze(70_000);
  await clock.run(13_000);
  expect(isCordoned()).toBe(true);
  await clock.run(2000);
  expect(isCordoned()).toBe(false);

  cluster.patchPod(uid, { metadata: { labels: null } });
  await clock.run(70_000);
  expect(cluster.podsOn('n1').map(({ metadata }) => metadata.deletionTimestamp)).toEqual([undefined]);
});

test('a release goes ahead as soon as the eviction has its answer', async () => {
  const { clock, isCordoned } = await recoverDuringFreeze(2000);
  expect(isCordoned()).toBe(true);
  await clock.run(2000);
  expect(isCordoned()).toBe(false);
});

test("a pass that has its answers gives back its own lease, and not another's", () => {
  const { ledger } = decide(snapshotOf());
  const first = nextLease(ledger, NOW);
  const second = nextLease(withEpisode(ledger, { drainLeaseUntil: first.until }), NOW);
  const both = withEpisode(ledger, { drainLeaseUntil: second.until });
  expect(withoutLease(both, first).episode?.drainLeaseUntil).toBe(second.until);
  expect(withoutLease(both, second).episode?.drainLeaseUntil).toBe(first.until);
});
