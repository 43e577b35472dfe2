import { expect, onTestFinished, test } from 'vitest';
import type { Node, Resource } from '../../core/kubernetes.js';
import { nodePath, pathOf } from '../../platform/kube/paths.js';
import { gpuFault, KINDS } from '../../tools/sandbox/cluster/index.js';
import { addNodes, operatorOf } from '../support/limits.js';
import { watchPeaks } from '../support/peak-watcher.js';
import { startRig } from '../support/rig.js';
import { LONG_WAIT_MS, until } from '../support/until.js';

/** The storm takes minutes to settle, and leans on the sweep to restart what is terminated. */
const PATIENTLY = { timeout: LONG_WAIT_MS, interval: 200 };
const RACKS = ['r0', 'r1', 'r2', 'r3'];
const rackOf = (node: string) => RACKS[Number(node.split('-')[1]) % RACKS.length];

// The racks let 32 nodes be cordoned at once, so the breaker trips only after 12 have been repaired and released.
const LIMITS = {
  breaker: { maxNodes: 44, duration: '1h' },
  budgets: [
    { name: 'fleet', maxDisrupting: 5 },
    { name: 'racks', topologyKey: 'rack', maxQuarantined: 8, maxDisrupting: 2 },
  ],
};

test('200 faults at once pass no limit, with two workers, a SIGKILL and the breaker terminated', async () => {
  const rig = await startRig({ ...LIMITS, sweep: { interval: '5s' } }, { serve: false });
  onTestFinished(() => rig.close());
  const operator = await operatorOf(rig);
  onTestFinished(() => operator.close());
  const nodes = await addNodes(rig, 'gpu', 200, (index) => ({
    labels: { rack: rackOf(`gpu-${index}`) },
    knobs: { repair: 'hang' },
  }));
  const workers = await Promise.all([rig.startServe(), rig.startServe()]);

  const cordons = await watchPeaks<Node>(rig.kube, nodePath(), ({ metadata, spec }) =>
    spec.unschedulable ? [rackOf(metadata.name)] : [],
  );
  const repairs = await watchPeaks<Resource>(rig.kube, pathOf(KINDS.RebootNode), ({ spec, status }) =>
    status?.completionTime ? [] : ['fleet', rackOf(String(spec?.nodeName))],
  );
  for (const watcher of [cordons, repairs]) onTestFinished(watcher.stop);
  const breaker = rig.temporal.workflow.getHandle('breaker');
  const terminateBreaker = () =>
    until('the breaker to be terminated', () => breaker.terminate('by hand').then(Boolean, () => false));

  await rig.send(...nodes.map((node) => gpuFault(node)));
  await until('the first cordons', () => cordons.seen().total >= 5);
  await terminateBreaker();

  // The repairs hang until here, so that the limits are full when the worker that runs the breaker dies.
  await expect.poll(() => [cordons.seen().total, repairs.seen().total], PATIENTLY).toEqual([32, 5]);
  // A run that has just continued as new has no task yet.
  const victim = await until('a worker to run the breaker', async () => {
    const { events } = await breaker.fetchHistory();
    const task = events?.findLast((event) => event.workflowTaskStartedEventAttributes);
    return workers.find(({ pid }) => pid === parseInt(task?.workflowTaskStartedEventAttributes?.identity ?? ''));
  });
  await victim.kill();
  await terminateBreaker();

  const letFinish = new Set<string>();
  await expect
    .poll(async () => {
      for (const node of rig.repairs().map(({ spec }) => String(spec?.nodeName))) {
        if (!letFinish.has(node)) await rig.setKnobs(node, { repair: 'succeed' });
        letFinish.add(node);
      }
      const { state, permits } = await operator.breaker.status();
      return { state, disrupting: permits.disrupt, cordoned: cordons.seen().total };
    }, PATIENTLY)
    .toEqual({ state: 'tripped', disrupting: 0, cordoned: 44 });
  await expect
    .poll(async () => (await operator.nodes.open()).filter(({ phase }) => phase !== 'held'), PATIENTLY)
    .toEqual([]);

  expect(cordons.seen().total).toBe(44);
  expect(cordons.seen().peaks).toEqual({ r0: 8, r1: 8, r2: 8, r3: 8 });
  const { fleet, ...byRack } = repairs.seen().peaks;
  expect(fleet).toBe(5);
  expect(Math.max(...Object.values(byRack))).toBe(2);
  expect(rig.repairs()).toHaveLength(letFinish.size);
  expect((await operator.nodes.open()).length + letFinish.size).toBe(200);
}, 600_000);
