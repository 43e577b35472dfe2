import { describe, expect, test } from 'vitest';
import { BUILT_IN_ACTIONS } from '../../../config/sections/built-in-actions.js';
import type { Pod } from '../../../core/kubernetes.js';
import { devicesAnnotation } from '../../../tools/sandbox/cluster/devices.js';
import { at } from '../../core/support.js';
import { ruleSet } from '../../support/quarantine.js';
import {
  ALREADY,
  compareLines,
  differences,
  fault,
  healthy,
  on,
  QUARANTINED,
  RELEASED,
  requested,
  type Line,
  type World,
} from './support.js';

type Case = [name: string, lines: Line[], expected: string[], world?: World];

const OTHER = { checkName: 'Other' };
const reboot = (fields = {}) => fault({ recommendedAction: 'RESTART_VM', ...fields });
const reset = (fields = {}) => fault({ recommendedAction: 'COMPONENT_RESET', ...fields });
const SLOW_DRAIN = { ...QUARANTINED, drainedAt: 100 };
const ALSO_SLOW = { ...ALREADY, drainedAt: 100.5 };
const CLEARED: Line = [900, healthy(), RELEASED];
const LADDERS = { COMPONENT_RESET: ['gpu-reset'], RESTART_VM: ['reboot', 'reboot'], REPLACE_VM: ['replace'] };

function check([, lines, expected, world]: Case) {
  const settings = { remediation: { actions: BUILT_IN_ACTIONS, ladders: LADDERS }, ...world?.settings };
  return expect(differences(lines, { ...world, settings })).resolves.toEqual(expected);
}

describe('repairs', () => {
  test.for<Case>([
    [
      'the same one',
      [[0, reboot(), { ...QUARANTINED, ...requested('RebootNode', 1, { finishedAt: 300 }) }], CLEARED],
      [],
    ],
    [
      'one whose resource has been deleted',
      [
        [0, reboot(), { ...QUARANTINED, remediated: true, remediatedAt: 1 }],
        [0.5, reboot(), { ...ALREADY, remediated: true, remediatedAt: 300 }],
        CLEARED,
      ],
      [],
    ],
    ['none yet, while both wait for pods', [[0, reboot(), { ...QUARANTINED, drain: 'InProgress' }]], []],
    [
      'a replacement of a Node that has gone',
      [
        [
          0,
          fault({ recommendedAction: 'REPLACE_VM' }),
          { ...QUARANTINED, ...requested('TerminateNode', 1, { finishedAt: 9 }) },
        ],
      ],
      [],
      { nodes: [] },
    ],
    [
      'another kind',
      [[0, reboot(), { ...QUARANTINED, ...requested('TerminateNode', 1) }]],
      ['TerminateNode / RebootNode: ladders'],
    ],
    [
      'they have no action for it',
      [[0, reboot(), { ...QUARANTINED, remediated: false }]],
      ['no repair / RebootNode: ladders'],
    ],
    [
      'an override asks for none',
      [[0, reboot(), { ...QUARANTINED, ...requested('RebootNode', 1) }]],
      ['RebootNode / no repair: overrides'],
      { settings: { overrides: [{ name: 'o', when: 'true', recommendedAction: 'NONE' }] } },
    ],
    [
      'an override asks for one',
      [[0, fault(), QUARANTINED]],
      ['no repair / RebootNode: overrides'],
      { settings: { overrides: [{ name: 'o', when: 'true', recommendedAction: 'RESTART_VM' }] } },
    ],
    ['their remediation is down', [[0, reboot(), QUARANTINED]], ['no repair / RebootNode: ?']],
    [
      'ours is off',
      [[0, reboot(), { ...QUARANTINED, ...requested('RebootNode', 1) }]],
      ['RebootNode / no repair: remediation-off'],
      { settings: { remediation: { enabled: false } } },
    ],
    [
      'a stronger one for a fault that they passed over',
      [
        [0, fault(), QUARANTINED],
        [9, reboot(OTHER)],
      ],
      ['no repair / RebootNode: ?'],
    ],
    [
      'a reset and a reboot',
      [
        [0, reset(on('GPU_UUID:GPU-1')), { ...SLOW_DRAIN, ...requested('GPUReset', 101) }],
        [9, reboot(OTHER), { ...ALSO_SLOW, ...requested('RebootNode', 102) }],
      ],
      ['GPUReset / RebootNode: one-repair'],
    ],
    [
      'a fault that clears during the drain',
      [
        [0, reboot(), { ...SLOW_DRAIN, ...requested('RebootNode', 101) }],
        [9, fault(OTHER), ALSO_SLOW],
        [20, healthy(), ALREADY],
      ],
      ['RebootNode / no repair: cleared-fault'],
    ],
    [
      'one after the release',
      [
        [0, reboot(), { ...QUARANTINED, ...requested('RebootNode', 30) }],
        [9, healthy(), RELEASED],
      ],
      ['RebootNode / no repair: cleared-fault'],
    ],
    [
      'a fault that comes to ask for a person',
      [
        [0, reboot(), { ...SLOW_DRAIN, ...requested('RebootNode', 101) }],
        [9, fault({ recommendedAction: 'CONTACT_SUPPORT' }), ALSO_SLOW],
      ],
      ['RebootNode / no repair: one-report'],
    ],
    [
      'a third reboot',
      [0, 400, 800].map((second): Line => [
        second,
        reboot(),
        { ...(second ? ALREADY : QUARANTINED), ...requested('RebootNode', second + 1, { finishedAt: second + 300 }) },
      ]),
      ['RebootNode / no repair: attempts'],
    ],
    [
      'silence after a reboot',
      [[0, reboot(), { ...QUARANTINED, ...requested('RebootNode', 1, { finishedAt: 300 }) }]],
      ['no further repair / RebootNode: attempts'],
    ],
    [
      'a reboot that fails',
      [[0, reboot(), { ...QUARANTINED, ...requested('RebootNode', 1, { finishedAt: 9, hasFailed: true }) }], CLEARED],
      ['no further repair / RebootNode: attempts'],
    ],
    [
      'a fault that the repair clears',
      [[0, reboot(), { ...QUARANTINED, ...requested('RebootNode', 1, { finishedAt: 300 }) }]],
      ['keep / release: cleared-by-repair!'],
      {
        settings: {
          quarantine: {
            ruleSets: [ruleSet('any', 'event.isFatal', { clearedBy: 'repair', cordon: { shouldCordon: true } })],
          },
        },
      },
    ],
  ])('%s', check);
});

