import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { planDrain, podsOwedNotice, removes } from '../../../core/drain/plan.js';
import { WHOLE_NODE, withNotices } from '../../../core/drain/progress.js';
import { reportOn } from '../../../core/drain/report.js';
import type { Pod } from '../../../core/kubernetes.js';
import { gpuNode, NOW } from '../support.js';
import {
  asking,
  contextFor,
  DEFAULTS,
  DELETING,
  GPU_0,
  holding,
  HOUR,
  MINUTE,
  plans,
  pod,
  TERMINATING,
  UNREACHABLE,
  type PodFields,
} from './support.js';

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
