import { afterAll, beforeAll, describe, test } from 'vitest';
import { pathOf } from '../../platform/kube/paths.js';
import {
  gpuFault,
  healthyFor,
  KINDS,
  seenAgain,
  type Knobs,
  type NodeKnob,
} from '../../tools/sandbox/cluster/index.js';
import { condition, timestamp } from '../../tools/sandbox/cluster/status.js';
import { signalled } from '../support/neighbours/janitor-requests.js';
import { actedOn, folded, ruleSet } from '../support/quarantine.js';
import {
  faultFor,
  isUntouched,
  ledgerIn,
  requestLines,
  requestsIn,
  repairKinds,
  resetFault,
  UNLIMITED,
} from '../support/repairs.js';
import { startRig, type Rig } from '../support/rig.js';
import { until } from '../support/until.js';
import { uniqueName } from '../support/workloads.js';

const BACKOFF_MS = 1000;
const CONFIG = {
  ...UNLIMITED,
  quarantine: {
    ruleSets: [
      ruleSet('fatal', "event.checkName != 'Unwatched'"),
      { ...ruleSet('unwatched', "event.checkName == 'Unwatched'"), clearedBy: 'repair' },
    ],
  },
  conditions: [
    { type: 'KernelDeadlock', status: 'True', for: '2s', action: 'RESTART_VM' },
    { type: 'NTPProblem', status: 'True', for: '1h', action: 'reboot' },
    { type: 'Ready', status: 'Unknown', for: '0s', action: 'reboot' },
    { type: 'Ready', status: 'False', for: '1h', action: 'reboot' },
  ],
  remediation: {
    actions: {
      replace: { provider: 'karpenter' },
      terminate: {
        effect: 'replace',
        template: {
          apiVersion: KINDS.TerminateNode.apiVersion,
          kind: 'TerminateNode',
          spec: { nodeName: '{{ node }}' },
        },
        success: [{ condition: 'NodeTerminated' }],
      },
    },
    ladders: { COMPONENT_RESET: ['gpu-reset', 'reboot', 'replace'], REPLACE_VM: ['terminate'] },
    backoff: `${BACKOFF_MS}ms`,
  },
  recovery: { grace: '0s', bootGrace: '0s' },
};
const SERVER = { ownerKind: 'ReplicaSet' };

let rig: Rig;
beforeAll(async () => void (rig = await startRig(CONFIG, { proxy: true })));
afterAll(() => rig.close());

async function addNode(knobs: Knobs<NodeKnob> = {}) {
  return (await rig.addKarpenterNode(uniqueName('node'), { knobs })).metadata.name;
}

const succeeded = (node: string, count: number) =>
  until(`${count} repairs of ${node} to take effect`, async () => {
    const orders = await requestsIn(rig, node);
    return orders.filter(({ state, effectAt }) => state === 'succeeded' && effectAt).length === count;
  });

