import { describe, expect, test } from 'vitest';
import { MAX_LATECOMERS } from '../../../core/drain/plan.js';
import { WHOLE_NODE } from '../../../core/drain/progress.js';
import type { DrainContext } from '../../../core/drain/terms.js';
import { drainReasonText } from '../../../core/reasons/pods.js';
import { gpuNode, NOW } from '../support.js';
import { DELETING, HOUR, MINUTE, planFor, settingsOf, TERMINATING, UNREACHABLE, type PodFields } from './support.js';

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

test.for([{ owner: 'ReplicaSet' }, { owner: 'Job', forcedAt: NOW }])(
  'pods that come back are removed only so often: %j',
  ({ owner, forcedAt }) => {
    const after = (latecomersRemoved: number) =>
      planFor({ owner }, { forcedAt, progress: { gpus: [], startedAt: NOW, firstPods: [], latecomersRemoved } });
    expect(after(MAX_LATECOMERS - 1).action).not.toBe('wait');
    expect(after(MAX_LATECOMERS)).toMatchObject({ action: 'wait', overdueAt: NOW });
  },
);
