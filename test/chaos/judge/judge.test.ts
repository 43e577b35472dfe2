import { describe, expect, test } from 'vitest';
import { FAULT_TAINT, RACK_LABEL, RIVAL_KEY, type Evidence, type FaultRecord } from './evidence.js';
import { judge } from './index.js';

const TERMS = {
  maxQuarantined: 3,
  maxDisrupting: 2,
  maxDisruptingPerRack: 1,
  maxRacksDisrupting: 3,
  breakerNodes: 4,
  recoveryTimeoutMs: 60,
  lateWriteMs: 15,
};

// A made-up log. A node's rack is the first letter of its name.
const node = (name: string, fields = {}) => ({
  kind: 'node',
  name,
  cordoned: false,
  taints: {},
  labels: { [RACK_LABEL]: name[0] },
  annotations: {},
  ...fields,
});
const quarantined = (name: string, fields = {}) =>
  node(name, { cordoned: true, taints: { [FAULT_TAINT]: '' }, ...fields });
const pod = (state: string, batch = false) => ({ kind: 'pod', name: 'p', node: 'a1', batch, state });
const repair = (name: string, state: string, on = 'a1') => ({
  kind: 'repair',
  name,
  uid: name,
  node: on,
  faults: [on],
  state,
});
const rivalMarks = (time: number, taint = time) => ({
  taints: { [RIVAL_KEY]: String(taint) },
  labels: { [RIVAL_KEY]: String(time) },
  annotations: { [RIVAL_KEY]: String(time) },
});
/** Shows that the changes after it came at this time or later. */
const timePasses = (time: number) => ({ ...node('clock', rivalMarks(time)), seenAt: time });
const fault = (on: string, fields = {}): FaultRecord => ({
  ...{ id: on, node: on, cure: 'reboot', sentAt: 0, acknowledgedAt: 0, clearSentAt: 0, clearAcknowledgedAt: 0 },
  ...fields,
});

const NAMES = ['a1', 'a2', 'b1', 'c1', 'd1'];
const reboot = (name: string, result = 'succeeded') => [repair(name, 'open'), repair(name, result)];
const cycle = (name: string) => [quarantined(name), node(name)];

/** The log starts and ends with every node in service. It is handed over backwards: only revisions give the order. */
function rulesBroken(log: object[], rest: Partial<Evidence> = {}) {
  const inService = NAMES.map((name) => node(name));
  let seenAt = 0;
  const changes = [...inService, ...log, ...inService].map((change, revision) => {
    seenAt = (change as { seenAt?: number }).seenAt ?? seenAt;
    return { ...change, revision, seenAt };
  });
  const faults = NAMES.map((name) => fault(name));
  const blank = {
    terms: TERMS,
    faults,
    acknowledged: [],
    stored: [],
    trips: [],
    openWorkflows: [],
    notedRestore: false,
  };
  return judge({ ...blank, changes: changes.reverse() as never, ...rest }).violations.map(({ rule }) => rule);
}

const LASTING = { faults: [fault('a1', { clearSentAt: 100, clearAcknowledgedAt: 100 })] };

