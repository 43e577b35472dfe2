import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { Predicate } from '../../config/cel/predicate.js';
import { eventAsCel, nodeAsCel } from '../../config/cel/variables.js';
import { healthEvent } from '../../core/event.js';
import type { Node } from '../../core/kubernetes.js';

const compiled = (expression: string) => new Predicate(expression, ['event', 'node']);

describe('an expression that can never match', () => {
  it.each([
    ['event.isFatl', 'event has no field isFatl; did you mean event.isFatal?'],
    ['event.is_fatal == true', 'did you mean event.isFatal?'],
    ['!event.IsHealthy', 'did you mean event.isHealthy?'],
    ["event['checkname'] == 'a'", 'did you mean event.checkName?'],
    ['has(event.isFatl)', 'did you mean event.isFatal?'],
    ["'isFatl' in event", 'did you mean event.isFatal?'],
    ['event.constructor', 'event has no field constructor; use one of version, id'],
    ['event.isFatal && event.drainOverrides.forse', 'did you mean event.drainOverrides.force?'],
    ["event.entitiesImpacted.exists(e, e.entityTyp == 'GPU')", 'did you mean e.entityType?'],
    ["event.entitiesImpacted.all(e, e.entityTyp == 'GPU')", 'did you mean e.entityType?'],
    ["event.entitiesImpacted.exists_one(e, e.entityTyp == 'GPU')", 'did you mean e.entityType?'],
    ["event.entitiesImpacted[0].entityVal == '0'", 'did you mean event.entitiesImpacted[0].entityValue?'],
    ["event.entitiesImpacted.filter(e, e.entityType == 'GPU').exists(e, e.value == '0')", 'e has no field value'],
    ["event.entitiesImpacted.entityType == 'GPU'", 'event.entitiesImpacted.exists(one, one.entityType == ...)?'],
    ["event.entityType == 'GPU'", 'event.entitiesImpacted.exists(one, one.entityType == ...)?'],
    ['event.errorCode.length > 0', 'did you mean event.errorCode.size()?'],
    ["node.labels['a'] == 'b'", 'did you mean node.metadata.labels?'],
    ["'a' in node.metadata.lables", 'did you mean node.metadata.labels?'],
    ["node.metadata.labels.example.com == 'b'", "labels['example.com/key']"],
    ["node.spec.providerId.startsWith('aws')", 'did you mean node.spec.providerID?'],
    ["node.status.allocatable['nvidia.com/gpu'] > 0", 'rules see only metadata and spec'],
    ["node.spec.taints.exists(t, t.effect == 'NoSchedul')", "did you mean t.effect == 'NoSchedule'?"],
    ['node.spec.unschedulable == false', 'did you mean !has(node.spec.unschedulable)?'],
    ['!node.spec.unschedulable', 'did you mean !has(node.spec.unschedulable)?'],
    ["event.recommendedAction == 'RESTART_VM'", 'did you mean event.recommendedAction == 15 (RESTART_VM)?'],
    ["'restart_mb' == event.recommendedAction", 'did you mean event.recommendedAction == 24 (RESTART_BM)?'],
    ["event.recommendedAction == '15'", 'did you mean event.recommendedAction == 15 (RESTART_VM)?'],
    ["event.recommendedAction in ['REPLACE_VM']", 'did you mean 25 (REPLACE_VM)?'],
    ['event.recommendedAction == 16', 'is never 16; use one of 0 (NONE), 2 (COMPONENT_RESET)'],
    ['int(event.recommendedAction) == 16', 'is never 16'],
    ['event.processingStrategy == 0', 'use one of 1 (EXECUTE_REMEDIATION)'],
    ["event.isFatal == 'true'", 'did you mean event.isFatal == true?'],
    ["event.version == '1'", 'did you mean event.version == 1?'],
    ["event.errorCode == '79'", "did you mean '79' in event.errorCode?"],
    ['event.errorCode == [79]', "did you mean '79'?"],
    ['event.errorCode == []', 'did you mean event.errorCode == null?'],
    ['79 in event.errorCode', "did you mean '79' in event.errorCode?"],
    ['event.errorCode.exists(code, code == 79)', "did you mean code == '79'?"],
    ["event.errorCode.contains('79')", 'did you mean "79" in event.errorCode?'],
    ["event.errorCode in ['79']", "did you mean '79' in event.errorCode?"],
    ["'GPU' in event.entitiesImpacted", 'compare one of its fields: entityType, entityValue'],
    ["event.agent == ['a', 'b']", 'did you mean event.agent in ["a", "b"]?'],
    ["'Xid' in event.message", 'did you mean event.message.contains("Xid")?'],
    ["node.metadata.labels['gpu'] == true", "== 'true'?"],
    ["node.metadata.labels['count'] > 4", 'did you mean int(node.metadata.labels["count"])?'],
    ["node.metadata.labels['a'] == null", 'is never null'],
    ['event.version + 1 == 2', 'did you mean int(event.version)?'],
    ['event.agent.startsWith()', 'it is called as string.startsWith(string)'],
    ["event.message.matches('(')", "matches() cannot read '('"],
    ["event.agent.exists(a, a == 'b')", 'has no entries to go through'],
    ["duration('5 min') > duration('1s')", "duration() cannot read '5 min'"],
    ['event.agent', 'event.agent is text, not true or false'],
    ['event.isFatal && event.errorCode', 'did you mean event.errorCode != null?'],
    ["'true'", 'leave out the quotes'],
    ['event.isFatl ? true : event.isHealthy', 'did you mean event.isFatal?'],
  ])('%s', (expression, remedy) => {
    expect(compiled(expression).review).toMatchObject({
      neverMatches: true,
      mistakes: [expect.stringContaining(remedy)],
    });
  });
});

