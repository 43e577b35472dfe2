import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { MAX_LATECOMERS, planDrain, podsOwedNotice, removes } from '../../../core/drain/plan.js';
import { scopeOf, WHOLE_NODE, withNotices } from '../../../core/drain/progress.js';
import { reportOn, reportOnVolumes } from '../../../core/drain/report.js';
import type { DrainContext } from '../../../core/drain/terms.js';
import { claimsOf, volumeWaits } from '../../../core/drain/volumes.js';
import type { ObjectMeta, Pod } from '../../../core/kubernetes.js';
import { drainReasonText, kindOfBlockers } from '../../../core/reasons/pods.js';
import { timeText } from '../../../core/duration.js';
import { entities, fault, gpuNode, ledgerOf, NOW, policyOf } from '../support.js';

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const UNREACHABLE = gpuNode({ conditions: [{ type: 'Ready', status: 'Unknown' }] });
const GPU_0 = { ...WHOLE_NODE, gpus: ['GPU-a0'], strict: true };

type PodFields = Partial<ObjectMeta> & {
  owner?: string;
  phase?: string;
  devices?: object;
  spec?: Partial<Pod['spec']>;
};

function pod({ name = 'p', owner, phase = 'Running', devices, spec, ...meta }: PodFields = {}): Pod {
  const ownerReferences = owner ? [{ apiVersion: 'v1', kind: owner, name: 'o', uid: 'o', controller: true }] : [];
  const annotations = devices && { 'dgxc.nvidia.com/devices': JSON.stringify({ devices }) };
  return {
    metadata: {
      name,
      namespace: 'team-a',
      uid: name,
      resourceVersion: '1',
      creationTimestamp: '',
      ownerReferences,
      ...(annotations && { annotations }),
      ...meta,
    },
    spec: { containers: [{}], ...spec },
    status: { phase },
  };
}

const holding = (...ids: string[]) => ({ devices: { 'nvidia.com/gpu': ids } });
const asking = (resource: string, amount = '1') => ({
  spec: { containers: [{ resources: { limits: { [resource]: amount } } }] },
});
/** Its deletion began at `NOW`, with 30 s of grace. */
const TERMINATING = { deletionTimestamp: new Date(NOW + 30_000).toISOString(), deletionGracePeriodSeconds: 30 };

const settingsOf = (drain: object) => policyOf({ drain }).drain;
const DEFAULTS = settingsOf({});
const DELETING = settingsOf({ policies: [{ mode: 'DeleteAfterTimeout', timeout: '10m' }] });

/** A drain that began at `NOW` with these pods. */
function contextFor(pods: Pod[], fields: Partial<DrainContext> = {}): DrainContext {
  const progress = {
    gpus: [],
    startedAt: NOW,
    firstPods: pods.map(({ metadata }) => metadata.uid),
    latecomersRemoved: 0,
  };
  return {
    node: gpuNode(),
    scope: WHOLE_NODE,
    progress,
    settings: DEFAULTS,
    ownNamespace: 'ours',
    now: NOW,
    ...fields,
  };
}

const plans = (pods: Pod[], fields?: Partial<DrainContext>) => planDrain(pods, contextFor(pods, fields));
const planFor = (fields: PodFields, context?: Partial<DrainContext>) => plans([pod(fields)], context)[0]!;

