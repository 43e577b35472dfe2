import { describe, expect, test } from 'vitest';
import { at, fault as ourFault, gpuNode, ledgerOf } from '../../core/support.js';
import { ruleSet } from '../../support/quarantine.js';
import {
  ALREADY,
  cancelledAt,
  compareLines,
  differences,
  fault,
  healthy,
  heldNode,
  on,
  QUARANTINED,
  RELEASED,
  time,
  type Line,
  type World,
} from './support.js';

type Case = [name: string, lines: Line[], expected: string[], world?: World];

const OPTED_OUT = { 'nvsentinel.dgxc.nvidia.com/managed': 'false' };
const OTHER = { checkName: 'Other' };
const rules = (...ruleSets: object[]) => ({ settings: { quarantine: { ruleSets } } });
const seen = (seconds: number, labels = {}) => ({ after: time(seconds - 1), by: time(seconds), labels });
const check = async ([, lines, expected, world]: Case) => expect(await differences(lines, world)).toEqual(expected);

describe('what is no difference', () => {
  test.for<Case>([
    [
      'a fault and its clear',
      [
        [0, fault(), QUARANTINED],
        [9, fault(), ALREADY],
        [60, healthy(), RELEASED],
      ],
      [],
    ],
    [
      'what neither acts on',
      [
        [0, fault({ isFatal: false })],
        [5, healthy()],
      ],
      [],
    ],
    [
      'a stamp in the future',
      [
        [0, fault({ generatedTimestamp: at(9000) }), QUARANTINED],
        [60, healthy(), RELEASED],
      ],
      [],
    ],
    [
      'an uncordon by hand',
      [
        [0, fault(), cancelledAt(30)],
        [60, healthy()],
        [90, fault(), QUARANTINED],
      ],
      [],
    ],
    [
      'two of them, with no time',
      [
        [0, fault(), cancelledAt()],
        [60, healthy()],
        [90, fault(), cancelledAt()],
      ],
      [],
    ],
    [
      'what came before a handback',
      [
        [0, fault()],
        [60, fault(), ALREADY],
        [90, healthy(), RELEASED],
      ],
      [],
      { handedBackAt: time(30) },
    ],
    [
      'an uncordon that left no status',
      [
        [0, fault(), QUARANTINED],
        [60, healthy()],
        [90, fault(), QUARANTINED],
      ],
      [],
    ],
    ['annotations removed by hand', [[0, fault(), QUARANTINED]], [], { nodes: [gpuNode()] }],
    [
      'a quarantine from before the period',
      [
        [-900, fault(), QUARANTINED],
        [9, fault(), ALREADY],
        [60, healthy(), RELEASED],
      ],
      [],
    ],
    [
      'a fault that they passed over before the period',
      [
        [-900, fault(OTHER)],
        [0, fault(), QUARANTINED],
        [60, healthy(), RELEASED],
      ],
      [],
    ],
    [
      'a difference from before the period',
      [
        [-900, fault(on('A:1 B:1')), QUARANTINED],
        [-800, healthy(on('A:1')), ALREADY],
        [9, healthy(OTHER)],
      ],
      [],
    ],
    [
      'a quarantine whose beginning has expired',
      [
        [0, fault(), ALREADY],
        [9, healthy(), ALREADY],
        [60, healthy(OTHER), RELEASED],
      ],
      [],
    ],
    [
      'a Node that has gone',
      [
        [0, fault(), QUARANTINED],
        [60, healthy()],
        [90, fault()],
      ],
      [],
      { nodes: [] },
    ],
    [
      'a new machine of the same name',
      [
        [0, fault(), QUARANTINED],
        [900, healthy()],
      ],
      [],
      { nodes: [gpuNode({ creationTimestamp: at(600) })] },
    ],
    [
      'a fault during an opt-out that has ended',
      [
        [10, fault()],
        [20, healthy()],
      ],
      [],
      { optOuts: [seen(5, OPTED_OUT), seen(30)] },
    ],
    [
      'a fault just before the label was seen',
      [
        [4.5, fault()],
        [20, healthy()],
      ],
      [],
      { optOuts: [seen(5, OPTED_OUT), seen(30)] },
    ],
    [
      'a label that came unseen after a quarantine',
      [
        [0, fault(), QUARANTINED],
        [9, healthy(), RELEASED],
        [60, fault()],
      ],
      [],
      { nodes: [gpuNode({ labels: OPTED_OUT })] },
    ],
    [
      'a rule that would read their cordon',
      [[0, fault(), QUARANTINED]],
      [],
      rules({
        name: 'in service',
        match: { all: [{ kind: 'Node', expression: '!has(node.spec.unschedulable)' }] },
        cordon: { shouldCordon: true },
      }),
    ],
  ])('%s', check);
});