describe('an expression with a mistake that can still match', () => {
  it.each([
    'event.isFatl || event.isHealthy',
    "event.recommendedAction != 'NONE'",
    'event.recommendedAction in [15, 16]',
    '!has(event.isFatl)',
    '!event.errorCode.exists(code, code == 45)',
  ])('%s', (expression) => {
    expect(compiled(expression).review).toMatchObject({ neverMatches: false, mistakes: [expect.any(String)] });
  });
});

describe('an expression that is right', () => {
  it.each([
    'true',
    'false',
    'event.isFatal == true && !event.isHealthy',
    'event.recommendedAction in [15, 24.0, 25u] && event.recommendedAction >= 3',
    "event.errorCode == null || !event.errorCode.exists(e, e == '45')",
    "event.errorCode != null && '79' in event.errorCode && event.errorCode[0] != '' && event.errorCode == ['79']",
    "event.metadata['any'] == 'a' && event.metadata.other == 'b' && has(event.metadata.third)",
    "event.metadata.exists(key, key.startsWith('a') && event.metadata[key] == 'b')",
    'event.entitiesImpacted.map(e, e.entityValue).exists(value, int(value) > 3)',
    "event.entitiesImpacted.map(e, e.entityType == 'GPU', e).exists_one(e, e.entityValue == '0')",
    "size(event.entitiesImpacted.filter(e, e.entityType == 'GPU')) > 1",
    "{'entityType': 'GPU', 'entityValue': '0'} in event.entitiesImpacted",
    "(event.errorCode == null ? [] : event.errorCode).all(code, code.matches('^[0-9]+$'))",
    '(event.isFatal ? event.metadata : null) == null',
    "(event.errorCode + ['a']).join(',').split(',')[0].lowerAscii() == 'a'",
    "{'a': 1, 2: 'b'}[event.agent] == 1 && [1, 'a'].exists(one, one == event.agent)",
    'event.agent != null && (node.metadata.labels == null || size(node.metadata.labels) > 0)',
    '!has(node.spec.unschedulable) || node.spec.unschedulable == false',
    'node.spec.unschedulable',
    "!('a/b' in node.metadata.labels && node.metadata.labels['a/b'] == \"false\")",
    "has(node.spec.taints) && node.spec.taints.exists(t, t.key == 'a' && t.effect in ['NoSchedule', 'NoExecute'])",
    "node.metadata.ownerReferences.exists(o, o.kind == 'NodeClaim') && node.metadata.name == event.nodeName",
    "timestamp(int(event.generatedTimestamp.seconds)) - timestamp(node.metadata.creationTimestamp) > duration('15m')",
    'type(event.version) == double && type(timestamp(0)) == google.protobuf.Timestamp && dyn(event).anything',
    "strings.quote(event.agent) == '%s'.format([event.id]) && event.version + 1.0 == 2",
    "event.errorCode.exists(event, event == '79')",
  ])('%s', (expression) => {
    expect(compiled(expression).review).toMatchObject({ neverMatches: false, mistakes: [] });
  });
});

it('an expression that is said never to match matches no event', () => {
  const stamp = '2026-01-01T00:00:00.000000000Z';
  const bare = healthEvent({ nodeName: 'a', agent: 'a', checkName: 'a', generatedTimestamp: stamp });
  const entitiesImpacted = [{ entityType: 'a', entityValue: '15' }];
  const full = { ...bare, isFatal: true, errorCode: ['a', '15'], metadata: { a: 'a' }, entitiesImpacted };
  const specs = [{}, { unschedulable: true, taints: [{ key: 'a', effect: 'NoSchedule' }] }];
  const samples = [bare, { ...full, recommendedAction: 'RESTART_VM' as const }].flatMap((event) =>
    specs.map((spec) => ({ event: eventAsCel(event), node: nodeAsCel({ metadata: { name: 'a' }, spec } as Node) })),
  );
  const leaves = [
    ...['isFatal', 'isFatl', 'agent', 'errorCode', 'metadata', 'entitiesImpacted', 'recommendedAction'].map(
      (name) => `event.${name}`,
    ),
    ...[
      'node.spec.unschedulable',
      'node.spec.taints',
      'has(node.spec.taints)',
      'has(event.nothing)',
      'x',
      'x.entityType',
    ],
    ...["'a'", "'15'", '15', '0', 'true', 'false', 'null', '[]', "['a', '15']", '[15, null]', "{'a': 'a'}"],
  ];
  const forms = [
    'A == B',
    'A != B',
    'A in B',
    'A && B',
    'A || B',
    '!A',
    'A[B]',
    'A + B',
    'A < B',
    'A ? B : A',
    '[A, B]',
    'size(A)',
  ];
  const macros = ['exists', 'all', 'exists_one', 'filter', 'map'].map((name) => `A.${name}(x, B)`);
  const nested = (depth: number): fc.Arbitrary<string> => {
    const leaf = fc.constantFrom(...leaves);
    if (depth === 0) return leaf;
    const part = fc.oneof(leaf, nested(depth - 1));
    return fc
      .tuple(fc.constantFrom(...forms, ...macros), part, part)
      .map(([form, a, b]) => form.replace(/[AB]/g, (place) => `(${place === 'A' ? a : b})`));
  };
  let dead = 0;
  const property = fc.property(nested(3), (body) => {
    const predicate = compiled(`[dyn('a')].exists(x, ${body})`);
    if (!predicate.review.neverMatches) return;
    dead++;
    expect(samples.map((values) => predicate.test(values))).not.toContain(true);
  });
  fc.assert(property, { seed: 38, numRuns: 400 });
  expect(dead).toBeGreaterThan(130);
});