describe('with no policy', () => {
  test.for<[PodFields, string, string]>([
    [{ owner: 'ReplicaSet' }, 'evict', 'is being evicted'],
    [{ owner: 'StatefulSet' }, 'evict', 'is being evicted'],
    [{ owner: 'Job' }, 'wait', 'may run to its end'],
    [{}, 'wait', 'may run to its end'],
    [{ owner: 'DaemonSet' }, 'leave', 'belongs to a DaemonSet'],
    [{ phase: 'Succeeded' }, 'leave', 'has finished'],
    [{ phase: 'Failed' }, 'leave', 'has finished'],
    [{ annotations: { 'kubernetes.io/config.mirror': '' } }, 'leave', 'is a mirror pod'],
    [{ namespace: 'kube-system' }, 'leave', 'is in a system namespace'],
    [{ namespace: 'ours', labels: { 'lazaret.dev/purpose': 'verify' } }, 'leave', 'is one of our Jobs'],
    [{ labels: { 'lazaret.dev/purpose': 'verify' } }, 'wait', 'may run to its end'],
  ])('%j: %s', ([fields, action, why]) => {
    const plan = planFor(fields);
    expect([plan.action, drainReasonText(plan.reason)]).toEqual([action, why]);
  });

  const ALWAYS = { restartPolicy: 'Always' };
  const SCRATCH = { ...ALWAYS, volumes: [{ emptyDir: {} }] };
  const bystander = [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'o', uid: 'o' }];
  test.for<[PodFields, string, string]>([
    [{ owner: 'Postgres', spec: ALWAYS }, 'evict', 'evicting'],
    [{ owner: 'ReplicaSet', spec: SCRATCH }, 'evict', 'evicting'],
    [{ owner: 'Postgres', spec: SCRATCH }, 'wait', 'endless-with-data'],
    [{ spec: ALWAYS }, 'wait', 'endless'],
    [{ ownerReferences: bystander, spec: ALWAYS }, 'wait', 'endless'],
    [{ owner: 'Workflow', spec: { restartPolicy: 'OnFailure' } }, 'wait', 'may-finish'],
    [{ owner: 'Workflow', spec: { ...ALWAYS, activeDeadlineSeconds: 60 } }, 'wait', 'may-finish'],
  ])('a pod that never ends is evicted if that loses nothing: %j', ([fields, action, code]) => {
    expect(planFor(fields)).toMatchObject({ action, reason: { code } });
  });

  test('an eviction is overdue after an hour, and a wait after a day', () => {
    expect(planFor({ owner: 'ReplicaSet' }).overdueAt).toBe(NOW + HOUR);
    expect(planFor({ owner: 'Job' }).overdueAt).toBe(NOW + 24 * HOUR);
  });
});

describe('policies', () => {
  const settings = settingsOf({
    timeout: '3h',
    policies: [
      { namespace: 'team-*', podSelector: 'tier=batch', ownerKinds: ['job'], mode: 'Immediate', timeout: '5m' },
      { namespace: 'team-?', mode: 'AllowCompletion' },
    ],
  });

  test.for<[PodFields, string, number]>([
    [{ owner: 'Job', labels: { tier: 'batch' } }, 'evict', 5 * MINUTE],
    [{ owner: 'ReplicaSet', labels: { tier: 'batch' } }, 'wait', 3 * HOUR],
    [{ owner: 'Job' }, 'wait', 3 * HOUR],
    [{ owner: 'ReplicaSet', namespace: 'other' }, 'evict', 3 * HOUR],
  ])('the first that matches wins: %j', ([fields, action, timeout]) => {
    expect(planFor(fields, { settings })).toMatchObject({ action, overdueAt: NOW + timeout });
  });

  test('DeleteAfterTimeout counts from the start of the drain', () => {
    const due = NOW + 10 * MINUTE;
    expect(planFor({}, { settings: DELETING, now: due - 1 })).toMatchObject({ action: 'wait', changesAt: due });
    expect(planFor({}, { settings: DELETING, now: due })).toMatchObject({ action: 'delete', overdueAt: due + HOUR });
  });

  test("emptyDir: wait outranks policies and an event's override, but not a person", () => {
    const scratch = { spec: { volumes: [{ emptyDir: {} }] } };
    const context = {
      settings: { ...DELETING, emptyDir: 'wait' as const },
      scope: { ...WHOLE_NODE, evictAll: true },
      now: NOW + HOUR,
    };
    expect(planFor(scratch, context).action).toBe('wait');
    expect(planFor({}, context).action).toBe('evict');
    expect(planFor(scratch, { ...context, forcedAt: NOW }).action).toBe('delete');
  });
});

