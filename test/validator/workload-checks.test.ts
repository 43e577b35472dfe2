import { describe, test } from 'vitest';
import { object, OUR_GATEWAY, outcomeOf, proxyLabels, ready, type Case } from './support.js';

describe('tier1_deployments', () => {
  const progressing = (reason: string) => ({ conditions: [{ type: 'Progressing', reason }] });
  const rolling = { updatedReplicas: 1, ...progressing('ReplicaSetUpdated') };
  const limits = (rollingUpdate: object) => ({ strategy: { rollingUpdate } });
  const deployment = (readyReplicas: number, status: object = {}, spec: object = {}, metadata: object = {}) =>
    object(
      'app/api',
      {
        spec: { replicas: 4, ...limits({ maxUnavailable: '25%', maxSurge: '25%' }), ...spec },
        status: { replicas: 4, updatedReplicas: 4, readyReplicas, ...progressing('NewReplicaSetAvailable'), ...status },
      },
      metadata,
    );
  const one = (...args: Parameters<typeof deployment>) => ({ 'app/deployments': [deployment(...args)] });
  const withProxy = (gateway: string, readyReplicas = 0) => ({
    ...one(4),
    'edge/deployments': [deployment(readyReplicas, {}, {}, proxyLabels(gateway))],
  });

  test.each<Case>([
    ['fully Ready', one(4), 'pass', '1 Deployment fully Ready'],
    ['a pod down with no rollout', one(3), 'fail', 'app/api has 3 of 4'],
    ['a healthy rollout', one(3, rolling), 'warning', 'during a rollout'],
    [
      'a change that the controller has yet to see',
      one(4, { observedGeneration: 1 }, {}, { generation: 2 }),
      'warning',
      'rollout',
    ],
    ['a rollout below its floor', one(2, rolling), 'fail', 'fewer than its rollout allows'],
    ['a share that rounds down', one(3, rolling, limits({ maxUnavailable: '49%' })), 'warning', 'rollout'],
    ['a rollout that may take none down', one(3, rolling, limits({ maxUnavailable: 0, maxSurge: 1 })), 'fail', 'fewer'],
    ['a rollout with none Ready', one(0, rolling, limits({ maxUnavailable: '100%' })), 'fail', 'fewer'],
    ['a Recreate', one(3, rolling, { strategy: { type: 'Recreate' } }), 'fail', 'fewer'],
    ['a paused rollout with all Ready', one(4, rolling, { paused: true }), 'warning', 'is paused'],
    ['a paused rollout with one down', one(3, rolling, { paused: true }), 'fail', 'is paused'],
    ['stalled with one down', one(3, { ...rolling, ...progressing('ProgressDeadlineExceeded') }), 'fail', 'deadline'],
    [
      'paused, with nothing to roll out',
      one(4, progressing('DeploymentPaused'), { paused: true }),
      'warning',
      'paused',
    ],
    [
      'stalled while old pods serve',
      one(4, { ...rolling, ...progressing('ProgressDeadlineExceeded') }),
      'warning',
      'deadline',
    ],
    ['scaled to zero', one(0, { replicas: 0 }, { replicas: 0 }), 'fail', 'scaled to zero'],
    ['none before the install', {}, 'pass', 'no Deployments yet'],
    ['none after the install', {}, 'fail', 'no Deployments in app, edge', { installed: true }],
    ['an unreadable namespace', { ...one(4), 'edge/deployments': 403 }, 'unknown', '403'],
    ['a failure beside an unreadable namespace', { ...one(1), 'edge/deployments': 403 }, 'fail', '403'],
    ['our proxy down', { ...OUR_GATEWAY, ...withProxy('ours') }, 'fail', '0 of 4'],
    ["another team's proxy down", { ...OUR_GATEWAY, ...withProxy('theirs') }, 'pass', '1 Deployment'],
    [
      'a proxy down, and unreadable routes',
      { ...OUR_GATEWAY, ...withProxy('ours'), httproutes: 500 },
      'unknown',
      '500',
    ],
    [
      'a proxy down, and no routes after the install',
      withProxy('ours'),
      'unknown',
      'whether it is ours',
      { installed: true },
    ],
    ['a proxy down, and no routes before the install', withProxy('ours'), 'warning', 'skipped the proxies app/api'],
    ['a Ready proxy, and no routes', withProxy('ours', 4), 'warning', 'skipped the proxies', { installed: true }],
    [
      'a Ready proxy, and unreadable routes',
      { ...OUR_GATEWAY, ...withProxy('ours', 4), httproutes: 500 },
      'warning',
      '500',
    ],
    ['our proxy Ready', { ...OUR_GATEWAY, ...withProxy('ours', 4) }, 'pass', 'fully Ready'],
    [
      'only a proxy after the install',
      { ...withProxy('ours', 4), 'app/deployments': [] },
      'fail',
      'no Deployments',
      { installed: true },
    ],
    ['no namespaces', {}, 'not-applicable', 'no namespaces', { namespaces: [] }],
  ])('%s', outcomeOf('tier1_deployments', { namespaces: ['app', 'edge'] }));
});

