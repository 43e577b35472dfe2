/** A script for each deliberate difference, and for cases that look like one and are none. */
import type { Cause } from '../../../nvsentinel/compare/causes.js';
import { devicesAnnotation } from '../../../tools/sandbox/cluster/devices.js';
import {
  fault,
  gpu,
  healthy,
  HOT,
  OTHER_CHECK,
  OUR_OPT_OUT,
  pci,
  THEIR_OPT_OUT,
  uuid,
  WORKING_POD,
  type Script,
  type ScriptedEvent,
} from './scripts.js';

export interface KnownScript extends Script {
  /** Each difference, as `what they do / what we do: causes`. */
  expected: `${string} / ${string}: ${Cause}`[];
}

const on = (...entitiesImpacted: NonNullable<ScriptedEvent['entitiesImpacted']>) => ({ entitiesImpacted });
const oneByOne = (...events: ScriptedEvent[]) => events.map((event) => ({ send: [event] }));
const REBOOT = { recommendedAction: 'RESTART_VM' };
const RESET = { recommendedAction: 'COMPONENT_RESET' };
const optOut = (key: string, value: string | null = 'false') => ({ labels: { [key]: value } });

export const KNOWN_SCRIPTS: KnownScript[] = [
  {
    name: 'reboot',
    pods: [{ namespace: 'web' }],
    steps: oneByOne(fault(REBOOT), fault(REBOOT), healthy()),
    expected: [],
  },
  { name: 'replace', steps: oneByOne(fault({ recommendedAction: 'REPLACE_VM' })), expected: [] },
  { name: 'uncordon', steps: [...oneByOne(fault()), 'uncordon', ...oneByOne(healthy(), fault())], expected: [] },
  {
    name: 'clear-names-more',
    steps: oneByOne(fault(on(gpu(0), pci(0))), healthy(on(gpu(0), gpu(1), pci(0), uuid(0)))),
    expected: [],
  },
  {
    name: 'fault-while-opted-out',
    steps: [optOut(THEIR_OPT_OUT), ...oneByOne(fault(), healthy()), optOut(THEIR_OPT_OUT, null)],
    expected: [],
  },
  {
    name: 'clear-names-uuid',
    steps: oneByOne(fault(on(pci(0), uuid(0))), healthy(on(uuid(0)))),
    expected: ['keep / release: partial-clear'],
  },
  {
    name: 'clear-gpu-by-gpu',
    steps: oneByOne(fault(on(gpu(0), gpu(1))), healthy(on(gpu(0))), healthy(on(gpu(1)))),
    expected: ['keep / release: partial-clear'],
  },
  {
    name: 'clear-code-by-code',
    steps: [
      ...oneByOne(fault({ errorCode: ['63', '79'] }), healthy({ errorCode: ['63'] }), healthy({ errorCode: ['79'] })),
      'uncordon',
    ],
    expected: ['keep / release: partial-clear'],
  },
  {
    name: 'entity-types',
    steps: oneByOne(
      ...[on(gpu(0)), on(pci(0)), on(gpu(0), pci(0))].map(fault),
      ...[on(gpu(0), pci(1)), on(gpu(1), pci(0))].map(healthy),
    ),
    expected: ['release / keep: entity-types'],
  },
  {
    name: 'spelling',
    steps: oneByOne(fault(), healthy(on({ entityType: 'gpu', entityValue: '0' }))),
    expected: ['keep / release: spelling'],
  },
  {
    name: 'late-clear',
    steps: oneByOne(fault(), healthy({ stamp: 'early' })),
    expected: ['release / keep: event-order'],
  },
  {
    name: 'late-fault',
    steps: oneByOne(healthy(), fault({ stamp: 'early' })),
    expected: ['quarantine / no quarantine: event-order'],
  },
  {
    name: 'ancient',
    steps: oneByOne(fault({ stamp: 'ancient' })),
    expected: ['quarantine / no quarantine: older-than-node'],
  },
  {
    name: 'skip',
    steps: oneByOne(fault({ quarantineOverrides: { skip: true } })),
    expected: ['quarantine / no quarantine: skip-override'],
  },
  {
    name: 'force',
    steps: oneByOne(
      fault({ isFatal: false, quarantineOverrides: { force: true }, metadata: { creator_id: 'someone' } }),
    ),
    expected: [],
  },
  {
    name: 'force-by-nobody',
    steps: oneByOne(fault({ quarantineOverrides: { force: true } })),
    expected: ['no quarantine / quarantine: force-label'],
  },
  {
    name: 'opt-out-then-clear',
    steps: [...oneByOne(fault()), optOut(THEIR_OPT_OUT), ...oneByOne(healthy())],
    expected: ['release / keep: opt-out'],
  },
  {
    name: 'opt-out-ends',
    steps: [optOut(THEIR_OPT_OUT), ...oneByOne(fault()), optOut(THEIR_OPT_OUT, null)],
    expected: ['no quarantine / quarantine: opt-out'],
  },
  {
    name: 'our-opt-out',
    steps: [optOut(OUR_OPT_OUT), ...oneByOne(fault())],
    expected: ['quarantine / no quarantine: opt-out'],
  },
  {
    name: 'marks-stay',
    steps: oneByOne(fault({ errorCode: ['48'] }), fault(OTHER_CHECK), healthy()),
    expected: ['cordon, taint example.com/memory=true:NoSchedule, label example.com/memory=bad / cordon: marks-stay'],
  },
  {
    name: 'first-marks',
    steps: oneByOne(fault(), fault(HOT)),
    expected: ['cordon / cordon, taint example.com/hot=true:NoSchedule: first-marks'],
  },
  {
    name: 'taint-only',
    steps: oneByOne(fault({ ...HOT, ...REBOOT })),
    expected: ['drain / no drain: taint-only', 'RebootNode / no repair: taint-only'],
  },
  {
    name: 'drain-skip',
    pods: [WORKING_POD],
    steps: oneByOne(fault(), fault({ ...OTHER_CHECK, ...REBOOT, drainOverrides: { skip: true } })),
    expected: ['RebootNode first / drain first: drain-skip'],
  },
  { name: 'no-gpu-uuid', steps: oneByOne(fault(RESET)), expected: ['no drain / drain: no-gpu-uuid'] },
  {
    name: 'drain-scope',
    pods: [{ ...WORKING_POD, gpus: 1, annotations: devicesAnnotation([uuid(1).entityValue]) }],
    steps: oneByOne(fault({ ...RESET, ...on(uuid(0), uuid(1)) })),
    expected: ['leave 1 pod / drain it: drain-scope'],
  },
  {
    name: 'unmatched-pod',
    pods: [{ namespace: 'other' }],
    steps: oneByOne(fault()),
    expected: ['leave 1 pod / drain it: unmatched-pod'],
  },
  {
    name: 'unready-pod',
    pods: [{ ...WORKING_POD, knobs: { ready: 'false' } }],
    steps: oneByOne(fault()),
    expected: ['leave 1 pod / drain it: unready-pod'],
  },
  {
    name: 'one-repair',
    pods: [{ ...WORKING_POD, gpus: 1, annotations: devicesAnnotation([uuid(0).entityValue]) }],
    steps: oneByOne(fault({ ...RESET, ...on(uuid(0)) }), fault({ ...OTHER_CHECK, ...REBOOT })),
    expected: ['GPUReset / RebootNode: one-repair'],
  },
  {
    name: 'attempts',
    steps: oneByOne(fault(REBOOT), fault(REBOOT), fault(REBOOT)),
    expected: ['RebootNode / no repair: attempts'],
  },
  {
    name: 'cleared-fault',
    pods: [WORKING_POD],
    steps: oneByOne(fault(REBOOT), fault(OTHER_CHECK), healthy()),
    expected: ['RebootNode / no repair: cleared-fault'],
  },
  {
    name: 'one-report',
    pods: [WORKING_POD],
    steps: oneByOne(fault(REBOOT), fault()),
    expected: ['RebootNode / no repair: one-report'],
  },
];