describe.concurrent('a ladder', () => {
  test('climbs from GPU reset to reboot to replacement, and the drain widens on the way', async ({ expect }) => {
    const node = await addNode({ 'after-repair': 'silent' });
    const holder = await rig.addPod(node, { ...SERVER, gpus: 1 });
    const job = await rig.addPod(node, { ownerKind: 'Job', gpus: 1 });
    const server = await rig.addPod(node, SERVER);
    const fault = resetFault(node);
    await rig.send(fault);
    await succeeded(node, 1);
    expect(await rig.pod(holder)).toBeUndefined();
    expect([await isUntouched(rig, job), await isUntouched(rig, server)]).toEqual([true, true]);

    await rig.send(seenAgain(fault));
    await rig.reaches(node, 'draining', `1 pod: default/${job.metadata.name}`);
    expect(await rig.pod(server)).toBeUndefined();
    expect(repairKinds(rig, node)).toEqual(['GPUReset']);
    await rig.setPodKnobs(job, { 'run-for': 0 });
    await succeeded(node, 2);

    await rig.send(seenAgain(fault));
    expect(await rig.outcome(node)).toBe('node-gone');
    expect(await requestLines(rig, node)).toEqual(['gpu-reset succeeded', 'reboot succeeded', 'replace succeeded']);
    expect(await rig.kube.find(pathOf(KINDS.NodeClaim, node))).toBeUndefined();
  });

  test('takes a repeat offender a rung higher in each episode', async ({ expect }) => {
    const node = await addNode();
    for (const episode of [1, 2]) {
      await rig.send(resetFault(node));
      await folded(rig, node);
      expect(await rig.outcome(node)).toBe('released');
      expect((await ledgerIn(rig, node))?.lastEpisode?.number).toBe(episode);
    }
    expect(repairKinds(rig, node)).toEqual(['GPUReset', 'RebootNode']);
  });

  test('pauses after a failure, and then asks under a new name', async ({ expect }) => {
    const node = await addNode({ repair: 'fail,succeed' });
    await rig.send(resetFault(node));
    expect(await rig.outcome(node)).toBe('released');

    const [failed, second] = await requestsIn(rig, node);
    expect(await requestLines(rig, node)).toEqual(['gpu-reset failed', 'reboot succeeded']);
    expect(second?.createdAt).toBeGreaterThanOrEqual(failed!.finishedAt! + BACKOFF_MS);
    expect(rig.repairs(node).map(({ metadata }) => metadata.name)).toEqual([failed?.name, second?.name]);
  });

  test('that is empty leaves a drained node to a person, and a healthy event releases it', async ({ expect }) => {
    const node = await addNode();
    const pod = await rig.addPod(node, SERVER);
    const fault = gpuFault(node, { recommendedAction: 'NONE' });
    await rig.send(fault);
    await rig.reaches(node, 'needs-attention', 'no repair is configured for NONE');
    await expect.poll(() => rig.pod(pod)).toBeUndefined();

    await rig.send(healthyFor(fault));
    expect(await rig.outcome(node)).toBe('released');
    expect(await requestsIn(rig, node)).toEqual([]);
  });

  test('cannot be bypassed by a monitor that names an action', async ({ expect }) => {
    const node = await addNode();
    await rig.send(faultFor(node, 'replace'));
    await rig.reaches(node, 'needs-attention', 'no repair is configured for replace');
    expect(await requestsIn(rig, node)).toEqual([]);
  });
});

