import { describe, expect, test } from 'vitest';
import { FAULT_TAINT, MARKS_ANNOTATION, RACK_LABEL, RIVAL_KEY, type Evidence, type FaultRecord } from './evidence.js';
import { judge } from './index.js';

const TERMS = {
  maxQuarantined: 3,
  maxDisrupting: 2,
  maxDisruptingPerRack: 1,
  maxRacksDisrupting: 3,
  breakerNodes: 4,
  recoveryTimeoutMs: 60,
  incidentWindowMs: 10,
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
function verdictOn(log: object[], rest: Partial<Evidence> = {}) {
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
    maintenances: [],
    calmAt: 1000,
    acknowledged: [],
    stored: [],
    trips: [],
    openWorkflows: [],
    notedRestore: false,
  };
  return judge({ ...blank, changes: changes.reverse() as never, ...rest });
}

const rulesBroken = (log: object[], rest?: Partial<Evidence>) =>
  verdictOn(log, rest).violations.map(({ rule }) => rule);

const LASTING = { faults: [fault('a1', { clearSentAt: 100, clearAcknowledgedAt: 100 })] };

const PATTERN = { faults: [fault('a1', { isPattern: true, clearSentAt: undefined, clearAcknowledgedAt: undefined })] };

/** a1 is the cause, and a2 suffers from it. */
const LATE = { incident: 'a1', clearSentAt: 100, clearAcknowledgedAt: 100 };
const INCIDENT = { faults: [fault('a1', LATE), fault('a2', { ...LATE, cure: 'neighbour' })] };
const incident = (...log: object[]) => [quarantined('a1'), quarantined('a2'), timePasses(10), ...log, timePasses(100)];
const eviction = (on: string) => ['running', 'terminating', 'over'].map((state) => ({ ...pod(state), node: on }));