describe('a deliberate difference', () => {
  test.for<Case>([
    [
      'a clear that names only the GPU_UUID',
      [
        [0, fault(on('PCI:a GPU_UUID:u')), QUARANTINED],
        [60, healthy(on('GPU_UUID:u')), ALREADY],
      ],
      ['keep / release: partial-clear!'],
    ],
    [
      'the same, until a person uncordons',
      [
        [0, fault(on('A:1 B:1')), cancelledAt(90)],
        [60, healthy(on('A:1')), cancelledAt(90)],
      ],
      ['keep / release: partial-clear'],
    ],
    [
      'one from before the period that goes on',
      [
        [-900, fault(on('A:1 B:1')), QUARANTINED],
        [-800, healthy(on('A:1')), ALREADY],
        [9, healthy(on('B:1')), ALREADY],
      ],
      ['keep / release: partial-clear!'],
    ],
    [
      'clears that disagree in another type',
      [
        [0, fault(on('A:1')), QUARANTINED],
        [5, fault(on('B:1')), ALREADY],
        [10, fault(on('A:1 B:1')), ALREADY],
        [20, healthy(on('A:1 B:2')), ALREADY],
        [30, healthy(on('A:2 B:1')), RELEASED],
      ],
      ['release / keep: entity-types!'],
    ],
    [
      'letter case',
      [
        [0, fault(on('GPU:0')), QUARANTINED],
        [60, healthy(on('gpu:0'))],
      ],
      ['keep / release: spelling!'],
    ],
    [
      'version 0',
      [
        [0, fault(), QUARANTINED],
        [60, healthy({ version: 0 })],
      ],
      ['keep / release: spelling!'],
    ],
    [
      'a clear that is older than its fault',
      [
        [0, fault(), QUARANTINED],
        [60, healthy({ generatedTimestamp: at(-5) }), RELEASED],
      ],
      ['release / keep: event-order!'],
    ],
    [
      'a fault that is older than its clear',
      [
        [0, healthy()],
        [5, fault({ generatedTimestamp: at(-5) }), QUARANTINED],
        [60, healthy(), RELEASED],
      ],
      ['quarantine / no quarantine: event-order'],
    ],
    [
      'a fault from before the Node',
      [[0, fault({ generatedTimestamp: at(-999_999) }), QUARANTINED]],
      ['quarantine / no quarantine: older-than-node!'],
    ],
    [
      'skip',
      [[0, fault({ quarantineOverrides: { skip: true } }), QUARANTINED]],
      ['quarantine / no quarantine: skip-override!'],
    ],
    [
      'an event with no check',
      [[0, fault({ checkName: '' }), QUARANTINED]],
      ['quarantine / no quarantine: unreadable!'],
    ],
    [
      'force with no creator',
      [[0, fault({ quarantineOverrides: { force: true } })]],
      ['no quarantine / quarantine: force-label!'],
    ],
    [
      'a clear right behind its fault',
      [
        [0, fault(), QUARANTINED],
        [0.001, healthy()],
      ],
      ['keep / release: stale-cache!'],
    ],
    [
      'a fault right behind a release',
      [
        [0, fault(), QUARANTINED],
        [9, healthy(), RELEASED],
        [9.001, fault(), ALREADY],
      ],
      ['none / cordon: stale-cache'],
    ],
    [
      'a clear during an opt-out',
      [
        [0, fault(), QUARANTINED],
        [20, healthy(), RELEASED],
      ],
      ['release / keep: opt-out'],
      { optOuts: [seen(5, OPTED_OUT), seen(30)] },
    ],
    [
      'a fault that outlasts an opt-out',
      [[10, fault()]],
      ['no quarantine / quarantine: opt-out!'],
      { optOuts: [seen(5, OPTED_OUT), seen(30)] },
    ],
    [
      'a later report that no rule set matches',
      [
        [0, fault({ message: 'bad' }), QUARANTINED],
        [9, fault({ message: 'fair' })],
      ],
      ['keep / release: one-report!'],
      rules(ruleSet('bad', "event.message == 'bad'")),
    ],
    [
      'their tripped breaker',
      [
        [0, fault(), QUARANTINED],
        [60, healthy()],
      ],
      ['keep / release: breaker!'],
      { isTripped: true },
    ],
    [
      'one on a Node that has since gone',
      [[0, fault({ quarantineOverrides: { skip: true } }), QUARANTINED]],
      ['quarantine / no quarantine: skip-override'],
      { nodes: [] },
    ],
  ])('%s', check);

  const TAINT = { key: 'hot', value: 'yes', effect: 'NoSchedule' };
  const marking = rules(
    ruleSet('any', 'event.isFatal'),
    ruleSet('hot', "event.checkName == 'Other'", { taint: TAINT }),
  );
  const tainted = heldNode({ annotations: { quarantineHealthEventAppliedTaints: JSON.stringify([TAINT]) } });
  test.for<Case>([
    [
      'the taint of a later fault',
      [
        [0, fault(), QUARANTINED],
        [9, fault(OTHER), ALREADY],
      ],
      ['cordon / cordon, taint hot=yes:NoSchedule: first-marks!'],
      marking,
    ],
    [
      'the taint of a fault that has cleared',
      [
        [0, fault(OTHER), QUARANTINED],
        [9, fault(), ALREADY],
        [20, healthy(OTHER), ALREADY],
      ],
      ['cordon, taint hot=yes:NoSchedule / cordon: marks-stay!'],
      { ...marking, nodes: [tainted] },
    ],
    [
      'a taint that only their rules give',
      [[0, fault(), QUARANTINED]],
      ['cordon, taint hot=yes:NoSchedule / cordon: rule-sets!'],
      { nodes: [tainted] },
    ],
  ])('%s', check);
});

