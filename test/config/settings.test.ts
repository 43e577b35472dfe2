import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { ConfigError } from '../../config/errors.js';
import { parseConfig } from '../../config/load.js';
import { configJsonSchema } from '../../config/schema.js';
import { pathsIn, refusalOf, withValueAt } from './support.js';

const read = (yaml: string) => parseConfig(parse(yaml));
const RESOURCE = 'template: { apiVersion: a.io/v1, kind: Fix }, success: [{ condition: Done }]';
const JOB = 'template: { spec: { template: { spec: { containers: [{ name: a }] } } } }';
const MATCH = 'match: { all: [{ kind: Node, expression: "true" }] }';

describe('settings', () => {
  it('have defaults', () => {
    const config = parseConfig({});
    expect(config.temporal).toEqual({ taskQueue: 'lazaret' });
    expect(config).toMatchObject({
      dryRun: false,
      listen: { http: { host: '127.0.0.1', port: 8080 } },
      breaker: { enabled: true, percentage: 50, maxNodes: 0, duration: 300_000 },
      budgets: [{ maxDisrupting: { percent: 10 }, maxUnhealthy: { percent: 20 } }],
      remediation: { ladders: { RESTART_VM: ['reboot', 'reboot'] }, actions: { replace: { effect: 'replace' } } },
    });
  });

  it('share nothing between loads', () => {
    const before = JSON.stringify(parseConfig({}));
    const { remediation, drain } = parseConfig({});
    remediation.ladders.RESTART_VM.pop();
    drain.systemNamespaces.pop();
    Object.assign(remediation.actions.reboot.template.spec, { force: true });
    expect(JSON.stringify(parseConfig({}))).toBe(before);
  });

  it('merge actions and ladders over the built-in ones', () => {
    const { actions, ladders } = read(`
      remediation:
        actions:
          reboot: { timeout: 5m }
          replace: { provider: Karpenter }
          fence: { provider: template, templateRef: { apiVersion: a.io/v1, kind: FenceTemplate, name: a } }
          script: { provider: job, ${JOB} }
        ladders: { restart_vm: [fence], reseat: [script] }`).remediation;
    expect(actions.reboot).toMatchObject({ timeout: 300_000, effect: 'reboot', template: { kind: 'RebootNode' } });
    expect(actions.replace).toEqual({ provider: 'karpenter', force: false, timeout: 1_800_000, effect: 'replace' });
    expect(actions.fence).toMatchObject({ effect: 'reboot' });
    expect(actions.script).toMatchObject({ effect: 'other', template: { apiVersion: 'batch/v1', kind: 'Job' } });
    expect(ladders).toMatchObject({ RESTART_VM: ['fence'], RESTART_BM: ['reboot', 'reboot'], reseat: ['script'] });
    expect([actions.constructor, ladders.toString]).toEqual([undefined, undefined]);
  });

  it('read selectors, windows, conditions and an external drain', () => {
    const config = read(`
      enforceSelector:
        matchLabels: { gpu: true }
        matchExpressions: [{ key: zone, operator: notin, values: [a, b] }, { key: spot, operator: DoesNotExist }]
      maintenanceWindows: [{ days: [sun, Friday], start: "22:00", end: "24:00", timeZone: Europe/Berlin }]
      conditions: [{ type: Ready, status: False, action: replace_vm }]
      drain: { policies: [{ mode: IMMEDIATE }], external: { nodeSelector: slurm, ${RESOURCE} } }`);
    expect(config).toMatchObject({
      enforceSelector: 'gpu=true,zone notin (a,b),!spot',
      maintenanceWindows: [{ days: [0, 5], start: 1320, end: 0, selector: '' }],
      conditions: [{ status: 'False', for: 300_000, action: 'REPLACE_VM' }],
      drain: {
        policies: [{ namespace: '*', mode: 'Immediate' }],
        external: { nodeSelector: 'slurm', task: { provider: 'resource', success: [{ status: 'True' }], failure: [] } },
      },
    });
  });

  it.each(['localhost:0', '127.9.9.9:1', '[::1]:80', 'unix:///run/a.sock'])('need no auth for %s', (grpc) => {
    expect(() => parseConfig({ listen: { grpc } })).not.toThrow();
  });

  it.each([
    ['listen: { http: "127.0.0.1.example.com:80" }', 'listen.http: is not a loopback address'],
    ['listen: { grpc: "127.0.0.1:70000" }', 'listen.grpc: "127.0.0.1:70000" is not a host and a port'],
    ['constructor: 1', 'unknown key "constructor"'],
    ['breaker: { percentage: 0 }', 'must be more than 0'],
    ['breaker: { maxNodes: 1.5 }', 'must be a whole number, not 1.5'],
    ['breaker: { duration: 0s }', 'must be longer than 0s'],
    ['enforceSelector: a in b', 'is not a selector term'],
    ['enforceSelector: [a]', 'enforceSelector: cannot be a list'],
    ['enforceSelector: { matchLabel: {} }', 'did you mean matchLabels?'],
    ['enforceSelector: { matchLabels: { "a b": c } }', '"a b" is not a valid key'],
    ['enforceSelector: { matchExpressions: [{ key: a, operator: In }] }', 'In needs values'],
    ['budgets: [{ maxDisrupting: 120% }]', 'budgets[0].maxDisrupting: "120%" is neither'],
    ['budgets: [{ name: a }]', 'needs maxQuarantined'],
    ['budgets: [{ maxGroupsDisrupting: 1 }]', 'budgets[0].maxGroupsDisrupting: needs a topologyKey'],
    ['budgets: [{ name: a, maxDisrupting: 1 }, { name: a, maxDisrupting: 2 }]', 'budgets[1]: "a" is used twice'],
    ['maintenanceWindows: [{ start: "1:00", end: "2:00", timeZone: Mars }]', '"Mars" is not a time zone'],
    ['maintenanceWindows: [{ start: "25:00", end: "2:00" }]', 'is not a time of day'],
    ['maintenanceWindows: [{ start: "1:00", end: "2:00", days: [T] }]', 'days[0]: "T" is not a day'],
    ['quarantine: { labelPrefix: a/b/ }', 'is not the start of a label key'],
    [`quarantine: { ruleSets: [{ name: a, ${MATCH} }] }`, 'does nothing'],
    [`quarantine: { ruleSets: [{ name: a, ${MATCH}, taint: { key: a, value: b c } }] }`, 'taint.value: "b c"'],
    ['quarantine: { ruleSets: [{ name: a, match: {}, label: { key: a } }] }', 'needs a rule under all or any'],
    ['conditions: [{ type: A, status: True, action: rebot }]', 'did you mean reboot?'],
    ['conditions: [{ type: A }]', 'conditions[0].status: is required'],
    ['drain: { enabled: false }', 'set remediation.enabled to false too'],
    ['drain: { policies: [{ mode: Now }] }', 'must be one of Immediate, AllowCompletion, DeleteAfterTimeout'],
    ['drain: { systemNamespaces: ["^kube-.*$"] }', 'is not a namespace'],
    ['drain: { notice: { period: 1m, webhook: { url: "http://a" } } }', 'exactly one of secretFile and secretEnv'],
    ['remediation: { ladders: { A: [constructor] } }', 'remediation.ladders.A[0]: there is no action "constructor"'],
    ['remediation: { ladders: { restart_vm: [], RESTART_VM: [] } }', 'given twice'],
    [
      'remediation: { actions: { a: { provider: ssh } } }',
      'must be one of resource, karpenter, template, job, webhook',
    ],
    ['remediation: { actions: { reboot: { timeot: 1m } } }', 'did you mean timeout?'],
    ['remediation: { actions: { "a b": { provider: karpenter } } }', 'is not a name for an action'],
    ['remediation: { actions: { a: { provider: webhook, url: "ftp://a", secretEnv: A } } }', 'http or https'],
    ['remediation: { actions: { a: { provider: webhook, url: "http://u:p@a", secretEnv: A } } }', 'credentials'],
    ['remediation: { actions: { reboot: { success: [{ condition: A, phase: B }] } } }', 'either a condition'],
    ['remediation: { actions: { reboot: { template: { apiVersion: v1, kind: A, b: "{{ nod }}" } } } }', 'mean node?'],
    ['recovery: { verify: { provider: karpenter } }', 'recovery.verify.provider: must be one of resource, job'],
    ['recovery: { verify: { provider: job, template: { spec: {} } } }', 'template.spec.template: is required'],
  ])('refuse %s', (yaml, message) => {
    expect(refusalOf(() => read(yaml))).toContain(message);
  });

  it('are accepted or refused with a ConfigError, whatever one value is', () => {
    const example = parse(readFileSync('examples/bare-metal-gpu.yaml', 'utf8'));
    const property = fc.property(fc.constantFrom(...pathsIn(example)), fc.jsonValue({ maxDepth: 1 }), (path, value) => {
      try {
        parseConfig(withValueAt(example, path, value));
      } catch (error) {
        expect(error).toBeInstanceOf(ConfigError);
      }
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
  });

  it('have a JSON Schema with descriptions and defaults as users write them', () => {
    expect(configJsonSchema()).toMatchObject({
      additionalProperties: false,
      properties: { breaker: { properties: { duration: { default: '5m', description: expect.any(String) } } } },
    });
    expect(configJsonSchema()).not.toHaveProperty('required');
  });
});