describe('a terminating pod', () => {
  const late = NOW + HOUR;
  test.for<[string, Partial<DrainContext>, string]>([
    ['within its grace', { node: UNREACHABLE, now: NOW + 30_000 }, 'wait'],
    ['stuck on a Ready node', { now: late }, 'wait'],
    ['stuck on an unreachable node', { node: UNREACHABLE, now: late }, 'leave'],
    [
      'stuck there before a GPU reset',
      { node: UNREACHABLE, scope: { ...WHOLE_NODE, strict: true }, now: late },
      'wait',
    ],
    ['stuck under a policy that deletes', { settings: DELETING, now: late }, 'force-delete'],
    ['stuck so before a GPU reset', { settings: DELETING, scope: { ...WHOLE_NODE, strict: true }, now: late }, 'wait'],
    ['deleted by a forced drain, within its grace', { forcedAt: NOW - 1000, now: NOW + 1000 }, 'wait'],
    ['deleted by a forced drain, past its grace', { forcedAt: NOW - 1000, now: late }, 'force-delete'],
    ['that a person forces out', { forcedAt: NOW + 5000, now: NOW + 5000 }, 'force-delete'],
  ])('%s', ([, context, action]) => {
    expect(planFor(TERMINATING, context).action).toBe(action);
  });

  test('that only a finalizer keeps is waited for, and the finalizer is named', () => {
    const held = { ...TERMINATING, deletionGracePeriodSeconds: 0, finalizers: ['example.com/backup'] };
    expect(planFor(held, { forcedAt: late, now: late })).toMatchObject({
      action: 'wait',
      reason: { code: 'stuck-terminating', finalizers: ['example.com/backup'] },
    });
  });
});

describe('a grace period of a week', () => {
  const WEEK = 7 * 24 * 3600;
  const RUNNING = { spec: { terminationGracePeriodSeconds: WEEK } };
  const ENDING = { deletionTimestamp: new Date(NOW + WEEK * 1000).toISOString(), deletionGracePeriodSeconds: WEEK };
  const under = (mode: string, timeout = '3s') => ({ settings: settingsOf({ policies: [{ mode, timeout }] }) });
  const strict = { scope: { ...WHOLE_NODE, strict: true } };

  test.for<[string, Partial<DrainContext>, string, string]>([
    ['a policy that deletes', under('DeleteAfterTimeout'), 'delete', 'leave'],
    ['that, before its timeout', under('DeleteAfterTimeout', '4s'), 'wait', 'wait'],
    ['that, before a GPU reset', { ...under('DeleteAfterTimeout'), ...strict }, 'delete', 'delete'],
    ['a policy that evicts', under('Immediate'), 'wait', 'leave'],
    ['a policy that waits', under('AllowCompletion'), 'wait', 'wait'],
    ['a forced drain', { forcedAt: NOW - 1000 }, 'delete', 'leave'],
  ])('that has begun, under %s, on a Ready and an unreachable node', ([, context, ...actions]) => {
    const on = (node = gpuNode()) => planFor(ENDING, { ...context, node, now: NOW + 3000 }).action;
    expect([on(), on(UNREACHABLE)]).toEqual(actions);
  });

  test('is looked at again at the timeout', () => {
    expect(planFor(ENDING, { ...under('Immediate'), node: UNREACHABLE }).changesAt).toBe(NOW + 3000);
  });

  test.for<[Partial<DrainContext>, number | undefined]>([
    [under('DeleteAfterTimeout'), 30],
    [under('DeleteAfterTimeout', '10m'), 600],
    [under('DeleteAfterTimeout', '2h'), 1800],
    [{ forcedAt: NOW - 1000 }, 30],
    [under('Immediate'), undefined],
  ])('is cut by a deletion, and not by an eviction: case %#', ([fields, seconds]) => {
    const context = { ...fields, now: NOW + 2 * HOUR };
    expect(planFor(RUNNING, context).graceSeconds).toBe(seconds);
    expect(planFor(ENDING, context).graceSeconds).toBe(seconds);
    expect(planFor({ spec: { terminationGracePeriodSeconds: 30 } }, context).graceSeconds).toBeUndefined();
  });
});

