import { describe, expect, test } from 'vitest';
import { hold, requestRepair, retry, riskLifelines } from '../../../core/commands.js';
import type { HostedLifeline } from '../../../core/drain/lifelines.js';
import { reasonToLeave } from '../../../core/drain/pods.js';
import type { Node } from '../../../core/kubernetes.js';
import { Story } from '../repair/story.js';
import { gpuNode, NOW, policyOf } from '../support.js';
import { pod, settingsOf, UNREACHABLE } from './support.js';

const WORKERS = { name: 'the workers', namespace: 'ops', podSelector: 'app=worker', minAvailable: 1 };
const ASKS = /^needs-attention: .*could not release this node.*the workers/;

function replica(node: Node | undefined, status = 'True') {
  return { node, pod: { ...pod(), status: { conditions: [{ type: 'Ready', status }] } } };
}

function hosting(elsewhere: HostedLifeline['elsewhere'], { minAvailable = 1, settings = {} } = {}) {
  const story = new Story(policyOf(settings));
  story.lifelines = [{ ...WORKERS, minAvailable, elsewhere }];
  return story;
}

describe('a faulty node that runs a lifeline', () => {
  test.for([
    ['no other pod', []],
    ['one that is not Ready', [replica(gpuNode(), 'False')]],
    ['one on a cordoned node', [replica(gpuNode({ spec: { unschedulable: true } }))]],
    ['one on a node that is not Ready', [replica(UNREACHABLE)]],
    ['one on a node that is gone', [replica(undefined)]],
  ] as const)('is cordoned, and not drained, with %s', ([, elsewhere]) => {
    const story = hosting([...elsewhere]).fault();
    expect(story.says()).toMatch(ASKS);
    expect([story.node?.spec.unschedulable, story.drains]).toEqual([true, []]);
  });

  test('is repaired once enough others are in service', () => {
    const story = hosting([replica(gpuNode())], { minAvailable: 2 }).fault();
    expect(story.says()).toMatch(ASKS);
    story.lifelines[0]!.elsewhere.push(replica(gpuNode()));
    expect(story.next().kind).toBe('order');
  });

  test.for([
    ['its event skips the drain', {}, { drainOverrides: { skip: true, force: false } }],
    ['its action needs no permit', { remediation: { actions: { reboot: { needsPermit: false } } } }, {}],
  ] as const)('gets no repair after the last other pod has gone, even if %s', ([, settings, fields]) => {
    const story = hosting([replica(gpuNode())], { settings }).fault(fields);
    expect(story.next().kind).toBe('order');
    story.lifelines[0]!.elsewhere = [];
    expect(story.says()).toMatch(ASKS);
  });

  test('is released if its fault clears', () => {
    expect(hosting([]).fault().clear().says()).toBe('finish');
  });

  test('is repaired once a person takes the risk, in that episode alone', () => {
    const story = hosting([]).fault();
    story.change((ledger) => retry(ledger, false, story.now));
    expect(story.says()).toMatch(ASKS);
    story.change((ledger) => riskLifelines({ ...ledger, status: { ...story.next().explanation!, since: NOW } }));
    expect(story.carryOut().clear().says()).toBe('finish');
    expect(story.fault().says()).toMatch(ASKS);
  });

  test('takes no retry from before the question for its answer', () => {
    const story = hosting([replica(gpuNode())]).fault();
    story.change((ledger) => riskLifelines({ ...ledger, status: { ...story.next().explanation!, since: NOW } }));
    story.lifelines[0]!.elsewhere = [];
    expect(story.says()).toMatch(ASKS);
  });
});

test('planned work leaves the last node of a lifeline in service', () => {
  const story = hosting([]).change((ledger) => requestRepair(ledger, 'reboot', { by: 'sre', at: NOW, reason: 'BIOS' }));
  expect(story.says()).toMatch(ASKS);
  expect(story.node?.spec.unschedulable).toBeUndefined();
});

test('a hold does not drain the last node of a lifeline', () => {
  const story = hosting([]).change((ledger) => hold(ledger, { ticket: 'RMA-1', by: 'sre', at: NOW, drain: true }));
  expect([story.says(), story.drains]).toEqual([expect.stringMatching(ASKS), []]);
});

test.for([
  ['ops', 'worker', [{ key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' }], 'lifeline'],
  ['ops', 'worker', [{}], 'lifeline'],
  ['ops', 'worker', [{ effect: 'NoExecute' }], undefined],
  ['ops', 'worker', [{ key: 'node.kubernetes.io/not-ready' }], undefined],
  ['ops', 'other', [{}], undefined],
  ['team-a', 'worker', [{}], undefined],
] as const)('a pod in %s, of the app %s, that tolerates %j is left as %s', ([namespace, app, tolerations, left]) => {
  const one = pod({ namespace, labels: { app }, spec: { tolerations: [...tolerations] } });
  expect(reasonToLeave(one, settingsOf({ lifelines: [WORKERS] }), 'default')).toBe(left);
});