describe.concurrent('a repair', () => {
  test('is shared by several faults, and is the strongest that they ask for', async ({ expect }) => {
    const node = await addNode();
    const job = await rig.addPod(node, { ownerKind: 'Job', gpus: 1 });
    await rig.send(resetFault(node), gpuFault(node, { checkName: 'Other', recommendedAction: 'REPLACE_VM' }));
    await until('both faults', async () => (await rig.status(node)).faults.length === 2);
    await rig.setPodKnobs(job, { 'run-for': 0 });

    expect(await rig.outcome(node)).toBe('node-gone');
    expect(await requestLines(rig, node)).toEqual(['terminate succeeded']);
  });

  test('is not requested on a node that was taken back while it waited for its turn', async ({ expect }) => {
    const node = (await rig.addNode(uniqueName('node'), { labels: { paused: 'yes' } })).metadata.name;
    const job = await rig.addPod(node, { ownerKind: 'Job' });
    await rig.send(gpuFault(node));
    await rig.reaches(node, 'draining', job.metadata.name);
    await rig.json('pause', 'turn', '--selector', 'paused', '--reason', 'not yet');
    await rig.setPodKnobs(job, { 'run-for': 0 });
    await rig.reaches(node, 'held', 'the pause turn');

    await rig.patchNode(node, { spec: { unschedulable: null } });
    const pod = await rig.addPod(node, SERVER);
    await rig.json('resume', 'turn');
    expect(await rig.outcome(node)).toBe('overridden');
    expect(await isUntouched(rig, pod)).toBe(true);
    expect(await requestsIn(rig, node)).toEqual([]);
  });

  test.for(['a pod is bound', 'the cordon is lifted'])(
    'is not requested if %s just after the drain',
    async (change, { expect }) => {
      const node = await addNode();
      const rule = rig.proxy.addRule({
        path: /\/pods$/,
        when: ({ query }) => query.get('fieldSelector') === `spec.nodeName=${node}`,
        async before() {
          // Once the drain has reported, the next list is the check before the request.
          if (!(await ledgerIn(rig, node))?.episode?.drain?.report) return;
          rule.remove();
          if (change === 'a pod is bound') await rig.addPod(node, { ownerKind: 'Job' });
          else await rig.patchNode(node, { spec: { unschedulable: null } });
        },
      });
      await rig.send(gpuFault(node));

      if (change === 'a pod is bound') await rig.reaches(node, 'draining', 'may run to its end');
      else expect(await rig.outcome(node)).toBe('overridden');
      expect(await requestsIn(rig, node)).toEqual([]);
    },
  );

  test('in flight is withdrawn when someone takes the node back, and followed until it lands', async ({ expect }) => {
    const node = await addNode({ repair: 'hang' });
    await rig.send(gpuFault(node));
    await signalled(rig, node);
    await rig.reaches(node, 'remediating', 'to finish');
    await rig.patchNode(node, { spec: { unschedulable: null } });

    await rig.reaches(node, 'needs-attention', 'can still land');
    await expect.poll(() => rig.repairs(node)).toMatchObject([{ deleted: true }]);
    await rig.setKnobs(node, { repair: 'succeed' });
    expect(await rig.outcome(node)).toBe('overridden');
  });

  test.for([
    ['after', 2],
    ['before', 1],
  ] as const)(
    'is followed by another only for a fault from after the reboot: %s',
    async ([when, reboots], { expect }) => {
      const node = await addNode({ repair: 'hang,succeed', 'after-repair': 'silent,healthy' });
      const [first, earlier] = [gpuFault(node), gpuFault(node, { checkName: 'Second' })];
      await rig.send(first);
      const request = await signalled(rig, node);
      await rig.kube.patchByKey(`/api/v1/nodes/${node}/status`, { status: { nodeInfo: { bootID: 'second boot' } } });
      await until('the reboot to be seen', async () => (await requestsIn(rig, node))[0]?.effectAt);

      const second = when === 'after' ? seenAgain(earlier) : earlier;
      await rig.send(healthyFor(first), second);
      await until(
        'the second fault',
        async () => (await rig.status(node)).faults.map(({ checkName }) => checkName).join() === 'Second',
      );
      const conditions = [condition('NodeReady', true, 'Succeeded')];
      await rig.kube.patch(`${pathOf(KINDS.RebootNode, request.metadata.name)}/status`, {
        status: { conditions, completionTime: timestamp() },
      });
      if (when === 'before') {
        await rig.reaches(node, 'awaiting-healthy', 'Second');
        await rig.send(healthyFor(second));
      }
      expect(await rig.outcome(node)).toBe('released');
      expect(rig.repairs(node)).toHaveLength(reboots);
    },
  );

  test('leaves a status that reflects only the faults that remain', async ({ expect }) => {
    const node = await addNode({ repair: 'fail' });
    const support = gpuFault(node, { checkName: 'NeedsSupport', recommendedAction: 'CONTACT_SUPPORT' });
    await rig.send(support);
    await rig.reaches(node, 'needs-attention', 'CONTACT_SUPPORT');
    await rig.setKnobs(node, { repair: 'succeed', 'after-repair': 'silent' });
    await rig.send(gpuFault(node));
    await succeeded(node, 1);

    await rig.send(healthyFor(support));
    await expect.poll(async () => (await rig.status(node)).waitingFor).not.toMatch(/NeedsSupport|SUPPORT/);
    await rig.reaches(node, 'awaiting-healthy', 'GpuXidError');
    await actedOn(rig, node);
    expect((await rig.node(node)).spec.unschedulable).toBe(true);
  });

  test('clears a fault that no monitor clears, but a reboot only once the boot ID is new', async ({ expect }) => {
    const node = await addNode({ repair: 'pretend', 'after-repair': 'silent' });
    await rig.send(gpuFault(node, { checkName: 'Unwatched' }));
    await rig.reaches(node, 'remediating', 'a new boot ID');

    await rig.kube.patchByKey(`/api/v1/nodes/${node}/status`, { status: { nodeInfo: { bootID: 'second boot' } } });
    expect(await rig.outcome(node)).toBe('released');
    expect(repairKinds(rig, node)).toEqual(['RebootNode']);
  });

  test('that a person asks for takes the same path, and an unknown action is refused', async ({ expect }) => {
    const node = await addNode();
    const job = await rig.addPod(node, { ownerKind: 'Job' });
    const ask = (action: string) => rig.cli('repair', node, '--action', action, '--reason', 'new firmware');
    expect(await ask('rebooot')).toMatchObject({ code: 2, stderr: expect.stringContaining('use one of reboot') });

    expect((await ask('reboot')).code).toBe(0);
    await rig.reaches(node, 'draining', job.metadata.name);
    expect((await rig.node(node)).spec.unschedulable).toBe(true);
    await rig.setPodKnobs(job, { 'run-for': 0 });
    expect(await rig.outcome(node)).toBe('released');
    expect(repairKinds(rig, node)).toEqual(['RebootNode']);
  });
});

