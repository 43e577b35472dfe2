import { describe, expect, it } from 'vitest';
import { lostGpusIn } from '../../../core/drain/lost.js';
import { reportOn } from '../../../core/drain/report.js';
import type { HealthEvent } from '../../../core/event.js';
import { changesBetween } from '../../../core/history.js';
import type { Pod, StringMap } from '../../../core/kubernetes.js';
import { costByPod, policySourceOf } from '../../../core/workloads/eviction-cost.js';
import { MAX_WORKLOADS, withWorkloadsOf } from '../../../core/workloads/hit.js';
import { gangsOf, membershipOf } from '../../../core/workloads/membership.js';
import { noticeChanges, ownNotice } from '../../../core/workloads/notices.js';
import { workloadName } from '../../../core/workloads/workload.js';
import { asking, holding, HOUR, MINUTE, planFor, plans, pod, settingsOf, type PodFields } from '../drain/support.js';
import { decide, gpuNode, NOW, snapshotOf } from '../support.js';

const JOBSET = { 'jobset.sigs.k8s.io/jobset-name': 'llm', 'jobset.sigs.k8s.io/replicatedjob-name': 'workers' };
const LWS = { 'leaderworkerset.sigs.k8s.io/name': 'serve', 'leaderworkerset.sigs.k8s.io/group-index': '0' };
const KUBEFLOW = { 'training.kubeflow.org/job-name': 'bert' };
const KUEUE = { 'kueue.x-k8s.io/pod-group-name': 'batch' };
const RAY = { 'ray.io/cluster': 'tune' };
const VOLCANO = { 'volcano.sh/job-name': 'mpi', 'volcano.sh/task-spec': 'worker' };
const podGroup = (name: string) => ({ 'scheduling.k8s.io/group-name': name });
const RANK = { owner: 'Job', labels: JOBSET };

describe('a pod belongs to', () => {
  it.each<[string | undefined, PodFields]>([
    ['JobSet team-a/llm', { ...RANK, annotations: podGroup('gang') }],
    ['LeaderWorkerSet team-a/serve/0', { owner: 'StatefulSet', labels: { ...LWS, ...KUEUE } }],
    ['Kubeflow team-a/bert', { owner: 'PyTorchJob', labels: KUBEFLOW }],
    ['Ray team-a/tune', { owner: 'RayCluster', labels: RAY }],
    ['Volcano team-a/mpi', { owner: 'Job', labels: VOLCANO, annotations: podGroup('mpi-1234') }],
    ['Volcano team-a/gang', { annotations: podGroup('gang') }],
    ['Kueue team-a/batch', { labels: KUEUE }],
    ['Kueue team-a/a b', { annotations: { 'kueue.x-k8s.io/pod-group-name': 'a\x1bb' } }],
    [
      'ReplicaSet team-a/o',
      { owner: 'ReplicaSet', annotations: podGroup('podgroup-6f1c0c9e-7b1d-4c53-9a51-0d2f4e8a7c31') },
    ],
    ['StatefulSet team-a/o', { owner: 'StatefulSet', labels: { 'leaderworkerset.sigs.k8s.io/name': 'serve' } }],
    ['Spark team-a/etl', { ...RANK, labels: { ...JOBSET, app: 'etl' } }],
    [undefined, {}],
  ])('%s', (name, fields) => {
    const { workloads } = settingsOf({ workloads: [{ kind: 'Spark', labels: ['app'] }] });
    const workload = membershipOf(pod(fields), workloads)?.workload;
    expect(workload && workloadName(workload)).toBe(name);
  });
});

it.each<[string, PodFields, string]>([
  ['jobset', RANK, 'evict'],
  ['Job', RANK, 'wait'],
  ['Job', { owner: 'Job' }, 'evict'],
  ['Kubeflow', { owner: 'PyTorchJob', labels: KUBEFLOW }, 'evict'],
  ['PyTorchJob', { owner: 'PyTorchJob', labels: KUBEFLOW }, 'evict'],
  ['JobSet', {}, 'wait'],
])('a policy for the workload kind %s and the pod %j: %s', (kind, fields, action) => {
  const settings = settingsOf({ policies: [{ workloadKinds: [kind], mode: 'Immediate' }] });
  expect(planFor(fields, { settings }).action).toBe(action);
});

