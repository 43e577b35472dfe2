import { afterAll, beforeAll, describe, test } from 'vitest';
import type { Pod, StringMap } from '../../core/kubernetes.js';
import { nodePath } from '../../platform/kube/paths.js';
import { gpuFault, healthyFor } from '../../tools/sandbox/cluster/index.js';
import { addNodes } from '../support/limits.js';
import { eventsAbout, isUntouched, UNLIMITED } from '../support/repairs.js';
import { startRig, type Rig } from '../support/rig.js';
import { until } from '../support/until.js';
import type { PodOptions } from '../support/workloads.js';

const policies = [
  { podSelector: 'patience=none', workloadKinds: ['JobSet'], mode: 'AllowCompletion', waitIfLost: false },
  { workloadKinds: ['Kueue'], mode: 'DeleteAfterTimeout', timeout: '1h' },
];

let rig: Rig;
beforeAll(async () => {
  rig = await startRig({ ...UNLIMITED, drain: { notice: { period: '1s' }, policies } });
});
afterAll(() => rig.close());

async function jobOn(name: string, size: number, options: PodOptions) {
  const nodes = await addNodes(rig, name, size, { knobs: { repair: 'hang' } });
  return { nodes, ranks: await Promise.all(nodes.map((node) => rig.addPod(node, { gpus: 8, ...options }))) };
}

const jobSet = (name: string, labels: StringMap = {}) => ({
  ownerKind: 'Job',
  labels: { 'jobset.sigs.k8s.io/jobset-name': name, ...labels },
});
const noticeOn = async (pod: Pod) => (await rig.pod(pod))?.metadata.annotations?.['lazaret.dev/drain-notice'];
const allAreTold = (pods: Pod[], about: string | undefined) =>
  until(`the pods to have the notice of ${about}`, async () =>
    (await Promise.all(pods.map(noticeOn))).every((notice) => notice?.split(' ')[1] === about),
  );

describe.concurrent('a job on several nodes', () => {
  test('is named, and all its ranks are told, when one loses its GPU', async ({ expect }) => {
    const { nodes, ranks } = await jobOn('llm', 4, jobSet('llm'));
    const namesake = await rig.addPod(nodes[1]!, { ...jobSet('llm'), namespace: 'other-team' });
    const fault = gpuFault('llm-0');
    await rig.send(fault);
    await rig.reaches('llm-0', 'draining', 'may run to its end (JobSet llm)');
    await allAreTold(ranks, 'llm-0');
    expect(await eventsAbout(rig, ranks[3]!.metadata.name, 'DrainNotice')).toHaveLength(1);
    expect(await noticeOn(namesake)).toBeUndefined();
    expect((await rig.cli('status', 'llm-0')).stdout).toMatch(/Workloads: +JobSet default\/llm/);

    await rig.send(healthyFor(fault));
    expect(await rig.outcome('llm-0')).toBe('released');
    await allAreTold(ranks, undefined);
    expect((await rig.cli('history', 'llm-0')).stdout).toContain('JobSet default/llm');
  });

  test('loses only the rank that is lost, if its policy says so', async ({ expect }) => {
    const { ranks } = await jobOn('hasty', 2, jobSet('hasty', { patience: 'none' }));
    await rig.send(gpuFault('hasty-0'));
    await rig.reaches('hasty-0', 'remediating');
    expect(await rig.pod(ranks[0]!)).toBeUndefined();
    expect(await isUntouched(rig, ranks[1]!)).toBe(true);
    expect(await eventsAbout(rig, ranks[1]!.metadata.name, 'DrainNotice')).toHaveLength(1);
    expect(await noticeOn(ranks[1]!)).toBeUndefined();
  });

  test("keeps the second node's notice when the first has gone", async () => {
    const { ranks } = await jobOn('pair', 3, { annotations: { 'kueue.x-k8s.io/pod-group-name': 'pair' } });
    await rig.send(gpuFault('pair-0'));
    await allAreTold(ranks, 'pair-0');
    await rig.send(gpuFault('pair-1'));
    await rig.reaches('pair-1', 'draining', 'will be deleted');
    await rig.kube.remove(nodePath('pair-0'));
    await allAreTold(ranks.slice(1), 'pair-1');
  });
});
