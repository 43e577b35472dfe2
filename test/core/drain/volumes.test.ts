import { describe, expect, test } from 'vitest';
import { reportOnVolumes } from '../../../core/drain/report.js';
import type { DrainContext } from '../../../core/drain/terms.js';
import { claimsOf, volumeWaits } from '../../../core/drain/volumes.js';
import { timeText } from '../../../core/duration.js';
import { kindOfBlockers } from '../../../core/reasons/pods.js';
import { gpuNode, NOW } from '../support.js';
import { contextFor, GPU_0, MINUTE, pod, settingsOf, UNREACHABLE } from './support.js';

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
