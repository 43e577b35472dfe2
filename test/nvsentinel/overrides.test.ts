import { expect, test } from 'vitest';
import type { HealthEvent } from '../../core/event.js';
import { applyOverrides } from '../../core/sources/overrides.js';
import { fault, gpuNode } from '../core/support.js';
import { fromValues, imported, QUARANTINE_TOML, UMBRELLA } from './support.js';

const ZONE = 'topology.kubernetes.io/zone';
const NODE = gpuNode({ labels: { [ZONE]: 'a' }, spec: { providerID: 'aws:///i-1' } });
const HARMLESS = { isFatal: false, recommendedAction: 'NONE' };

function withRules(rules: object[], stages = ['MetadataAugmentor', 'OverrideTransformer']) {
  const pipeline = stages.map((name) => ({ name, enabled: true }));
  return fromValues({ ...UMBRELLA, platformConnector: { pipeline, transformers: { OverrideTransformer: { rules } } } });
}

// An expression, and events for which their connector finds it true and false.
test.for<[string, Partial<HealthEvent>, Partial<HealthEvent>]>([
  ['event.agent == "gpu-health-monitor" && "109" in event.errorCode', { errorCode: ['109'] }, {}],
  ['!("79" in event.errorCode)', {}, { errorCode: ['79'] }],
  ['event.errorCode.exists(code, code.startsWith("14"))', { errorCode: ['145'] }, {}],
  ['event.recommendedAction == "RESTART_VM"', {}, { recommendedAction: 'NONE' }],
  ["'NONE' != event.recommendedAction", {}, { recommendedAction: 'NONE' }],
  ['event.recommendedAction in ["RESTART_VM", "RESTART_BM"]', {}, { recommendedAction: 'NONE' }],
  ['event.recommendedAction.startsWith("RESTART")', {}, { recommendedAction: 'NONE' }],
  ['event.message == "event.errorCode"', { message: 'event.errorCode' }, {}],
  ['"slot" in event.metadata && event.metadata["slot"] == "3"', { metadata: { slot: '3' } }, {}],
  ['!has(event.metadata.slot)', {}, { metadata: { slot: '3' } }],
  [`"${ZONE}" in event.metadata && event.metadata["${ZONE}"] == "a" && event.isFatal`, {}, { isFatal: false }],
  ['event.metadata["providerID"].startsWith("aws") && event.isFatal', {}, { isFatal: false }],
])('an override keeps its meaning: %s', ([when, matching, other]) => {
  const { loaded } = withRules([{ name: 'theirs', when, override: HARMLESS }]);
  const apply = (fields: Partial<HealthEvent>) => applyOverrides(fault(fields), NODE, loaded.overrides);
  expect(apply(matching).event).toMatchObject(HARMLESS);
  expect(apply(other).verdicts).toMatchObject([{ result: 'no-match', why: expect.stringMatching(/ is false$/) }]);
  expect(loaded.warnings).toEqual([]);
});

test('overrides whose stage is off stay off', () => {
  expect(withRules([{ name: 'a', when: 'true', override: HARMLESS }], []).loaded.overrides).toEqual([]);
});

test('one that makes a fault healthy makes it a warning, and one that does the reverse stops the import', () => {
  const { loaded, differences } = withRules([{ name: 'a', when: 'true', override: { isHealthy: true } }]);
  expect(loaded.overrides).toMatchObject([HARMLESS]);
  expect(differences).toMatch(/kept as warnings/);
  expect(() => withRules([{ name: 'a', when: 'true', override: { isHealthy: false } }])).toThrow(/--ignore .*rules\.0/);
});

test("the connector's own file is read too", () => {
  const toml = 'enabled = true\n[[rules]]\nname = "a"\nwhen = "event.isFatal"\noverride = { isFatal = false }\n';
  const { loaded } = imported({ 'config.toml': QUARANTINE_TOML, 'overrides.toml': toml });
  expect(loaded.overrides).toMatchObject([{ name: 'a', isFatal: false }]);
});
