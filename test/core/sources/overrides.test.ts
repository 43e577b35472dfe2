import { expect, test, vi } from 'vitest';
import { parseConfig } from '../../../config/load.js';
import { explainEvent } from '../../../core/explain.js';
import { applyOverrides, needsNode } from '../../../core/sources/overrides.js';
import { fault, gpuNode, healthy, policyOf, settleMarks, permitted, decide, snapshotOf } from '../support.js';

const policy = policyOf({
  remediation: { ladders: { swap: ['replace'] } },
  overrides: [
    { name: 'xid 109', when: "event.errorCode != null && '109' in event.errorCode", isFatal: false },
    { name: 'spot', when: 'has(node.metadata.labels.spot) && event.isFatal', recommendedAction: 'swap' },
    { name: 'the rest', when: 'true', isFatal: true, recommendedAction: 'contact_support' },
  ],
});
const spot = gpuNode({ labels: { spot: 'true' } });
const apply = (event = fault(), node = gpuNode()) => applyOverrides(event, node, policy.overrides).event;

test('the first override that matches changes what it names, and nothing else', () => {
  const sent = fault({ errorCode: ['109'], metadata: { a: 'b' } });
  expect(apply(sent, spot)).toEqual({
    ...sent,
    isFatal: false,
    metadata: { a: 'b', 'lazaret.dev/override': 'xid 109' },
  });
  expect(sent).toEqual(fault({ errorCode: ['109'], metadata: { a: 'b' } }));
  expect(apply(fault(), spot)).toMatchObject({ recommendedAction: 'CUSTOM', customRecommendedAction: 'swap' });
  expect(apply(fault({ isFatal: false, recommendedAction: 'CUSTOM', customRecommendedAction: 'x' }))).toMatchObject({
    isFatal: true,
    recommendedAction: 'CONTACT_SUPPORT',
    customRecommendedAction: '',
  });
});

test('a healthy event, and one that is only recorded, stay as they are', () => {
  for (const event of [healthy(), fault({ processingStrategy: 'STORE_ONLY' })]) expect(apply(event)).toBe(event);
});

test('the Node is needed only once an override that reads it has its turn', () => {
  const needs = (event = fault()) => needsNode(applyOverrides(event, undefined, policy.overrides));
  expect([needs(fault({ errorCode: ['109'] })), needs(healthy()), needs()]).toEqual([false, false, true]);
});

test("an override does not see Lazaret's own marks", () => {
  const { node } = settleMarks(permitted(decide(snapshotOf())));
  const { overrides } = policyOf({ overrides: [{ name: 'o', when: 'has(node.spec.unschedulable)', isFatal: false }] });
  expect(node?.spec.unschedulable).toBe(true);
  expect(applyOverrides(fault(), node, overrides).event.isFatal).toBe(true);
  expect(applyOverrides(fault(), gpuNode({ spec: { unschedulable: true } }), overrides).event.isFatal).toBe(false);
});

test('one that fails is reported, and does not match', () => {
  const onRuleError = vi.fn();
  const written = [{ name: 'careless', when: "'109' in event.errorCode", isFatal: false }];
  const { overrides } = parseConfig({ overrides: written }, {}, { onRuleError });
  expect(applyOverrides(fault(), undefined, overrides).event).toEqual(fault());
  expect(onRuleError).toHaveBeenCalledWith('override careless', expect.stringContaining('failed'));
});

test('an explanation names the override, and tells what the changed event would do', () => {
  expect(explainEvent(fault(), spot, policy)).toMatchObject({
    event: 'GpuXidError (gpu-health-monitor asks for swap, with the override spot)',
    overrides: [{ result: 'no-match' }, { name: 'spot', result: 'match' }],
    outcome: [expect.stringContaining('a cordon'), 'It would be drained. Its ladder is: replace.'],
  });
  expect(explainEvent(fault({ errorCode: ['109'] }), undefined, policy).outcome).toEqual([
    expect.stringContaining('would be recorded and not count'),
  ]);
  expect(explainEvent(fault(), undefined, policy).outcome[0]).toMatch(/no override on the Node matches/);
});
