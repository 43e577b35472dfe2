import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { ConfigError } from '../../config/errors.js';
import { pathsIn, withValueAt } from '../config/support.js';
import { fault } from '../core/support.js';
import { fromValues, GPU_RESET, imported, QUARANTINE_TOML, RESET_TEMPLATE, UMBRELLA } from './support.js';

const MINUTE = 60_000;

describe("the umbrella chart's values", () => {
  const { loaded, differences } = fromValues(UMBRELLA);

  it('carry the rules and limits over', () => {
    expect(loaded.dryRun).toBe(false);
    expect(loaded.breaker).toMatchObject({ enabled: true, percentage: 10, maxNodes: 4, duration: 15 * MINUTE });
    expect(loaded.budgets).toMatchObject([{ selector: 'nvidia.com/gpu.present=true', maxQuarantined: { count: 7 } }]);
    expect(loaded.quarantine).toMatchObject({
      labelPrefix: 'example.com/',
      ruleSets: [{ name: 'ECC', priority: 5, cordon: true, taint: { key: 'example.com/ecc', value: 'true' } }],
    });
    expect(loaded.auth?.serviceAccounts.anyNode).toEqual(
      expect.arrayContaining(['ops/console', 'nvsentinel/csp-health-monitor']),
    );
  });

  it('put the harshest drain mode first, and wait for pods that they would have ignored', () => {
    expect(loaded.drain.systemNamespaces).toEqual(['kube-*', 'monitoring', 'lazaret']);
    expect(loaded.drain.policies.map(({ namespace, mode, timeout }) => [namespace, mode, timeout])).toEqual([
      ['web', 'Immediate', undefined],
      ['train-*', 'DeleteAfterTimeout', 90 * MINUTE],
      ['*', 'AllowCompletion', undefined],
    ]);
    expect(differences).toMatch(/harshest mode wins/);
    expect(differences).toMatch(/own grace period, not 30s/);
    expect(differences).toMatch(/pods that no entry matches/);
  });

  it("lay actions over the chart's, with a rung for each attempt", () => {
    const thrice = (action: string) => [action, action, action];
    expect(loaded.remediation.ladders).toEqual({
      COMPONENT_RESET: thrice('gpu-reset'),
      RESTART_VM: thrice('reboot'),
      RESTART_BM: thrice('reboot'),
      REPLACE_VM: thrice('replace'),
    });
    expect(loaded.remediation.actions['gpu-reset']).toMatchObject({
      effect: 'gpu-reset',
      template: { kind: 'GPUReset', spec: { nodeName: '{{ node }}', selector: { uuids: '{{ gpuUuids }}' } } },
      failure: [{ phase: 'Failed' }],
    });
  });

  it('drain the whole node for a GPU reset unless partial drains were on', () => {
    const { loaded } = imported({ 'a.yaml': UMBRELLA, 'b.yaml': { global: { partialDrainEnabled: false } } });
    expect(loaded.remediation.actions['gpu-reset'].effect).toBe('other');
  });

  it.each([
    [{ dryRun: true }, [true, true, true]],
    [{ faultQuarantine: { enabled: false } }, [true, true, true]],
    [{ nodeDrainer: { enabled: false } }, [false, false, false]],
    [{ faultRemediation: null }, [false, true, false]],
    [{ faultRemediation: null, faultRemediationModule: { enabled: 'true' } }, [false, true, true]],
  ])('do no more than their modules did with %j', (global, expected) => {
    const { dryRun, drain, remediation } = imported({ 'a.yaml': UMBRELLA, 'b.yaml': { global } }).loaded;
    expect([dryRun, drain.enabled, remediation.enabled]).toEqual(expected);
  });
});

describe('their defaults', () => {
  const { loaded, differences } = fromValues({ circuitBreaker: { percentage: 25 } });
  const cordons = (fields: object) =>
    loaded.quarantine.ruleSets.some((set) => set.evaluate(fault(fields), undefined).result === 'match');

  it('cordon for their monitors only', () => {
    expect(
      [{}, { agent: 'preflight-nccl' }, { agent: 'syslog-health-monitor', componentClass: 'NIC' }].map(cordons),
    ).toEqual([true, true, true]);
    expect([{ isFatal: false }, { agent: 'home-made' }, { componentClass: 'CPU' }].map(cordons)).toEqual([
      false,
      false,
      false,
    ]);
  });

  it('evict nothing, set no budget, and forget attempts at release', () => {
    expect(loaded.drain.policies).toMatchObject([{ namespace: '*', mode: 'AllowCompletion' }]);
    expect([loaded.budgets, loaded.remediation.attemptWindow, loaded.auth]).toEqual([[], 0, undefined]);
    expect(differences).toMatch(/node-drainer was in none of the files/);
    expect(differences).toMatch(/After 2 attempts/);
  });
});