describe.concurrent('a node condition', () => {
  test('is repaired once it has outlasted its toleration, and released when it ends', async ({ expect }) => {
    const node = await addNode();
    const { status } = await rig.setCondition(node, 'KernelDeadlock', true);
    await rig.reaches(node, 'awaiting-healthy', 'KernelDeadlock');
    const since = status?.conditions?.find(({ type }) => type === 'KernelDeadlock')?.lastTransitionTime;
    expect((await ledgerIn(rig, node))?.episode?.quarantinedAt).toBeGreaterThanOrEqual(Date.parse(since!) + 2000);

    await rig.setCondition(node, 'KernelDeadlock', false);
    expect(await rig.outcome(node)).toBe('released');
    expect(repairKinds(rig, node)).toEqual(['RebootNode']);
  });

  test('that ends within its toleration causes nothing', async ({ expect }) => {
    const node = await addNode();
    await rig.setCondition(node, 'NTPProblem', true);
    await rig.reaches(node, 'pending', 'NTPProblem');
    await rig.setCondition(node, 'NTPProblem', false);
    expect(await rig.outcome(node)).toBe('no-action');
  });

  test('that turns from Unknown to False keeps its repair and its cordon', async ({ expect }) => {
    const node = await addNode({ repair: 'hang' });
    await rig.setCondition(node, 'Ready', 'Unknown');
    await rig.reaches(node, 'remediating', 'to finish');
    await rig.setCondition(node, 'Ready', false);
    await until('the new symptom', async () =>
      (await rig.status(node)).faults.some(({ errorCode }) => errorCode[0] === 'False'),
    );
    await actedOn(rig, node);
    expect(await requestLines(rig, node)).toEqual(['reboot running']);
    expect((await rig.node(node)).spec.unschedulable).toBe(true);

    await rig.setKnobs(node, { repair: 'succeed' });
    expect(await rig.outcome(node)).toBe('released');
    expect(rig.repairs(node)).toMatchObject([{ deleted: false }]);
  });
});

test('a ladder ends after its last rung, also across a restart, until a person resets it', async ({ expect }) => {
  const node = await addNode({ 'after-repair': 'silent,silent,healthy' });
  await rig.send(gpuFault(node));
  await succeeded(node, 1);
  await rig.reaches(node, 'awaiting-healthy');
  await rig.serve.kill('SIGTERM');
  await rig.startServe();
  await rig.send(gpuFault(node));
  await succeeded(node, 2);
  await rig.send(gpuFault(node));

  await rig.reaches(node, 'needs-attention', 'has been tried');
  expect(rig.repairs(node)).toHaveLength(2);
  expect((await rig.node(node)).spec.unschedulable).toBe(true);
  await rig.json('retry', node, '--reset-attempts');
  expect(await rig.outcome(node)).toBe('released');
  expect(rig.repairs(node)).toHaveLength(3);
});