describe('tier2_statefulsets', () => {
  const pod = (nodeName: string, status: object = ready(), metadata: object = {}) => ({
    ...object(
      `app/on-${nodeName}`,
      {},
      { ownerReferences: [{ uid: 'ours' }], labels: { 'controller-revision-hash': 'new' }, ...metadata },
    ),
    spec: { nodeName },
    status,
  });
  const cluster = (
    replicas: number,
    pods: object[] | number,
    { name = 'db', from = 'new', type = 'RollingUpdate' } = {},
  ) => ({
    statefulsets: [
      object(
        `app/${name}`,
        { spec: { replicas, updateStrategy: { type } }, status: { currentRevision: from, updateRevision: 'new' } },
        { uid: 'ours' },
      ),
    ],
    pods,
  });
  const two = [pod('a'), pod('b')];
  const rollingTo = (status: object, metadata?: object) =>
    cluster(3, [...two, pod('c', status, metadata)], { from: 'old' });
  const waiting = (reason: string) => ({ containerStatuses: [{ state: { waiting: { reason } } }] });
  const nats = { name: 'nats-main' };

  test.each<Case>([
    ['Ready on three nodes', cluster(3, [...two, pod('c')]), 'pass', 'app/db is Ready on distinct nodes'],
    ['two on one node', cluster(3, [...two, pod('b', ready(), { name: 'other' })]), 'fail', 'on one node, b'],
    [
      "another set's pod",
      cluster(3, [...two, pod('c', ready(), { ownerReferences: [{ uid: 'x' }] })]),
      'fail',
      '2 of 3',
    ],
    [
      'a pod that is being deleted',
      cluster(3, [...two, pod('c', ready(), { deletionTimestamp: 'now' })]),
      'fail',
      '2 of 3',
    ],
    ['one starting in a rollout', rollingTo(waiting('ContainerCreating')), 'warning', 'during a rollout'],
    ['one not yet created in a rollout', cluster(3, two, { from: 'old' }), 'warning', 'during a rollout'],
    ['two down in a rollout', cluster(5, [...two, pod('c')], { from: 'old' }), 'fail', '3 of 5'],
    ['a crash loop', rollingTo(waiting('CrashLoopBackOff')), 'fail', 'CrashLoopBackOff'],
    ['a pull error', rollingTo(waiting('ErrImagePull')), 'fail', 'ErrImagePull'],
    [
      'unschedulable',
      rollingTo({ conditions: [{ type: 'PodScheduled', reason: 'Unschedulable' }] }),
      'fail',
      'scheduled',
    ],
    ['three restarts', rollingTo({ containerStatuses: [{ restartCount: 3 }] }), 'fail', 'keeps restarting'],
    [
      'down on the old revision',
      rollingTo({}, { labels: { 'controller-revision-hash': 'old' } }),
      'fail',
      'old revision',
    ],
    ['one down under OnDelete', cluster(3, two, { from: 'old', type: 'OnDelete' }), 'fail', '2 of 3'],
    ['a known component at an even size', cluster(4, [...two, pod('c')], nats), 'fail', '3 of 4'],
    ['a known component at zero', cluster(0, [], nats), 'fail', 'scaled to zero'],
    ['a single replica', cluster(1, [pod('a')], nats), 'pass', 'is Ready'],
    [
      'a single replica that must be HA',
      cluster(1, [pod('a')], nats),
      'fail',
      'too small',
      { highAvailability: 'preferred' },
    ],
    ['no sets', {}, 'pass', 'no StatefulSet'],
    ['only a set of two, which is no quorum', cluster(2, two), 'pass', 'no StatefulSet'],
    ['only a larger set of an even size', cluster(4, two), 'unknown', 'app/db'],
    ['unreadable pods', cluster(3, 403), 'unknown', '403'],
    ['no namespaces', {}, 'not-applicable', 'no namespaces', { namespaces: [] }],
  ])('%s', outcomeOf('tier2_statefulsets', { namespaces: ['app'], quorumComponents: ['nats*'] }));
});
