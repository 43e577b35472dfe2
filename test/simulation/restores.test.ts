import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { sweep } from '../../activities/sweep.js';
import { Nodes } from '../../client/nodes.js';
import type { Restore, Stops } from '../../core/controls.js';
import { lostStops, recount, withStops } from '../../core/restore/reconcile-limits.js';
import { reconcileNode } from '../../core/restore/reconcile-node.js';
import { recordOfRequest, type FoundRequest } from '../../core/restore/requests.js';
import { viewOf } from '../../core/view.js';
import { readMarks } from '../../nvsentinel/handover/annotations.js';
import { readSnapshot } from '../../platform/snapshot.js';
import type { Work } from '../../tools/simulator/world/cluster.js';
import { NODES, stage } from '../activities/stage.js';
import { policyOf } from '../core/support.js';
import { ANY_JOB } from '../support/repairs.js';

const [SECOND, MINUTE] = [1000, 60_000];
const ONE_AT_A_TIME = { budgets: [{ name: 'fleet', maxDisrupting: 1 }] };
const WITH_WEBHOOK = {
  remediation: {
    actions: { bmc: { provider: 'webhook', effect: 'reboot', url: 'http://127.0.0.1:1', secretEnv: 'S' } },
  },
};

/** The simulated world with a database that can be copied and restored, and monitors that clear a fault after a reboot. */
async function restorable(settings: object = {}) {
  const scene = await stage(settings);
  const { world, clock, play, ledger } = scene;
  const { database, cluster } = world;
  const requests: (FoundRequest & { work: Work })[] = [];
  const deeds: string[] = [];
  const isOver = ({ phase }: Work) => phase === 'Succeeded' || phase === 'Failed';
  const underWay = () => requests.map(({ work }) => work).filter((work) => !isOver(work));
  let hasMonitors = true;

  cluster.on('requested', (work) => {
    const request = ledger(work.node).orders.find(({ name }) => name === work.name)!;
    requests.push({ name: work.name, createdAt: clock.now, record: recordOfRequest(request), work });
    if (work.effect) deeds.push(`${work.node} rebooted${underWay().length > 1 ? ' beside another' : ''}`);
  });
  cluster.on('podRemoved', ({ spec }) => deeds.push(`${spec.nodeName} drained`));
  cluster.on('patched', (before, { spec, metadata: { name } }) => {
    const isEarly = underWay().some(({ node }) => node === name);
    if (before.spec.unschedulable && !spec.unschedulable) deeds.push(`${name} released${isEarly ? ' too early' : ''}`);
  });
  cluster.on('landed', ({ node }) => clock.after(2 * MINUTE, () => hasMonitors && scene.clear(node)));
  const wakeAll = () => NODES.forEach((node) => database.emit('wake', node, 'wake'));

  return {
    ...scene,
    deeds,
    view: (node: string) => viewOf(ledger(node), clock.now),
    muteMonitors: () => (hasMonitors = false),
    operate: (command: (nodes: Nodes) => Promise<unknown>, time = 10 * MINUTE) =>
      play(({ store }) => command(new Nodes(store, 'ada')), time),
    copy: () => ({ ledgers: new Map(database.ledgers), breaker: database.breaker }),
    restore(copy?: { ledgers: typeof database.ledgers; breaker: typeof database.breaker }, stops?: Stops) {
      database.ledgers.clear();
      for (const [node, stored] of copy?.ledgers ?? []) database.ledgers.set(node, stored);
      database.breaker = copy?.breaker ?? {};
      const restore: Restore = { noticedAt: clock.now, lostUntil: clock.now, lost: [], stops };
      database.controls = { pauses: [], silences: [], restore };
      return play(wakeAll, SECOND);
    },
    async reconcile() {
      const verdicts: Record<string, string> = {};
      await play(async (context) => {
        const { store, namespace } = context;
        const restore = database.controls.restore!;
        const stops = lostStops(restore, database.breaker.state, database.controls, clock.now);
        for (const node of NODES) {
          const { stored, snapshot } = await readSnapshot({ ...context, node }, world.policy);
          const found = requests.filter(({ work }) => work.node === node && cluster.stands(work));
          const traces = { events: readMarks(snapshot.node!, clock.now).events, requests: found, namespace };
          const reconciled = reconcileNode(snapshot, traces, restore);
          await store.ledgers.save(stored, reconciled.ledger);
          if (reconciled.verdict) verdicts[node] = reconciled.verdict.code;
        }
        const before = await store.fleet.breaker();
        const all = { ledgers: NODES.map(ledger), nodes: [...cluster.nodes.values()], stops };
        await store.fleet.saveBreaker(before, recount(before.state, all, world.policy, clock.now), []);
        const reconciled = { by: 'ada', at: clock.now, reason: '' };
        database.controls = { ...withStops(database.controls, stops), restore: { ...restore, reconciled } };
        wakeAll();
      }, SECOND);
      return verdicts;
    },
  };
}