describe('other forms', () => {
  const REMEDIATION_TOML = `[remediationActions.COMPONENT_RESET]\n${Object.entries(GPU_RESET)
    .map(([key, value]) => `${key} = ${JSON.stringify(value)}`)
    .join('\n')}`;

  it('TOML stands alone, so an action that it lacks is not repaired', () => {
    const { loaded } = imported({
      'q.toml': QUARANTINE_TOML,
      'd.toml': 'systemNamespaces = ""\n[[userNamespaces]]\nname = "*"\nmode = "Immediate"',
      'reset.yaml': RESET_TEMPLATE,
      'r.toml': REMEDIATION_TOML,
    });
    expect(loaded.breaker).toMatchObject({ percentage: 20, duration: 10 * MINUTE });
    expect(loaded.drain).toMatchObject({ systemNamespaces: ['lazaret'], policies: [{ mode: 'Immediate' }] });
    expect(loaded.remediation.ladders).toEqual({
      COMPONENT_RESET: ['gpu-reset', 'gpu-reset'],
      RESTART_VM: [],
      RESTART_BM: [],
    });
  });

  it.each<[string, Record<string, string | Buffer | object>]>([
    ['a value of an old chart', { 'values.yaml': { logLevel: 1, config: QUARANTINE_TOML } }],
    ['an old umbrella chart', { 'values.yaml': { 'fault-quarantine-module': { config: QUARANTINE_TOML } } }],
    [
      'a ConfigMap',
      { 'map.yaml': { kind: 'List', items: [{ kind: 'ConfigMap', data: { 'config.toml': QUARANTINE_TOML } }] } },
    ],
    ['a pipe', { '63': QUARANTINE_TOML }],
    ['a file from Windows', { 'Q.TOML': Buffer.from(`\ufeff${QUARANTINE_TOML.replaceAll('\n', '\r\n')}`, 'utf16le') }],
    [
      'another letter case',
      { 'q.toml': QUARANTINE_TOML.replace('circuitBreaker', 'CircuitBreaker').replace('shouldCordon', 'ShouldCordon') },
    ],
  ])('TOML is the same in %s', (_form, files) => {
    const { quarantine, breaker } = imported({ 'q.toml': QUARANTINE_TOML }).config;
    expect(imported(files).config).toMatchObject({ quarantine, breaker });
  });

  it('a TOML rule set with no switch is off only where others have one', () => {
    const second = QUARANTINE_TOML.slice(QUARANTINE_TOML.indexOf('[[rule')).replace(
      '"fatal"',
      '"fatal"\nenabled = true',
    );
    const names = (toml: string) => imported({ 'q.toml': toml }).loaded.quarantine.ruleSets.map(({ name }) => name);
    expect([names(QUARANTINE_TOML), names(QUARANTINE_TOML + second)]).toEqual([['fatal'], ['fatal-2']]);
  });

  it('the old rule that limits cordons becomes a budget', () => {
    const limit =
      '[[rule-sets.match.all]]\nkind = "MaxPercentageOfNodesToCordon"\nexpression = "maxPercentageOfNodesToCordon <= 15.0"';
    expect(imported({ 'q.toml': QUARANTINE_TOML + limit }).loaded.budgets).toMatchObject([
      { maxQuarantined: { percent: 15 } },
    ]);
  });

  it('the old single template is worked out for each action', () => {
    const template = `apiVersion: example.com/v1\nkind: {{ if eq .RecommendedAction 2 15 }}Restart{{ else }}PowerCycle{{ end }}\nspec: { node: "{{ .NodeName }}" }`;
    const { remediation } = fromValues({
      maintenance: { completeConditionType: 'Done', namespace: 'ops', template },
    }).loaded;
    expect(Object.values(remediation.ladders).map(([first]) => first)).toEqual(['restart', 'restart', 'powercycle']);
    expect(remediation.actions.powercycle).toMatchObject({
      template: { metadata: { namespace: 'ops' }, spec: { node: '{{ node }}' } },
      success: [{ condition: 'Done', status: 'True' }],
    });
  });

  it('pod policies, a custom drain and validation are carried over', () => {
    const customDrain = {
      enabled: true,
      nodeSelector: 'slurm=true',
      kind: 'Drain',
      statusConditionType: 'Done',
      timeout: '2h',
    };
    const { drain, recovery } = imported({
      'values.yaml': {
        podDrainPolicies: [{ name: 'web', podSelector: 'app=web', mode: 'Immediate' }],
        customDrain,
        validation: { enabled: true },
      },
      'drain-template.yaml': 'apiVersion: example.com/v1\nkind: Drain\nspec:\n  node: {{ .HealthEvent.NodeName }}',
    }).loaded;
    expect(drain.policies).toMatchObject([{ podSelector: 'app=web', mode: 'Immediate' }, { mode: 'AllowCompletion' }]);
    expect(drain.external).toMatchObject({
      nodeSelector: 'slurm=true',
      task: { timeout: 120 * MINUTE, template: { spec: { node: '{{ node }}' } } },
    });
    expect(recovery).toMatchObject({
      verifyGpuReset: false,
      verify: { template: { spec: { tests: ['dcgm-diag-test'] } } },
    });
  });
});

