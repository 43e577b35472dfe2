import { describe, expect, test } from 'vitest';
import { scopeOf } from '../../../core/drain/progress.js';
import { entities, fault, ledgerOf } from '../support.js';
import { asking, GPU_0, holding, plans, pod, type PodFields } from './support.js';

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
