import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { nodePath } from '../../platform/kube/paths.js';
import { gpuFault } from '../../tools/sandbox/cluster/index.js';
import { idle } from '../support/quarantine.js';
import { ledgerIn, UNLIMITED } from '../support/repairs.js';
import { startRig, type Rig } from '../support/rig.js';
import { eventsOfAllRuns } from '../support/temporal.js';
import { until } from '../support/until.js';
import { uniqueName } from '../support/workloads.js';

/**
 * After half a second with no answer from Kubernetes, the pass leaves a node to its workflow. That is right, and a
 * stalled machine can bring it about. test/activities/protect.test.ts has these cases under a simulated clock.
 */
const NEEDS_A_PROMPT_API = { retry: 3 };

let rig: Rig;

beforeAll(async () => {
  rig = await startRig({ ...UNLIMITED, remediation: { enabled: false } }, { serve: false, proxy: true });
  await Promise.all([rig.startServe({ role: 'ingest' }), rig.startServe({ role: 'worker' })]);
});
afterAll(() => rig.close());

const newNode = async (prefix: string) => (await rig.addNode(uniqueName(prefix))).metadata.name;
const cordonOf = (node: string) => until(`${node}'s cordon`, async () => (await rig.node(node)).spec.unschedulable);

/** The local activities that the node's workflow has run, once it has come to rest. */
async function stepsOf(node: string) {
  await idle(rig, node);
  const markers = (await eventsOfAllRuns(rig.temporal, `node/${node}`)).flatMap(
    (event) => event.markerRecordedEventAttributes?.details?.data?.payloads ?? [],
  );
  return markers.map(({ data }) => JSON.parse(Buffer.from(data!).toString()).activity_type as string);
}

test('the pass sets the marks, and no patch is in any history', NEEDS_A_PROMPT_API, async () => {
  const node = await newNode('lone');
  await rig.send(gpuFault(node));
  await cordonOf(node);

  const steps = await stepsOf(node);
  expect(steps).toContain('decide');
  expect(steps).not.toContain('quarantine');
  const results = async () =>
    (await eventsOfAllRuns(rig.temporal, 'breaker'))
      .flatMap((event) => event.markerRecordedEventAttributes?.details?.result?.payloads ?? [])
      .map(({ data }) => Buffer.from(data!).toString())
      .join();
  await expect.poll(results).toContain('"marked":1');
  expect(await results()).not.toContain('unschedulable');
});

test("Temporal's list finds a node by its phase and fault", async () => {
  await rig.send(gpuFault(await newNode('listed'), { checkName: 'Listed' }));
  const query = 'LazaretPhase = "quarantined" AND LazaretFault STARTS_WITH "Listed"';
  await expect.poll(async () => (await rig.temporal.workflow.count(query)).count).toBe(1);
});

test('a node that repeats its fault without pause is still marked by the pass', NEEDS_A_PROMPT_API, async () => {
  const node = await newNode('noisy');
  let isCordoned = false;
  const senders = Array.from({ length: 4 }, async () => {
    while (!isCordoned) await rig.send(gpuFault(node));
  });
  await cordonOf(node).finally(() => (isCordoned = true));
  await Promise.all(senders);
  expect(await stepsOf(node)).not.toContain('quarantine');
});

test.for(['GET', 'PATCH'])(
  'a Node whose %s hangs holds up neither its batch nor the next',
  NEEDS_A_PROMPT_API,
  async (method) => {
    const [slow, beside, later] = await Promise.all(['slow', 'beside', 'later'].map(newNode));
    let answer = () => {};
    const answered = new Promise<void>((resolve) => (answer = resolve));
    const rule = rig.proxy.addRule({ method, path: new RegExp(`/nodes/${slow}$`), before: () => answered });
    onTestFinished(() => (rule.remove(), answer()));

    await rig.send(gpuFault(slow), gpuFault(beside));
    await until('the call to hang', () => rule.hits > 0);
    await rig.send(gpuFault(later));
    await Promise.all([cordonOf(beside), cordonOf(later)]);
    expect((await rig.node(slow)).spec.unschedulable).toBeUndefined();
    expect(await stepsOf(later)).not.toContain('quarantine');

    answer();
    await rig.reaches(slow, 'quarantined');
  },
);

test("after a conflict the node's workflow sets the marks", async () => {
  await rig.addNode('contested');
  const relabel = () => rig.patchNode('contested', { metadata: { labels: { touched: 'yes' } } });
  rig.proxy.addRule({ method: 'PATCH', path: /\/nodes\/contested$/, times: 1, before: relabel });
  await rig.send(gpuFault('contested'));

  await cordonOf('contested');
  expect(await stepsOf('contested')).toContain('quarantine');
  expect((await ledgerIn(rig, 'contested'))?.episode?.number).toBe(1);
});

test('a node that loses all its marks in one write is noticed with no sweep', async () => {
  await rig.addNode('replaced');
  await rig.send(gpuFault('replaced'));
  await idle(rig, 'replaced');
  await rig.kube.patch(nodePath('replaced'), {
    metadata: { annotations: null },
    spec: { unschedulable: null, taints: null },
  });
  await until('its end or new marks', async () => {
    const [{ outcome }, { spec }] = await Promise.all([rig.status('replaced'), rig.node('replaced')]);
    return outcome ?? spec.unschedulable;
  });
  expect([(await rig.status('replaced')).outcome, (await rig.node('replaced')).spec.unschedulable]).toEqual([
    undefined,
    true,
  ]);
});