describe('drains', () => {
  const skip = { drainOverrides: { skip: true } };
  const tainting = { quarantine: { ruleSets: [ruleSet('any', 'event.isFatal', { taint: { key: 'bad' } })] } };
  test.for<Case>([
    ['both skip it', [[0, fault(skip), { ...QUARANTINED, drain: 'AlreadyDrained' }]], []],
    [
      'both do it, for a second fault',
      [
        [0, fault(skip), { ...QUARANTINED, drain: 'AlreadyDrained' }],
        [9, fault(OTHER), { ...ALREADY, drain: 'Succeeded' }],
      ],
      [],
    ],
    ['their drainer is down', [[0, fault(), { status: 'Quarantined' }]], ['no drain / drain: ?']],
    [
      'ours is off',
      [
        [0, fault(), QUARANTINED],
        [9, fault(), ALREADY],
      ],
      ['drain / no drain: drain-off'],
      { settings: { drain: { enabled: false }, remediation: { enabled: false } } },
    ],
    [
      'only a taint',
      [[0, reboot(), { ...QUARANTINED, ...requested('RebootNode', 1) }], CLEARED],
      ['drain / no drain: taint-only', 'RebootNode / no repair: taint-only'],
      { settings: tainting },
    ],
    [
      'a reset that names no GPU',
      [[0, reset(), { ...QUARANTINED, drain: 'Failed' }]],
      ['no drain / drain: no-gpu-uuid', 'no repair / RebootNode: no-gpu-uuid'],
      { settings: { remediation: {} } },
    ],
    [
      'a reboot that hangs behind such a reset',
      [
        [0, reset(), { ...QUARANTINED, drain: 'Failed' }],
        [9, reboot(OTHER), { ...ALREADY, drain: 'InProgress' }],
      ],
      ['no drain / drain: no-gpu-uuid', 'no repair / RebootNode: no-gpu-uuid'],
    ],
    [
      'one fault skips it and another does not',
      [
        [0, reboot(), { ...QUARANTINED, drain: 'InProgress' }],
        [9, reboot({ ...OTHER, ...skip }), { ...ALREADY, ...requested('RebootNode', 10) }],
      ],
      ['RebootNode first / drain first: drain-skip'],
    ],
  ])('%s', check);
});

describe('pods that their drain has left', () => {
  const policies = [
    { namespace: 'train', mode: 'AllowCompletion' },
    { namespace: '*', mode: 'AllowCompletion' },
  ];
  function pod(namespace: string, metadata = {}, conditions: object[] = []) {
    const identity = { name: 'p', namespace, uid: 'p', resourceVersion: '1', creationTimestamp: at(-900) };
    return {
      metadata: { ...identity, ...metadata },
      spec: { containers: [] },
      status: { phase: 'Running', conditions },
    } as Pod;
  }
  const notReadySince = (seconds: number) => [{ type: 'Ready', status: 'False', lastTransitionTime: at(seconds) }];

  test.for<[string, Pod, string[] | undefined, Line?]>([
    ['one that no entry matches', pod('other'), ['unmatched-pod']],
    ['one that was not Ready', pod('train', {}, notReadySince(-600)), ['unready-pod']],
    ['one that has been not Ready only since', pod('train', {}, notReadySince(600)), []],
    [
      'one on another GPU',
      pod('train', { annotations: devicesAnnotation(['GPU-2']) }),
      ['drain-scope'],
      [0, reset(on('GPU_UUID:GPU-1')), { ...QUARANTINED, ...requested('RebootNode', 1) }],
    ],
    ['one that came later', pod('train', { creationTimestamp: at(600) }), undefined],
    ['one of the system', pod('kube-system'), undefined],
  ])('%s', async ([, left, causes, line]) => {
    const found = await compareLines([line ?? [0, fault(), QUARANTINED]], {
      pods: [left],
      settings: { drain: { policies } },
    });
    expect(found.differences).toMatchObject(causes ? [{ causes, pods: [`${left.metadata.namespace}/p`] }] : []);
  });
});