describe('what cannot be carried over', () => {
  const custom = { apiGroup: 'example.com', version: 'v1', kind: 'Fix', templateFileName: 'fix.yaml' };

  it.each([
    ['node-drainer.systemNamespaces', { systemNamespaces: '^team-[0-9]+$' }],
    ['node-drainer.drainGPUPods', { drainGPUPods: true, userNamespaces: [{ name: '*', mode: 'Immediate' }] }],
    ['node-drainer.customDrain', { customDrain: { enabled: true } }],
    ['node-drainer.neverEvict', { userNamespaces: [], neverEvict: ['db'] }],
    ['fault-quarantine.circuitBreaker.maxNode', { circuitBreaker: { maxNode: 3 } }],
    ['fault-quarantine.validation', { validation: { enabled: true, kind: 'BurnIn' } }],
    ['fault-remediation.actions.rma', { maintenance: { actions: { rma: custom } } }],
  ])('stops the import at %s, unless it is ignored by name', (key, values) => {
    expect(() => fromValues(values)).toThrow(`add --ignore ${key}`);
    expect(fromValues(values, [key]).differences).toContain(`${key} is left out on request`);
  });

  it.each([
    [{ circuitBreaker: { percentage: 0 } }, 'all its bounds are 0'],
    [{ circuitBreaker: { maxNode: 3 } }, 'did you mean maxNodes?'],
    [{ circuitBreaker: { percentage: -1 } }, 'fault-quarantine.circuitBreaker.percentage: must be at least 0'],
    [{ userNamespaces: [{ name: 'a', mode: 'Soon' }] }, 'userNamespaces[0].mode: must be one of'],
    [
      { ruleSets: [{ match: { all: [{ kind: 'Pod', expression: 'true' }] }, cordon: { shouldCordon: true } }] },
      'as imported, quarantine.ruleSets[0].match.all[0].kind',
    ],
    [{ replicaCount: 2 }, 'holds no settings of'],
  ])('names what is wrong with %j', (values, message) => {
    expect(() => fromValues(values)).toThrow(message);
  });

  it('does not mind what is in a part that is off', () => {
    const { drain, recovery } = fromValues({
      customDrain: { enabled: false, novel: 1 },
      validation: { ruleSets: 7 },
    }).loaded;
    expect([drain.external, recovery.verify]).toEqual([undefined, undefined]);
  });

  it('does not pass over a file that it cannot read', () => {
    expect(() => imported({ 'a.yaml': UMBRELLA, 'b.yaml': 'global: [' })).toThrow(/b\.yaml:1:/);
  });
});

describe('damaged input gives a valid config or a clear error', () => {
  function survives(files: Parameters<typeof imported>[0]) {
    try {
      return imported(files).loaded.breaker.percentage > 0;
    } catch (error) {
      return error instanceof ConfigError && !/Cannot read prop|is not a function|is not iterable/.test(error.message);
    }
  }

  it('with any value replaced', () => {
    const property = fc.property(fc.constantFrom(...pathsIn(UMBRELLA)), fc.jsonValue({ maxDepth: 1 }), (path, value) =>
      survives({ 'values.json': JSON.stringify(withValueAt(UMBRELLA, path, value)) }),
    );
    fc.assert(property, { seed: 6, numRuns: 150 });
  });

  it('with any piece of text replaced', () => {
    const file = fc.constantFrom(['values.yaml', stringify(UMBRELLA)], ['q.toml', QUARANTINE_TOML]);
    const property = fc.property(
      file,
      fc.nat(),
      fc.nat(20),
      fc.string({ maxLength: 4 }),
      ([name, text], place, length, piece) => {
        const start = place % text.length;
        return survives({ [name]: text.slice(0, start) + piece + text.slice(start + length) });
      },
    );
    fc.assert(property, { seed: 6, numRuns: 100 });
  });
});