describe('a volume', () => {
  const withVolumes = (node = gpuNode()) => ({
    ...node,
    status: { ...node.status, volumesAttached: [{ name: 'a' }, { name: 'kept' }], volumesInUse: ['b', 'a', 'kept'] },
  });
  const since = { progress: { ...contextFor([]).progress, volumesSince: NOW } };
  const waitedFor = (fields: Partial<DrainContext>) =>
    volumeWaits(contextFor([], { node: withVolumes(), ...since, ...fields }), { names: ['kept'] });

  test('that is attached or in use is waited for, unless a pod that stays has it', () => {
    const report = reportOnVolumes(waitedFor({ now: NOW + 2 * MINUTE - 1, forcedAt: NOW - 1 }));
    const until = timeText(NOW + 2 * MINUTE);
    expect(report.blockers).toEqual([`a has until ${until} to detach`, `b has until ${until} to detach`]);
    expect(kindOfBlockers(report.codes)).toBe('volume');
  });

  test.for<[string, Partial<DrainContext>]>([
    ['past the bound', { now: NOW + 2 * MINUTE }],
    ['with a bound of zero', { settings: settingsOf({ volumeTimeout: '0s' }), progress: contextFor([]).progress }],
    ['on an unreachable node', { node: withVolumes(UNREACHABLE) }],
    ['before a GPU reset', { scope: GPU_0 }],
    ['once a person forces the drain', { forcedAt: NOW + 1 }],
  ])('is not waited for %s', ([, fields]) => expect(waitedFor(fields)).toEqual([]));

  test('is kept by the claims of a pod that has not finished', () => {
    const spec = { volumes: [{ persistentVolumeClaim: { claimName: 'data' } }, { name: 'tmp', ephemeral: {} }, {}] };
    const pods = [pod({ spec }), pod({ name: 'q', spec }), pod({ name: 'done', phase: 'Succeeded', spec })];
    expect(claimsOf(pods).map(({ name }) => name)).toEqual(['data', 'p-tmp', 'q-tmp']);
  });
});

test('a report of version 1, which has no codes, lists pods', () => {
  expect(kindOfBlockers(undefined)).toBe('pod');
});

describe('for one GPU', () => {
  const actionsBeside = (fields: PodFields) =>
    plans([pod({ owner: 'ReplicaSet', ...fields }), pod({ name: 'bystander', owner: 'ReplicaSet' })], {
      scope: GPU_0,
    }).map(({ action }) => action);

  test.for<PodFields>([
    holding('GPU-a0'),
    holding('GPU-b1', 'GPU-A0'),
    holding('GPU-a0::3'),
    { devices: { 'gpu.nvidia.com': ['GPU-a0'] } },
  ])('only the holder goes: %j', (fields) => expect(actionsBeside(fields)).toEqual(['evict', 'leave']));

  test.for<PodFields>([holding('GPU-b1'), asking('nvidia.com/gpu', '0'), asking('cpu')])('others stay: %j', (fields) =>
    expect(actionsBeside(fields)).toEqual(['leave', 'leave']),
  );

  test.for<PodFields>([
    asking('nvidia.com/gpu'),
    asking('nvidia.com/mig-1g.10gb'),
    holding('MIG-c2'),
    holding('0'),
    { spec: { resourceClaims: [{}] } },
    { ...asking('nvidia.com/gpu'), annotations: { 'dgxc.nvidia.com/devices': '{"devices": 7' } },
  ])('all go if the holder cannot be known: %j', (fields) => expect(actionsBeside(fields)).toEqual(['evict', 'evict']));

  test.for<[string, string[]]>([
    ['GPU_UUID:GPU-a0', ['GPU-a0']],
    ['gpu_uuid:GPU-b1 GPU_UUID:GPU-a0', ['GPU-a0', 'GPU-b1']],
    ['GPU:0', []],
    ['GPU_UUID:a0', []],
    ['GPU_UUID:MIG-c2', []],
  ])('a fault on %s frees %j', ([text, gpus]) => {
    const { faults } = ledgerOf(fault({ entitiesImpacted: entities(text) }));
    expect(scopeOf('gpu-reset', faults, []).gpus).toEqual(gpus);
    expect(scopeOf('reboot', faults, []).gpus).toEqual([]);
    expect(scopeOf('gpu-reset', faults, faults).gpus).toEqual([]);
  });
});

test('one event can force a drain, but only all together can skip it', () => {
  const [force, skip] = ledgerOf(
    fault({ checkName: 'A', drainOverrides: { force: true, skip: false } }),
    fault({ checkName: 'B', drainOverrides: { force: false, skip: true } }),
  ).faults.toSorted((a, b) => a.event.checkName.localeCompare(b.event.checkName));
  expect(scopeOf('reboot', [force!, skip!], [])).toMatchObject({ evictAll: true, skip: false });
  expect(scopeOf('reboot', [skip!], [])).toMatchObject({ evictAll: false, skip: true });
});

test.for([{ owner: 'ReplicaSet' }, { owner: 'Job', forcedAt: NOW }])(
  'pods that come back are removed only so often: %j',
  ({ owner, forcedAt }) => {
    const after = (latecomersRemoved: number) =>
      planFor({ owner }, { forcedAt, progress: { gpus: [], startedAt: NOW, firstPods: [], latecomersRemoved } });
    expect(after(MAX_LATECOMERS - 1).action).not.toBe('wait');
    expect(after(MAX_LATECOMERS)).toMatchObject({ action: 'wait', overdueAt: NOW });
  },
);

