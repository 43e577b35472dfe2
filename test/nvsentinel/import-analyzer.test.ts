import { describe, expect, it } from 'vitest';
import { Explainer } from '../../core/explain.js';
import { gpuNode } from '../core/support.js';
import { HOUR, xid } from '../core/patterns/support.js';
import { fromValues, imported, QUARANTINE_TOML, UMBRELLA } from './support.js';

const ANALYZER = 'health-events-analyzer';
const on = (expression: string) => ({
  name: expression,
  match: { all: [{ kind: 'HealthEvent', expression }] },
  cordon: { shouldCordon: true },
});
const withAnalyzer = (values: object, ruleSets = [on(`event.agent == "${ANALYZER}" && event.isFatal`)]) =>
  fromValues({
    global: { ...UMBRELLA.global, partialDrainEnabled: false, healthEventsAnalyzer: { enabled: true } },
    'fault-quarantine': { ruleSets },
    [ANALYZER]: values,
  });
const rule = (name: string, isOn: string, action = 'CONTACT_SUPPORT') =>
  `[[rules]]\nname = "${name}"\nevaluate_rule = ${isOn}\nrecommended_action = "${action}"\nstage = ['{}']\n`;

function outcomeOfTwoFaults({ loaded }: ReturnType<typeof fromValues>) {
  const explainer = new Explainer(loaded);
  const [, second] = [0, HOUR].map((seconds) => explainer.next(xid(31, seconds), gpuNode()));
  return second?.patterns.find(({ name }) => name === 'RepeatedXID31OnSameGPU')?.fault?.outcome[0];
}

describe('importing the analyzer', () => {
  it('gives no pattern while it is off, as it is by default', () => {
    expect(fromValues({ ...UMBRELLA, [ANALYZER]: { enableXID74Reg3Bit18SetRule: true } }).loaded.patterns).toEqual([]);
  });

  it('maps the switches of its rules', () => {
    expect(withAnalyzer({}).config.patternPacks).toEqual(['gpu', 'nic']);
    const off = ['MultipleRemediations', 'RepeatedNICDriverError', 'RepeatedNICDegradation'];
    const { config } = withAnalyzer(Object.fromEntries(off.map((name) => [`enable${name}Rule`, false])));
    expect(config.patternPacks).toEqual([{ name: 'gpu', except: ['MultipleRemediations'] }]);
  });

  it('cordons for a pattern only where a rule set did for the analyzer', () => {
    expect(outcomeOfTwoFaults(withAnalyzer({}))).toBe('The node would get a cordon.');
    expect(outcomeOfTwoFaults(withAnalyzer({ processingStrategy: 'STORE_ONLY' }))).toMatch(/^No rule set matches/);
    const unheeded = withAnalyzer({}, [on("event.agent == 'syslog-health-monitor'")]);
    expect(outcomeOfTwoFaults(unheeded)).toMatch(/^No rule set matches/);
    expect(unheeded.differences).toContain('no rule set matches the faults of');
  });

  it('keeps a rule set that leaves the analyzer out from taking patterns', () => {
    const { loaded } = withAnalyzer({}, [on(`event.agent != '${ANALYZER}' && event.isFatal`)]);
    expect(outcomeOfTwoFaults({ loaded } as never)).toMatch(/^No rule set matches/);
  });

  it("reads its TOML, with a changed action, and points out a rule of the user's own", () => {
    const config = [
      rule('RepeatedNICDriverError', '{{ .Values.enableRepeatedNICDriverErrorRule }}'),
      rule('RepeatedNICDegradation', '{{.Values.enableRepeatedNICDegradationRule}}', 'NONE'),
      rule('Mine', 'true'),
    ].join('');
    const { loaded, differences, config: written } = withAnalyzer({ config, enableRepeatedNICDriverErrorRule: false });
    expect(loaded.patterns.map(({ name }) => name)).toEqual(['RepeatedNICDegradation']);
    expect(written.overrides).toMatchObject([{ isFatal: false, recommendedAction: 'NONE' }]);
    expect(differences).toContain('Your rule "Mine" is a MongoDB pipeline');
  });

  it('finds it in a ConfigMap, or a TOML file', () => {
    const toml = rule('XID74Reg3Bit18Set', 'true') + rule('XID74Reg2Bit13Set', 'false');
    const map = {
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name: `${ANALYZER}-config` },
      data: { 'config.toml': toml },
    };
    for (const files of [{ 'map.yaml': map }, { 'rules.toml': toml }]) {
      const { loaded } = imported({ 'config.toml': QUARANTINE_TOML, ...files });
      expect(loaded.patterns.map(({ name }) => name)).toEqual(['XID74Reg3Bit18Set']);
    }
  });
});