describe('the judge of the fault runs', () => {
  test.each<[string, object[], Partial<Evidence>?]>([
    ['a whole repair', [pod('running'), quarantined('a1'), pod('terminating'), pod('over'), ...reboot('r1')]],
    ['a second attempt after a failure', [quarantined('a1'), ...reboot('r1', 'failed'), ...reboot('r2')]],
    [
      'a second attempt after the recovery timeout',
      [quarantined('a1'), ...reboot('r1'), timePasses(100), ...reboot('r2')],
      LASTING,
    ],
    ['a repair that was on its way when the fault cleared', [quarantined('a1'), timePasses(15), ...reboot('r1')]],
    ['more nodes after a reset of the breaker', NAMES.flatMap(cycle), { trips: [0] }],
  ])('accepts %s', (_name, log, rest) => {
    expect(rulesBroken(log, rest)).toEqual([]);
  });

  test.each<[string, string, object[], Partial<Evidence>?]>([
    ['lost event', 'an event that is not stored', [], { acknowledged: ['e1', 'e2'], stored: ['e1'] }],
    ['lost event', 'a fault that is never cured', [], { faults: [fault('a1', { clearSentAt: undefined })] }],
    [
      'duplicate repair',
      'two at once',
      [quarantined('a1'), repair('r1', 'open'), ...reboot('r2'), repair('r1', 'failed')],
    ],
    ['duplicate repair', 'another after a success', [quarantined('a1'), ...reboot('r1'), ...reboot('r2')]],
    [
      'duplicate repair',
      'one deleted and made again',
      [quarantined('a1'), ...reboot('r1', 'deleted'), ...reboot('r2')],
    ],
    ['unsafe repair', 'a node in service', reboot('r1')],
    ['unsafe repair', 'a node with a taint but no cordon', [quarantined('a1', { cordoned: false }), ...reboot('r1')]],
    [
      'unsafe repair',
      'a pod still terminating',
      [pod('running'), quarantined('a1'), pod('terminating'), ...reboot('r1')],
    ],
    ['unsafe repair', 'a fault long cleared', [quarantined('a1'), timePasses(16), ...reboot('r1')]],
    [
      'unsafe repair',
      'a fault that asks for a person',
      [quarantined('a1'), ...reboot('r1')],
      { faults: [fault('a1', { cure: 'person' })] },
    ],
    [
      'unsafe repair',
      "another node's fault",
      [quarantined('a1'), ...reboot('r1')],
      { faults: [fault('b1', { id: 'a1' })] },
    ],
    ['unsafe repair', 'an evicted batch pod', [pod('running', true), quarantined('a1'), pod('terminating', true)]],
    ['unsafe release', 'a repair still open', [quarantined('a1'), repair('r1', 'open'), node('a1')]],
    ['unsafe release', 'a fault still there', [quarantined('a1'), timePasses(50), node('a1')], LASTING],
    ['limit', 'too many quarantined', NAMES.slice(0, 4).map((name) => quarantined(name))],
    ['limit', 'too many past the breaker', NAMES.flatMap(cycle), { trips: [1] }],
    ...[
      { names: ['a1', 'a2'], terms: TERMS },
      { names: ['a1', 'b1', 'c1'], terms: TERMS },
      { names: ['a1', 'b1'], terms: { ...TERMS, maxRacksDisrupting: 1 } },
    ].map(({ names, terms }): [string, string, object[], Partial<Evidence>] => [
      'limit',
      `repairs of ${names.join()} at once`,
      [
        ...names.flatMap((on) => [quarantined(on), repair(on, 'open', on)]),
        ...names.map((on) => repair(on, 'succeeded', on)),
      ],
      { terms },
    ]),
    ['foreign mark', 'a lifted cordon', [node('x', { cordoned: true }), quarantined('x'), node('x')]],
    ['foreign mark', 'a lost taint', [node('x', { taints: { admin: '' } }), node('x')]],
    ['foreign mark', 'a stale list of taints', [node('x', rivalMarks(2)), node('x', rivalMarks(2, 1))]],
    ['foreign mark', 'a stale Node', [node('x', rivalMarks(2)), node('x', rivalMarks(1))]],
    ['stranded', 'a node left cordoned', [node('x'), quarantined('x')]],
    ['stranded', 'an annotation left behind', [node('x'), node('x', { annotations: { ours: '' } })]],
    ['stranded', 'a workflow left open', [], { openWorkflows: ['a1'] }],
    ['false restore', 'a failover that was taken for a restore', [], { notedRestore: true }],
  ])('finds "%s" in %s', (rule, _name, log, rest) => {
    expect(rulesBroken(log, rest)).toEqual([rule]);
  });
});