describe('a setting', () => {
  const silence = { id: 's', by: 'x', reason: '', selector: '', at: time(30), until: time(90) };
  test.for<Case>([
    ['no rule set matches', [[0, fault({ isFatal: false }), QUARANTINED]], ['quarantine / no quarantine: rule-sets!']],
    [
      'a rule set waits',
      [[0, fault(), QUARANTINED]],
      ['quarantine / no quarantine: rule-waits'],
      rules(ruleSet('slow', 'event.isFatal', { for: '5m', cordon: { shouldCordon: true } })),
    ],
    [
      'an override makes a fault milder',
      [[0, fault(), QUARANTINED]],
      ['quarantine / no quarantine: overrides!'],
      { settings: { overrides: [{ name: 'o', when: 'true', isFatal: false }] } },
    ],
    [
      'or graver',
      [[0, fault({ isFatal: false })]],
      ['no quarantine / quarantine: overrides!'],
      { settings: { overrides: [{ name: 'o', when: 'true', isFatal: true }] } },
    ],
    ['a silence, while it lasts', [[0, fault(), QUARANTINED]], ['keep / release: silence'], { silences: [silence] }],
    [
      'a fault sent only to Lazaret',
      [],
      ['no quarantine / quarantine: other-source!'],
      { ledger: ledgerOf(ourFault({ generatedTimestamp: at(5) })) },
    ],
  ])('%s', check);
});