test('whenever the copy is made and restored, each fault costs one reboot at most, within the budget', async () => {
  const seconds = (max: number) => fc.nat(max).map((count) => count * SECOND);
  const plans = fc.record({
    maxQuarantined: fc.constantFrom(2, 4),
    faultsAt: fc.tuple(...NODES.map(() => seconds(500))),
    copyAt: fc.option(seconds(400)),
    lostFor: seconds(500),
    standsStillFor: seconds(200),
  });
  const seen = new Set<string>();
  const property = fc.asyncProperty(plans, async ({ maxQuarantined, faultsAt, copyAt, lostFor, standsStillFor }) => {
    const scene = await restorable({ budgets: [{ name: 'fleet', maxDisrupting: 1, maxQuarantined }] });
    const { clock, world, deeds } = scene;
    NODES.forEach((node, index) => clock.after(faultsAt[index]!, () => scene.fault(node)));
    await clock.run(copyAt ?? 0);
    const copy = copyAt === null ? undefined : scene.copy();
    await clock.run(lostFor);

    const before = [...deeds];
    await scene.restore(copy);
    await clock.run(standsStillFor);
    expect(deeds).toEqual(before);
    const verdicts = await scene.reconcile();
    for (const verdict of Object.values(verdicts)) seen.add(verdict);
    for (const node of NODES) if (verdicts[node] === 'released') world.cluster.addPod(node, 'ReplicaSet');
    const kept = NODES.filter((node) => verdicts[node] === 'kept');
    await clock.run(60 * MINUTE);

    expect(scene.cordoned()).toEqual(expect.arrayContaining(kept));
    expect(deeds.filter((deed) => !/^n\d (rebooted|released)$/.test(deed))).toEqual([]);
    expect(new Set(deeds.filter((deed) => deed.endsWith('rebooted'))).size).toBe(
      deeds.filter((deed) => deed.endsWith('rebooted')).length,
    );
    // What is still out asks for a person, whose word ends the wait.
    for (let round = 0; round < NODES.length; round++) {
      const out = scene.cordoned();
      for (const node of out) expect(scene.view(node).phase).toBe('needs-attention');
      await scene.operate(async (nodes) => (await nodes.planRelease(out)).apply('looked at'), out.length * 10 * MINUTE);
    }
    expect([scene.cordoned(), world.database.breaker.state?.permits]).toEqual([[], []]);
  });
  await fc.assert(property, { seed: 1, numRuns: Number(process.env.RESTORE_RUNS ?? 25) });
  expect([...seen]).toEqual(expect.arrayContaining(['followed', 'kept', 'released']));
});

