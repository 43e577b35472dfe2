import { describe, expect, it, vi } from 'vitest';
import { parseConfig } from '../../config/load.js';
import { healthEvent, OWN_AGENTS, type HealthEvent } from '../../core/event.js';
import type { Node } from '../../core/kubernetes.js';
import { refusalOf } from './support.js';

const fault = (fields: Partial<HealthEvent> = {}) =>
  healthEvent({
    nodeName: 'gpu-1',
    agent: 'monitor',
    checkName: 'GpuXidError',
    generatedTimestamp: '1970-01-01T00:01:00.000000007Z',
    isFatal: true,
    recommendedAction: 'RESTART_VM',
    ...fields,
  });
const node = { metadata: { name: 'gpu-1', labels: { pool: 'a' } }, spec: {}, status: {} } as Node;
const onEvent = (expression: string) => ({ kind: 'HealthEvent', expression });
const onNode = (expression: string) => ({ kind: 'node', expression });

function ruleSet(match: object, onRuleError?: () => void) {
  const ruleSets = [
    { name: 'off', enabled: false, match, cordon: { shouldCordon: true } },
    { name: 'set', version: '1', match, cordon: { shouldCordon: true } },
  ];
  return parseConfig({ quarantine: { ruleSets } }, {}, { onRuleError }).quarantine.ruleSets[0];
}

describe('rule sets', () => {
  it.each([
    'event.recommendedAction in [15, 24] && event.processingStrategy == 1 && type(event.version) == double',
    'event.generatedTimestamp.seconds == 60 && event.generatedTimestamp.nanos == 7',
    'event.errorCode == null && event.entitiesImpacted == null && event.metadata == null',
    'event.quarantineOverrides == null && event.drainOverrides == null',
    "event.checkName.lowerAscii().contains('xid') && event.checkName.matches('(?i)^GPU')",
    "strings.quote(event.agent).size() == 9 && has(event.id) && {'a': event.id}.a == ''",
  ])('see the event as NVSentinel does: %s', (expression) => {
    expect(ruleSet({ all: [onEvent(expression)] }).evaluate(fault(), node).result).toBe('match');
  });

  it('see lists, and metadata with any key', () => {
    const expression = "event.errorCode.exists(code, code == '79') && event.metadata['constructor'] == 'x'";
    const event = fault({ errorCode: ['79'], metadata: { constructor: 'x' } });
    expect(ruleSet({ all: [onEvent(expression)] }).evaluate(event, node).result).toBe('match');
  });

  it("see a Node's metadata and spec, and not its status", () => {
    const set = ruleSet({
      all: [onNode("node.metadata.labels['pool'] == 'a' && has(node.spec) && !has(node.status)")],
    });
    expect(set.evaluate(fault(), node).result).toBe('match');
  });

  const [yes, no, needsNode] = [onEvent('true'), onEvent('false'), onNode('true')];
  it.each([
    [{ all: [yes, no] }, 'no-match'],
    [{ any: [no, yes] }, 'match'],
    [{ all: [no], any: [yes] }, 'match'],
    [{ all: [yes], any: [no] }, 'match'],
    [{ all: [needsNode, yes] }, 'unknown'],
    [{ all: [needsNode, no] }, 'no-match'],
    [{ any: [needsNode, yes] }, 'match'],
    [{ all: [no], any: [needsNode] }, 'unknown'],
  ])('without a Node, judge %j as %s', (match, result) => {
    expect(ruleSet(match).evaluate(fault(), undefined).result).toBe(result);
  });

  it('name the expression that decided', () => {
    const set = ruleSet({ all: [yes, onEvent("event.agent ==\n  'other'")] });
    expect(set.evaluate(fault(), node).why).toBe("event.agent == 'other' is false");
  });

  it.each(['event.missing', 'event.agent', "'79' in event.errorCode"])('report that %s fails', (expression) => {
    const onRuleError = vi.fn();
    const verdict = ruleSet({ all: [onEvent(expression)] }, onRuleError).evaluate(fault(), node);
    expect(verdict).toEqual({ result: 'no-match', why: expect.stringContaining(`${expression} failed: `) });
    expect(onRuleError.mock.calls).toEqual([['set', verdict.why]]);
  });

  it.each([
    [onEvent('event.isFatal &&'), 'is not valid CEL'],
    [onEvent('('.repeat(9000)), 'is not valid CEL'],
    [onEvent('[1].all(n, n == node.spec)'), 'uses node, but a rule of this kind sees only event'],
    [onNode('event.isFatal'), 'uses event'],
    [onEvent("event.agent.beginsWith('a')"), 'calls the unknown function beginsWith; did you mean startsWith?'],
    [onEvent("event.errorCode.exist(code, code == '79')"), 'calls the unknown function exist; did you mean exists?'],
    [onNode("has(node.metadata.labels['a'])"), "calls has wrongly: has(a.b) takes a field; for a key, write 'b' in a"],
    [onEvent('isFatal'), 'uses isFatal, but a rule of this kind sees only event; did you mean event.isFatal?'],
    [
      onEvent('event.recommendedAction == RESTART_VM'),
      'uses RESTART_VM, but a rule of this kind sees only event; did you mean 15?',
    ],
  ])('are refused with a bad expression (%#)', (rule, message) => {
    expect(refusalOf(() => ruleSet({ any: [rule] }))).toContain(`ruleSets[1].match.any[0].expression: ${message}`);
  });

  it("leave conditions to the conditions' own sets", () => {
    const { ruleSets } = parseConfig({ conditions: [{ type: 'Ready', status: 'Unknown', for: '1s' }] }).quarantine;
    const matching = (event: HealthEvent) => ruleSets.filter((set) => set.evaluate(event, node).result === 'match');
    const condition = { agent: OWN_AGENTS.conditions, checkName: 'Ready' };

    expect(matching(fault())).toMatchObject([{ name: 'fatal fault', cordon: true }]);
    expect(matching(fault({ isFatal: false }))).toEqual([]);
    expect(matching(fault({ ...condition, errorCode: ['False'] }))).toEqual([]);
    expect(matching(fault({ ...condition, errorCode: ['Unknown'] }))).toMatchObject([
      { name: 'condition Ready=Unknown', for: 1000, cordon: true },
    ]);
  });
});