describe('what nothing explains', () => {
  test.for<Case>([
    [
      'a fault that they passed over',
      [
        [0, fault()],
        [60, healthy()],
      ],
      ['no quarantine / quarantine: ?'],
    ],
    [
      'a whole clear that they passed over',
      [
        [0, fault(on('A:1 B:1')), QUARANTINED],
        [60, healthy(on('A:1 B:1'))],
      ],
      ['keep / release: ?!'],
    ],
    [
      'a release for no reason',
      [
        [0, fault(), QUARANTINED],
        [60, healthy(OTHER), RELEASED],
      ],
      ['release / keep: ?!'],
    ],
    [
      'a release that did not reach the Node',
      [
        [0, fault(), QUARANTINED],
        [60, healthy(), RELEASED],
      ],
      ['keep / release: ?!'],
      { nodes: [heldNode()] },
    ],
    [
      'two faults, of which only one is accounted for',
      [
        [0, fault({ ...OTHER, quarantineOverrides: { skip: true } }), QUARANTINED],
        [9, fault(), ALREADY],
        [60, healthy()],
      ],
      ['quarantine / no quarantine: skip-override', 'keep / release: ?!'],
    ],
    [
      'a fault that they passed over before their breaker tripped',
      [
        [0, fault()],
        [5, healthy()],
        [9, fault(), QUARANTINED],
      ],
      ['no quarantine / quarantine: ?'],
      { isTripped: true },
    ],
  ])('%s', check);
});

describe('the fleet', () => {
  const names = ['a', 'b', 'c', 'd'];
  const breaker = { settings: { breaker: { enabled: true, percentage: 50, duration: '5m' } } };
  const wave = (gap: number, taken: number) =>
    names.map((nodeName, index): Line => [index * gap, fault({ nodeName }), index < taken ? QUARANTINED : {}]);
  const fleet = (held: number) => names.map((name, index) => (index < held ? heldNode : gpuNode)({ name }));

  test.for<Case>([
    [
      'our breaker would trip',
      wave(10, 4),
      ['quarantine / trip the breaker: breaker'],
      { ...breaker, nodes: fleet(4) },
    ],
    ['a slow wave trips neither', wave(200, 4), [], { ...breaker, nodes: fleet(4) }],
    ['both trip', wave(10, 2), [], { ...breaker, nodes: fleet(2), isTripped: true }],
    ['only theirs trips', wave(10, 3), ['no quarantine / quarantine: breaker!'], { nodes: fleet(3), isTripped: true }],
  ])('%s', check);

  test('leaves out the nodes that Lazaret acts on', async () => {
    const nodes = names.map((name) => gpuNode({ name, labels: { pool: name === 'a' ? 'theirs' : 'ours' } }));
    const settings = { dryRun: false, enforceSelector: 'pool=ours' };
    expect(await compareLines(wave(1, 0), { nodes, settings })).toMatchObject({
      differences: [{ node: 'a' }],
      notJudged: { enforced: 3 },
    });
  });

  test('waits for an event that they may not have reached', async () => {
    const at = (now: number) => compareLines([[0, fault()]], { terms: { now: time(now) } });
    expect(await at(59)).toMatchObject({ total: 0, notJudged: { inFlight: 1 } });
    expect(await at(61)).toMatchObject({ total: 1, notJudged: { inFlight: 0 } });
  });

  test('does not wait for one that is ahead of an event they have acted on', async () => {
    const lines: Line[] = [
      [0, fault({ nodeName: 'b' })],
      [1, fault({ nodeName: 'a' }), QUARANTINED],
    ];
    expect(await compareLines(lines, { nodes: fleet(1), terms: { now: time(2) } })).toMatchObject({ total: 1 });
  });

  test('counts all differences, and lists the unexplained first', async () => {
    const skipped = (nodeName: string): Line => [
      9,
      fault({ nodeName, quarantineOverrides: { skip: true } }),
      QUARANTINED,
    ];
    const lines: Line[] = [
      [0, fault({ nodeName: 'd' })],
      [1, healthy({ nodeName: 'd' })],
      ...['a', 'b', 'c'].map(skipped),
    ];
    expect(await compareLines(lines, { nodes: fleet(3), terms: { limit: 1 } })).toMatchObject({
      total: 4,
      unexplained: 1,
      causes: { 'skip-override': 3 },
      differences: [{ node: 'd' }],
    });
  });
});