describe('after a restore', () => {
  test('a reboot that is under way is followed, and keeps the budget from a new fault until its release', async () => {
    const scene = await restorable(ONE_AT_A_TIME);
    await scene.play(() => scene.fault('n1'), 10 * SECOND);
    await scene.restore();
    await scene.play(() => scene.fault('n2'));
    expect(await scene.reconcile()).toEqual({ n1: 'followed' });
    await scene.clock.run(20 * MINUTE);
    expect(scene.deeds).toEqual(['n1 rebooted', 'n1 released', 'n2 rebooted', 'n2 released']);
  });

  test('a fault whose clear may be lost gets no second reboot, until a person says so of this very node', async () => {
    const scene = await restorable();
    scene.muteMonitors();
    await scene.play(() => scene.fault('n1'), 10 * SECOND);
    await scene.restore();
    await scene.reconcile();
    await scene.operate((nodes) => nodes.retry('n1', { inBulk: true }), 120 * MINUTE);
    expect([scene.deeds, scene.view('n1').phase]).toEqual([['n1 rebooted'], 'needs-attention']);
    await scene.operate((nodes) => nodes.retry('n1'));
    expect(scene.deeds).toEqual(['n1 rebooted', 'n1 rebooted']);
  });

  test('a node that was released since the copy is repaired for its next fault, under a name that is new', async () => {
    const scene = await restorable();
    const copy = scene.copy();
    await scene.play(() => scene.fault('n1'), 10 * MINUTE);
    await scene.restore(copy);
    await scene.play(() => scene.fault('n1'));
    expect(scene.cordoned()).toEqual(['n1']);
    expect(await scene.reconcile()).toEqual({});
    await scene.clock.run(10 * MINUTE);
    expect(scene.deeds).toEqual(['n1 rebooted', 'n1 released', 'n1 rebooted', 'n1 released']);
  });

  test('a hold that was lifted since the copy is not set again, and a node held since is not released', async () => {
    const scene = await restorable();
    await scene.operate((nodes) => nodes.hold('n1', 'T-1'));
    const copy = scene.copy();
    await scene.operate((nodes) => Promise.all([nodes.unhold('n1'), nodes.hold('n2', 'T-2')]));
    await scene.restore(copy);
    expect(await scene.reconcile()).toEqual({ n1: 'released', n2: 'kept' });
    await scene.operate((nodes) => nodes.retry('n2'));
    expect([scene.cordoned(), scene.view('n2').remedy]).toEqual([['n2'], 'lazaret release n2 --reason TEXT']);
  });

  test('a release that is in the copy does nothing to the next episode', async () => {
    const scene = await restorable();
    await scene.play(() => scene.fault('n1', { recommendedAction: 'CONTACT_SUPPORT' }), MINUTE);
    let copy = scene.copy();
    await scene.operate(async (nodes) => {
      await (await nodes.planRelease(['n1'])).apply('a false alarm');
      copy = scene.copy();
    });
    expect(copy.ledgers.get('n1')?.ledger.episode?.waived).toBe(true);
    await scene.operate((nodes) => nodes.hold('n1', 'T-1'));
    await scene.restore(copy);
    await scene.reconcile();
    await scene.clock.run(60 * MINUTE);
    expect([scene.deeds, scene.cordoned()]).toEqual([['n1 released'], ['n1']]);
  });

  test('a fault that awaited its marks in the copy cordons, and is repaired once it is reported anew', async () => {
    const scene = await restorable({ budgets: [{ name: 'fleet', maxQuarantined: 1 }] });
    await scene.operate((nodes) => nodes.hold('n2', 'T-1'));
    await scene.play(() => scene.fault('n1'), MINUTE);
    const copy = scene.copy();
    await scene.play(() => scene.clear('n1'), MINUTE);
    await scene.operate((nodes) => nodes.unhold('n2'));
    await scene.restore(copy);
    expect(await scene.reconcile()).toEqual({ n1: 'doubted', n2: 'released' });
    await scene.clock.run(60 * MINUTE);
    expect([scene.cordoned(), scene.deeds]).toEqual([['n1'], ['n2 released']]);
    await scene.play(() => scene.fault('n1'));
    await scene.play(sweep, 10 * MINUTE);
    expect(scene.deeds).toEqual(['n2 released', 'n1 rebooted', 'n1 released']);
  });

  test('a verification that is under way is followed, and leads to the release', async () => {
    const scene = await restorable({ recovery: { verify: { provider: 'job', template: ANY_JOB } } });
    await scene.play(() => scene.fault('n1'));
    while (!scene.ledger('n1').orders.some(({ purpose }) => purpose === 'verify')) await scene.clock.run(5 * SECOND);
    await scene.restore();
    expect(await scene.reconcile()).toEqual({ n1: 'followed' });
    await scene.clock.run(10 * MINUTE);
    expect([scene.deeds, scene.world.cluster.requests.size]).toEqual([['n1 rebooted', 'n1 released'], 2]);
  });

  test('a node that a person has uncordoned meanwhile is theirs', async () => {
    const scene = await restorable();
    await scene.play(() => scene.fault('n1', { recommendedAction: 'CONTACT_SUPPORT' }), MINUTE);
    await scene.restore();
    scene.world.cluster.patchNode('n1', { spec: { unschedulable: null } });
    expect(await scene.reconcile()).toEqual({ n1: 'overridden' });
    await scene.clock.run(10 * MINUTE);
    expect([scene.cordoned(), scene.view('n1').outcome]).toEqual([[], 'overridden']);
  });

  test('a fault that has left only its Node condition is named', async () => {
    const scene = await restorable();
    const conditions = [{ type: 'GpuXidError', status: 'True', reason: 'GpuXidErrorIsNotHealthy' }];
    scene.world.cluster.patchNode('n1', { status: { conditions } });
    await scene.restore();
    expect(await scene.reconcile()).toEqual({ n1: 'forgotten' });
    expect(scene.ledger('n1').ownConditions?.types).toEqual(['GpuXidError']);
  });

  test('an old event that is delivered again cordons, and disrupts nothing', async () => {
    const scene = await restorable();
    const copy = scene.copy();
    await scene.play(() => scene.fault('n1'), SECOND);
    const { generatedTimestamp } = scene.ledger('n1').faults[0]!.event;
    await scene.clock.run(10 * MINUTE);
    await scene.restore(copy);
    await scene.reconcile();
    await scene.play(() => scene.fault('n1', { generatedTimestamp }), 60 * MINUTE);
    expect(scene.deeds).toEqual(['n1 rebooted', 'n1 released']);
    expect(scene.view('n1').waitingFor).toContain('nothing since has confirmed');
  });

  test.for([
    ['trip', (at: number) => ({ trip: { by: 'ada', at, reason: 'a bad monitor' } })],
    [
      'silence',
      (at: number) => ({
        silences: [{ id: 's', check: 'GpuXidError', selector: '', by: 'ada', at, reason: '', until: at + 99 * MINUTE }],
      }),
    ],
  ] as const)('a %s from after the copy holds all along', async ([, stopsAt]) => {
    const scene = await restorable();
    await scene.restore(scene.copy(), { pauses: [], silences: [], ...stopsAt(scene.clock.now) });
    await scene.play(() => scene.fault('n1'), MINUTE);
    await scene.reconcile();
    await scene.clock.run(10 * MINUTE);
    expect(scene.cordoned()).toEqual([]);
  });

  test('a webhook leaves no object, so each marked node counts as disrupted until such a repair would be over', async () => {
    const scene = await restorable(ONE_AT_A_TIME);
    scene.world.policy.remediation.actions.bmc = policyOf(WITH_WEBHOOK).remediation.actions.bmc!;
    await scene.play(() => scene.fault('n1'), 10 * SECOND);
    await scene.restore();
    expect(await scene.reconcile()).toEqual({ n1: 'kept' });
    await scene.play(() => scene.fault('n2'), 10 * MINUTE);
    expect([scene.deeds, scene.view('n2').phase]).toEqual([['n1 rebooted'], 'held']);
    await scene.clock.run(120 * MINUTE);
    expect([scene.deeds, scene.cordoned()]).toEqual([['n1 rebooted', 'n2 rebooted', 'n2 released'], ['n1']]);
  });
});