describe('status and history', () => {
  it('name the job of a pod that is in the way', () => {
    expect(reportOn(plans([pod(RANK)])).blockers).toEqual(['team-a/p may run to its end (JobSet llm)']);
  });

  it('name each workload once, and keep the jobs when there are too many', () => {
    const { ledger } = decide(snapshotOf());
    const crowd = Array.from({ length: 30 }, (_, index) => pod({ owner: `Kind${index}` }));
    const hit = withWorkloadsOf(ledger, [...crowd, pod(RANK), pod(RANK)], []);
    expect(hit.episode?.workloads).toHaveLength(MAX_WORKLOADS);
    expect(changesBetween(ledger, hit, NOW)).toMatchObject([
      { text: expect.stringMatching(/JobSet team-a\/llm, Kind0/) },
    ]);
    expect(withWorkloadsOf(hit, [pod(RANK)], [])).toBe(hit);
  });
});

describe('a pod that is lost', () => {
  const policy = (more: object, drain = {}) =>
    settingsOf({ policies: [{ mode: 'AllowCompletion', waitIfLost: false, ...more }], ...drain });
  const gpus = (code: string, ...uuids: string[]) => {
    const entitiesImpacted = uuids.map((entityValue) => ({ entityType: 'GPU_UUID', entityValue }));
    return { lostGpus: lostGpusIn([{ componentClass: 'GPU', errorCode: [code], entitiesImpacted } as HealthEvent], 8) };
  };
  const down = (ms: number) => ({
    node: gpuNode({
      conditions: [{ type: 'Ready', status: 'Unknown', lastTransitionTime: new Date(NOW - ms).toISOString() }],
    }),
  });
  const ALL = asking('nvidia.com/gpu', '8');
  const DELETING = policy({ mode: 'DeleteAfterTimeout', timeout: '1h' });

  it.each<[string, PodFields, object, string]>([
    ['it held the GPU that fell off', holding('GPU-a'), gpus('79', 'GPU-a'), 'evict'],
    ['it held all GPUs', ALL, gpus('gpu_missing'), 'evict'],
    ['it held another', holding('GPU-b'), gpus('79', 'GPU-a'), 'wait'],
    ['it may have held another', asking('nvidia.com/gpu', '4'), gpus('79'), 'wait'],
    ['the GPU is only hot', ALL, gpus('hw_slowdown', 'GPU-a'), 'wait'],
    ['its node is down', {}, down(MINUTE), 'evict'],
    ['its kubelet may be restarting', {}, down(MINUTE - 1000), 'wait'],
    ['the policy does not say', ALL, { ...gpus('79'), settings: policy({ waitIfLost: undefined }) }, 'wait'],
    ['it is owed notice', ALL, { ...gpus('79'), settings: policy({}, { notice: { period: '1m' } }) }, 'wait'],
    [
      'its data is waited for',
      { spec: { volumes: [{ emptyDir: {} }] } },
      { ...down(HOUR), settings: policy({}, { emptyDir: 'wait' }) },
      'wait',
    ],
    ['its deletion is not due', ALL, { ...gpus('79'), settings: DELETING }, 'evict'],
    ['its deletion is due', ALL, { ...gpus('79'), settings: DELETING, now: NOW + HOUR }, 'delete'],
  ])('where %s', (_case, fields, context, action) => {
    expect(planFor({ owner: 'Job', ...fields }, { settings: policy({}), ...context }).action).toBe(action);
  });
});

