import { afterAll, beforeAll, describe, test } from 'vitest';
import type { Node, Resource } from '../../core/kubernetes.js';
import { nodePath, pathOf } from '../../platform/kube/paths.js';
import { gpuFault, type Knobs, type NodeKnob } from '../../tools/sandbox/cluster/index.js';
import { mutateNodes } from '../support/mutating-webhook.js';
import { actedOn, pathOfNode } from '../support/quarantine.js';
import { ANY_JOB, faultFor, repairKinds, requestLines, UNLIMITED } from '../support/repairs.js';
import { startRig, type Rig } from '../support/rig.js';
import { until } from '../support/until.js';
import { uniqueName } from '../support/workloads.js';

const NAMESPACE = 'baseline-security';
const privileged = { containers: [{ name: 'main', image: 'simulated', securityContext: { privileged: true } }] };
const job = { provider: 'job', effect: 'reboot', template: ANY_JOB };
const CONFIG = {
  ...UNLIMITED,
  kubernetes: { namespace: NAMESPACE },
  remediation: {
    actions: {
      job,
      hasty: { ...job, timeout: '8s' },
      privileged: { ...job, template: { spec: { template: { spec: privileged } } } },
    },
    ladders: {
      RESTART_VM: ['reboot', 'replace'],
      ...Object.fromEntries(['job', 'hasty', 'privileged'].map((name) => [`by-${name}`, [name, 'replace']])),
    },
    backoff: '0s',
  },
  recovery: { grace: '0s', timeout: '5s' },
};

let rig: Rig;
beforeAll(async () => {
  rig = await startRig(CONFIG, { proxy: true });
  const labels = { 'pod-security.kubernetes.io/enforce': 'baseline' };
  await rig.kube.patch(`/api/v1/namespaces/${NAMESPACE}`, { metadata: { labels } });
});
afterAll(() => rig.close());

async function addNode(knobs: Knobs<NodeKnob> = {}, labels = {}) {
  return (await rig.addNode(uniqueName('node'), { knobs, labels })).metadata.name;
}

async function jobsFor(node: string) {
  const jobs = await rig.kube.list<Resource>(pathOf({ apiVersion: 'batch/v1', plural: 'jobs', namespace: NAMESPACE }));
  return jobs.filter(({ metadata }) => metadata.ownerReferences?.[0]?.name === node);
}

describe.concurrent('a reboot Job', () => {
  test('whose pod is refused by PodSecurity needs a person at once, and stays as evidence', async ({ expect }) => {
    const node = await addNode();
    await rig.send(faultFor(node, 'by-privileged'));
    const { waitingFor } = await rig.reaches(node, 'needs-attention');
    expect(waitingFor).toMatch(/has not begun: .*violates PodSecurity "baseline/);
    expect(await jobsFor(node)).toHaveLength(1);
  });

  test('that cannot pull its image says so, and goes on as the same attempt once it can', async ({ expect }) => {
    const node = await addNode({ 'job-pod': 'no-image' });
    await rig.send(faultFor(node, 'by-job'));
    await rig.reaches(node, 'needs-attention', 'pull');
    await rig.setKnobs(node, { 'job-pod': 'runs' });
    expect(await rig.outcome(node)).toBe('released');
    expect(await requestLines(rig, node)).toEqual(['job succeeded']);
  });

  test('that its own reboot kills has succeeded, and leaves no failed Job', async ({ expect }) => {
    const node = await addNode({ 'job-pod': 'killed' });
    await rig.send(faultFor(node, 'by-job'));
    expect(await rig.outcome(node)).toBe('released');
    expect([await requestLines(rig, node), await jobsFor(node)]).toEqual([['job succeeded'], []]);
  });

  test('that exits 127 shows its last words, and earns no replacement', async ({ expect }) => {
    const node = await addNode({ 'job-pod': 'no-command' });
    await rig.send(faultFor(node, 'by-hasty'));
    const { waitingFor } = await rig.reaches(node, 'needs-attention', 'nothing proves the machine at fault');
    expect(waitingFor).toContain('exit code 127: sh: nsenter: not found');
    expect(repairKinds(rig, node)).not.toContain('TerminateNode');
  });
});

describe.concurrent('after a reboot, the machine', () => {
  test('is kept if its monitor says nothing, and replaced once it reports the fault again', async ({ expect }) => {
    const node = await addNode({ 'after-repair': 'silent' });
    await rig.send(gpuFault(node));
    await rig.reaches(node, 'needs-attention', 'nothing proves the machine at fault');
    expect(repairKinds(rig, node)).toEqual(['RebootNode']);

    await rig.send(gpuFault(node));
    expect(await rig.outcome(node)).toBe('node-gone');
    expect(repairKinds(rig, node)).toEqual(['RebootNode', 'TerminateNode']);
  });

  test('is kept, and not released, while its monitor cannot reach the driver', async ({ expect }) => {
    const node = await addNode({ 'driver-load-ms': 'never' });
    await rig.send(gpuFault(node));
    await rig.reaches(node, 'needs-attention', 'GpuDcgmConnectivityFailure');
    await rig.setKnobs(node, { 'driver-load-ms': 0 });
    expect(await rig.outcome(node)).toBe('released');
    expect(repairKinds(rig, node)).toEqual(['RebootNode']);
  });
});

describe.concurrent('when admission control strips the cordon', () => {
  const stripping = new Set<string>();
  const CORDON = { spec: { unschedulable: true } };
  beforeAll(() =>
    mutateNodes(rig.kube, 'guarded', ({ metadata, spec }) =>
      stripping.has(metadata.name) && spec.unschedulable ? [{ op: 'remove', path: '/spec/unschedulable' }] : [],
    ),
  );

  test.for(['arrives', 'is lost'])(
    'and the answer %s, the node says so and keeps its fault',
    async (answer, { expect }) => {
      const node = await addNode({}, { guarded: 'yes' });
      stripping.add(node);
      const rehearse = () => rig.kube.patch<Node>(nodePath(node), CORDON, { query: { dryRun: 'All' } });
      await until('the webhook to be in force', async () => !(await rehearse()).spec.unschedulable);
      if (answer === 'is lost')
        rig.proxy.addRule({ method: 'PATCH', path: pathOfNode(node), dropReply: true, times: 1 });

      await rig.send(gpuFault(node));
      await rig.reaches(node, 'needs-attention', 'admission control has stripped the cordon');
      expect([(await actedOn(rig, node)).faults.length, rig.repairs(node)]).toEqual([1, []]);

      stripping.delete(node);
      await rig.json('retry', node);
      expect(await rig.outcome(node)).toBe('released');
    },
  );
});