describe('any plan', () => {
  const RUNS = { seed: 5, numRuns: 300 };
  const PERIOD = 15 * MINUTE;
  const anyPod = fc
    .tuple(
      fc.constantFrom<PodFields>(
        {},
        { owner: 'Job' },
        { owner: 'ReplicaSet' },
        { owner: 'DaemonSet' },
        { phase: 'Failed' },
      ),
      fc.constantFrom<PodFields>({}, holding('GPU-a0'), holding('GPU-b1'), asking('nvidia.com/gpu')),
      fc.constantFrom<PodFields>({}, {}, TERMINATING),
    )
    .map((parts) => Object.assign({}, ...parts) as PodFields);
  const anyPods = fc
    .array(anyPod, { maxLength: 6 })
    .map((all) => all.map((fields, index) => pod({ ...fields, name: `p${index}` })));
  const anyContext = fc.record({
    node: fc.constantFrom(gpuNode(), UNREACHABLE),
    scope: fc.constantFrom(WHOLE_NODE, GPU_0, { ...WHOLE_NODE, evictAll: true }),
    settings: fc.constantFrom(DEFAULTS, DELETING),
    now: fc.integer({ min: NOW, max: NOW + HOUR }),
  });

  test('deletes nothing unless a policy or a person says so', () => {
    fc.assert(
      fc.property(anyPods, anyContext, (pods, context) =>
        plans(pods, { ...context, settings: DEFAULTS }).every(({ action }) => !action.includes('delete')),
      ),
      RUNS,
    );
  });

  test('never lets a GPU be reset under a pod that may hold it', () => {
    const mayHold = ({ metadata, spec, status }: Pod) =>
      status?.phase === 'Running' &&
      metadata.ownerReferences?.[0]?.kind !== 'DaemonSet' &&
      JSON.stringify([metadata.annotations, spec.containers]).match(/GPU-a0|limits/);
    fc.assert(
      fc.property(anyPods, anyContext, (pods, context) =>
        plans(pods, { ...context, scope: GPU_0 }).every((plan) => plan.action !== 'leave' || !mayHold(plan.pod)),
      ),
      RUNS,
    );
  });

  test('reports the same in any order of the pods, with a time limit on every wait', () => {
    fc.assert(
      fc.property(anyPods, anyContext, (pods, context) => {
        const report = reportOn(plans(pods, context));
        expect(reportOn(plans(pods.toReversed(), context))).toEqual(report);
        expect(report.overdueAt === undefined).toBe(report.blockers.length === 0);
      }),
      RUNS,
    );
  });

  test('changes with time only when it said it would', () => {
    fc.assert(
      fc.property(anyPods, anyContext, fc.integer({ min: 0, max: HOUR }), (pods, context, wait) => {
        const before = plans(pods, context);
        const later = Math.min(context.now + wait, ...before.map(({ changesAt = Infinity }) => changesAt - 1));
        expect(plans(pods, { ...context, now: later }).map(({ action }) => action)).toEqual(
          before.map(({ action }) => action),
        );
      }),
      RUNS,
    );
  });

  test('gives each pod one notice and then the whole period, whenever it joins the drain', () => {
    fc.assert(
      fc.property(anyPods, anyContext, (all, fields) => {
        const pods = all.filter(({ metadata }) => !metadata.deletionTimestamp);
        const context = contextFor(pods, { ...fields, settings: { ...fields.settings, notice: { period: PERIOD } } });
        const owed = podsOwedNotice(planDrain(pods, context), context);
        const warned = { ...context, progress: withNotices(context.progress, pods, owed, context.now) };
        expect(podsOwedNotice(planDrain(pods, warned), warned)).toEqual([]);
        expect(planDrain(pods, context).filter(removes)).toEqual([]);
        expect(planDrain(pods, { ...warned, now: context.now + PERIOD - 1 }).filter(removes)).toEqual([]);
        const later = { ...warned, now: context.now + 2 * HOUR };
        expect(planDrain(pods, later).map(removes)).toEqual(plans(pods, { ...fields, now: later.now }).map(removes));
      }),
      RUNS,
    );
  });
});