describe("a workload's notice", () => {
  const workload = { kind: 'JobSet', namespace: 'team-a', name: 'llm' };
  const ranks = () => ['a', 'b', 'c'].map((name) => pod({ name, spec: { nodeName: name } }));
  function annotate({ metadata }: Pod, change: Record<string, string | null>) {
    const merged = Object.entries({ ...metadata.annotations, ...change }).filter(([, value]) => value !== null);
    metadata.annotations = Object.fromEntries(merged) as StringMap;
  }
  function spread(pods: Pod[], over?: string) {
    for (const { pod, annotations } of noticeChanges(workload, pods, over)) annotate(pod, annotations);
    expect(noticeChanges(workload, pods, over)).toEqual([]);
    return pods.map(({ metadata }) => metadata.annotations?.['lazaret.dev/drain-deadline']);
  }
  function drain(pods: Pod[], index: number, deadline: string | null) {
    annotate(pods[index]!, ownNotice(pods[index]!, deadline));
    return spread(pods);
  }
  const [EARLY, LATE] = ['2026-01-02T12:15:00Z', '2026-01-02T12:30:00Z'];

  it('is the earliest of two drains, and the other once that is over', () => {
    const pods = ranks();
    expect(drain(pods, 0, LATE)).toEqual([LATE, LATE, LATE]);
    expect(drain(pods, 1, EARLY)).toEqual([EARLY, EARLY, EARLY]);
    expect(spread(pods.toSpliced(1, 1), 'b')).toEqual([LATE, LATE]);
    spread(pods.toSpliced(1, 1), 'a');
    expect(pods[2]?.metadata.annotations).toEqual({});
  });

  it('has no deadline while the pods may finish, and is not rewritten by the next node', () => {
    const pods = ranks();
    expect(drain(pods, 1, null)).toEqual([undefined, undefined, undefined]);
    drain(pods, 0, null);
    expect(pods[2]?.metadata.annotations?.['lazaret.dev/drain-notice']).toBe(
      'Node b is being drained for repair. Pod team-a/b of JobSet team-a/llm may run to its end.',
    );
  });

  it('is not for independent replicas', () => {
    const gangs = gangsOf([pod({ owner: 'ReplicaSet' }), pod({ owner: 'Job' }), pod()], []);
    expect(gangs.map(({ workload }) => workload.kind)).toEqual(['Job']);
  });
});

describe('an eviction costs', () => {
  const on = (action: string) => ({ action, onPodConditions: [{ type: 'DisruptionTarget', status: '' }] });
  const codes = (operator: string, ...values: number[]) => ({ action: 'FailJob', onExitCodes: { operator, values } });
  const job = (...rules: object[]) => ({ podFailurePolicy: { rules } });
  const jobSet = (spec: object, ...rules: object[]) => ({
    replicatedJobs: [{ name: 'workers', template: { spec } }],
    failurePolicy: { rules },
  });
  const FREE = { action: 'RestartJobSetAndIgnoreMaxRestarts', onJobFailureReasons: ['PodFailurePolicy'] };
  const FAILING = job(on('FailJob'));
  const restarts = (event: string) => ({ policies: [{ event, action: 'RestartJob' }] });

  it.each<[StringMap, object, string | undefined]>([
    [{}, {}, 'job-counts'],
    [{}, job(codes('In', 42), on('Ignore')), undefined],
    [{}, job(codes('NotIn', 42), on('Ignore')), 'job-counts'],
    [{}, FAILING, 'job-counts'],
    [JOBSET, jobSet(FAILING, FREE), undefined],
    [JOBSET, jobSet(FAILING), 'jobset-counts'],
    [JOBSET, jobSet({ backoffLimit: 0 }, FREE), 'jobset-counts'],
    [JOBSET, jobSet({ backoffLimit: 0 }, { action: FREE.action }), undefined],
    [JOBSET, jobSet(FAILING, { action: 'RestartJobSet' }, FREE), 'jobset-counts'],
    [JOBSET, jobSet(FAILING, { ...FREE, targetReplicatedJobs: ['leader'] }), 'jobset-counts'],
    [JOBSET, jobSet(FAILING, { action: 'FailJobSet', onJobFailureMessagePatterns: ['exit code 42'] }, FREE), undefined],
    [VOLCANO, restarts('TaskCompleted'), undefined],
    [VOLCANO, restarts('PodEvicted'), 'volcano-counts'],
    [VOLCANO, { tasks: [{ name: 'worker', ...restarts('*') }] }, 'volcano-counts'],
  ])('the job of %j with %j: %s', (labels, spec, cost) => {
    expect(policySourceOf(pod({ owner: 'Job', labels }))!.costOf(spec)).toBe(cost);
  });

  it.each<[PodFields, string | undefined]>([
    [{ owner: 'StatefulSet', labels: LWS }, undefined],
    [{ owner: 'PyTorchJob', labels: KUBEFLOW, spec: { restartPolicy: 'OnFailure' } }, undefined],
    [{ owner: 'PyTorchJob', labels: KUBEFLOW, spec: { restartPolicy: 'Never' } }, 'kubeflow-fails'],
    [{ owner: 'RayCluster', labels: RAY }, undefined],
    [{ owner: 'RayCluster', labels: { ...RAY, 'ray.io/node-type': 'head' } }, 'ray-head'],
    [{ labels: KUEUE }, 'not-recreated'],
    [{ owner: 'Workflow' }, 'unknown'],
  ])('the workload of %j: %s', (fields, cost) => {
    expect(costByPod(pod(fields), membershipOf(pod(fields), [])!.workload)).toBe(cost);
  });
});