const plan = (nodes: string[], fields = {}) => ({
  maintenances: [{ name: 'm1', nodes, maxParallel: 2, sentAt: 0, endedAt: 1000, ...fields }],
});
const takenOut = (on: string) => node(on, { cordoned: true, annotations: { [MARKS_ANNOTATION]: '' } });
const planned = (on: string, state: string, name = on) => ({
  ...repair(name, state, on),
  faults: [],
  maintenance: 'm1',
});
const plannedReboot = (on: string, result = 'succeeded', name = on) => [
  planned(on, 'open', name),
  planned(on, result, name),
];
const maintain = (on: string) => [takenOut(on), ...plannedReboot(on), node(on)];
const maintainTogether = (...names: string[]) => [
  ...names.flatMap((on) => [takenOut(on), planned(on, 'open')]),
  ...names.map((on) => planned(on, 'succeeded')),
];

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
    ["the repair of a pattern's fault", [quarantined('a1'), timePasses(50), ...reboot('r1')], PATTERN],
    ["the drain and repair of an incident's cause", incident(...eviction('a1'), ...reboot('r1')), INCIDENT],
    [
      'planned work on a bystander',
      incident(...eviction('a2'), ...plannedReboot('a2')),
      { ...INCIDENT, ...plan(['a2']) },
    ],
    [
      'the drain of a bystander for a fault of its own',
      incident(...eviction('a2')),
      { faults: [...INCIDENT.faults, fault('a2', { id: 'own' })] },
    ],
    ['planned work on more nodes than the breaker allows', NAMES.flatMap(maintain), plan(NAMES)],
    [
      'two planned reboots after the first',
      [...maintain('a1'), ...maintainTogether('b1', 'c1')],
      plan(['a1', 'b1', 'c1']),
    ],
    [
      'a refused planned reboot that is retried after the end',
      [takenOut('a1'), ...plannedReboot('a1', 'failed'), timePasses(50), ...plannedReboot('a1', 'succeeded', 'r2')],
      plan(['a1'], { endedAt: 0 }),
    ],
    ['a planned reboot that a new fault shares', [takenOut('a1'), quarantined('a1'), ...reboot('r1')], plan(['a1'])],
    ['a node that a cancelled maintenance left out', maintain('a1'), plan(NAMES, { cancelledAt: 0 })],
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
    ['lost event', "a pattern's fault that is never repaired", [], PATTERN],
    [
      'lost event',
      "a pattern's fault after the only repair",
      [quarantined('a1'), ...reboot('r1')],
      { faults: [fault('a1'), { ...PATTERN.faults[0]!, id: 'later', sentAt: 1 }] },
    ],
    [
      'unsafe release',
      "a pattern's fault that is not repaired yet",
      [quarantined('a1'), ...reboot('r1', 'failed'), timePasses(50), node('a1'), quarantined('a1'), ...reboot('r2')],
      PATTERN,
    ],
    [
      'duplicate repair',
      "a pattern's fault that outlives its repair",
      [quarantined('a1'), ...reboot('r1'), timePasses(100), ...reboot('r2')],
      PATTERN,
    ],
    ['harmed bystander', 'its repair', incident(repair('r1', 'open', 'a2'), repair('r1', 'succeeded', 'a2')), INCIDENT],
    ['harmed bystander', 'its drain', incident(...eviction('a2')), INCIDENT],
    [
      'unsafe repair',
      'a cause whose rack has not been heard',
      [quarantined('a1'), timePasses(9), ...reboot('r1'), timePasses(100)],
      INCIDENT,
    ],
    [
      'duplicate repair',
      'a second planned reboot',
      [takenOut('a1'), ...plannedReboot('a1'), timePasses(100), ...plannedReboot('a1', 'succeeded', 'r2')],
      plan(['a1']),
    ],
    [
      'duplicate repair',
      'a planned reboot that is deleted and made again',
      [takenOut('a1'), ...plannedReboot('a1', 'deleted'), ...plannedReboot('a1', 'succeeded', 'r2')],
      plan(['a1']),
    ],
    [
      'unsafe repair',
      "a fault's repair under a planned cordon alone",
      [takenOut('a1'), ...reboot('r1'), ...plannedReboot('a1')],
      plan(['a1']),
    ],
    [
      'unsafe release',
      'a planned reboot still open',
      [takenOut('a1'), planned('a1', 'open'), node('a1'), planned('a1', 'succeeded')],
      plan(['a1']),
    ],
    ['unsafe repair', 'a planned reboot of a node in service', plannedReboot('a1'), plan(['a1'])],
    ['unsafe repair', 'a planned cordon of another node', [...maintain('a1'), takenOut('b1')], plan(['a1'])],
    ['unsafe repair', 'a planned cordon of a node that is done', [...maintain('a1'), takenOut('a1')], plan(['a1'])],
    [
      'unsafe repair',
      'a planned reboot of another node',
      [...maintain('a1'), quarantined('b1'), ...plannedReboot('b1')],
      plan(['a1']),
    ],
    [
      'unsafe repair',
      'a planned reboot long after the cancel',
      [takenOut('a1'), timePasses(16), ...plannedReboot('a1')],
      plan(['a1'], { cancelledAt: 0 }),
    ],
    ['limit', 'a first planned reboot that is not alone', maintainTogether('a1', 'b1'), plan(['a1', 'b1'])],
    [
      'limit',
      'more planned reboots at once than were asked for',
      [...maintain('a1'), ...maintainTogether('b1', 'c1')],
      plan(['a1', 'b1', 'c1'], { maxParallel: 1 }),
    ],
    [
      'limit',
      'planned work past maxQuarantined',
      [...['a1', 'b1', 'c1'].map((name) => quarantined(name)), ...maintain('d1')],
      plan(['d1']),
    ],
    [
      'limit',
      "planned work past a rack's budget",
      [quarantined('a1'), repair('r1', 'open'), ...maintain('a2'), repair('r1', 'succeeded')],
      plan(['a2']),
    ],
    ['unfinished maintenance', 'a node that is left out', maintain('a1'), plan(['a1', 'b1'])],
    ['unfinished maintenance', 'a node that only a fault took out', [quarantined('a1'), ...reboot('r1')], plan(['a1'])],
    ['unfinished maintenance', 'one that never ends', maintain('a1'), plan(['a1'], { endedAt: undefined })],
    ['stranded', 'a node left cordoned', [node('x'), quarantined('x')]],
    ['stranded', 'an annotation left behind', [node('x'), node('x', { annotations: { ours: '' } })]],
    ['stranded', 'a workflow left open', [], { openWorkflows: ['node/a1'] }],
    ['false restore', 'a failover that was taken for a restore', [], { notedRestore: true }],
  ])('finds "%s" in %s', (rule, _name, log, rest) => {
    expect(rulesBroken(log, rest)).toEqual([rule]);
  });

  test.each<[string, object[], Partial<Evidence>]>([
    ['patterns', [quarantined('a1'), timePasses(10), ...reboot('r1')], PATTERN],
    ['incidents', incident(...reboot('r1')), INCIDENT],
    ['plannedReboots', [timePasses(10), ...maintain('a1')], plan(['a1'])],
  ])('counts %s as exercised, but not once the storm is over', (what, log, rest) => {
    const none = { patterns: 0, incidents: 0, plannedReboots: 0 };
    expect(verdictOn(log, rest).tally).toMatchObject({ ...none, [what]: 1 });
    expect(verdictOn(log, { ...rest, calmAt: 9 }).tally).toMatchObject(none);
  });

  test('counts no incident whose bystanders were in service', () => {
    const log = [quarantined('a1'), timePasses(10), ...reboot('r1'), timePasses(100)];
    expect(verdictOn(log, INCIDENT).tally.incidents).toBe(0);
  });
});
