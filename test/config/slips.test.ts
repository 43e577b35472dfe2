import { readdirSync, readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { parseConfig } from '../../config/load.js';

const warningsOf = (yaml: string) => parseConfig(parse(yaml)).warnings;
const ruleSet = (expression: string, rest = 'cordon: { shouldCordon: true }') =>
  `quarantine: { ruleSets: [{ name: a, match: { any: [{ kind: HealthEvent, expression: "${expression}" }] }, ${rest} }] }`;
const webhook = (url: string) => `{ url: "${url}", secretEnv: KEY }`;
const policies = (...entries: string[]) =>
  `drain: { policies: [${entries.map((entry) => `{ mode: Immediate, ${entry} }`).join()}] }`;

describe('a slip', () => {
  it('in a rule says where it is, and whether a rule that is switched on can never match', () => {
    const text =
      'config: quarantine.ruleSets[0].match.any[0].expression: can never match: event has no field isFatl; did you mean event.isFatal?';
    expect(warningsOf(ruleSet('event.isFatl'))).toEqual([{ text, neverMatches: true }]);
    expect(warningsOf(ruleSet('event.isFatl', 'enabled: false, cordon: {}'))).toEqual([{ text, neverMatches: false }]);
  });

  it.each([
    ['remediation: { ladders: { RESTART_MB: [reboot] } }', /ladders\.RESTART_MB: .*did you mean RESTART_BM\?/],
    ['remediation: { ladders: { replace-vm: [replace] } }', /did you mean REPLACE_VM\?/],
    ['remediation: { ladders: { CUSTOM: [reboot] } }', /name the ladder after the customRecommendedAction/],
    ['validation: { events: { action: RESTART_MV } }', /events\.action: .*did you mean RESTART_VM\?/],
    [
      'remediation: { actions: { bmc: { provider: webhook, secretEnv: KEY, url: "https://{{labels.bmc}}/a?key=hunter2" } } }',
      /actions\.bmc\.url: "\{\{labels\.bmc\}\}" is not filled in.*body of the call$/,
    ],
    [
      `notifications: { webhooks: { a: ${webhook('https://example.com/{{ node }}')} } }`,
      /url: "\{\{ node \}\}" is not/,
    ],
    [`drain: { notice: { period: 1m, webhook: ${webhook('https://example.com/${TOKEN}')} } }`, /envsubst/],
    ['validation: { probe: { image: "busybox:{{tag}}" } }', /probe\.image: .*only the template/],
    [ruleSet('true', 'cordon: {}'), /ruleSets\[0\]\.cordon: does nothing.*shouldCordon: true/],
    ['conditions: [{ type: KernelDeadLock, status: "True" }]', /did you mean KernelDeadlock\?/],
    ['conditions: [{ type: NotReady, status: "True" }]', /did you mean Ready, with the status False or Unknown\?/],
    ['conditions: [{ type: Ready, status: "True" }]', /makes every healthy node faulty/],
    [policies('ownerKinds: [Jobs]'), /ownerKinds\[0\]: .*did you mean Job\?/],
    [policies('workloadKinds: [Ray, JobSets]'), /workloadKinds\[1\]: .*did you mean JobSet\?/],
    [policies('workloadKinds: [TrainJob]'), /workloadKinds\[0\]: .*did you mean JobSet\?/],
    [policies('ownerKinds: [Job, Deployment]'), /ownerKinds\[1\]: .*did you mean ReplicaSet\?/],
    [policies('namespace: "*"', 'namespace: training'), /policies\[1\]: never applies, since policies\[0\]/],
    [policies('namespace: team-*', 'namespace: team-a, ownerKinds: [Job]'), /policies\[1\]: never applies/],
  ])('%s', (yaml, pattern) => {
    expect(warningsOf(yaml)).toEqual([{ text: expect.stringMatching(pattern), neverMatches: false }]);
  });
});

describe('no slip', () => {
  it.each([
    'remediation: { ladders: { restart_bm: [reboot], reseat-gpu: [reboot], RESTART_DRIVER: [reboot] } }',
    'remediation: { ladders: { RESTART_MB: [reboot] } }\nconditions: [{ type: Board, status: "True", action: RESTART_MB }]',
    'conditions: [{ type: Ready, status: Unknown }, { type: GpuPressure, status: "True" }]',
    'mongodb: { uri: "mongodb://ann:${hunter2}@db" }',
    ruleSet("event.message.contains('{{ a }}')", 'cordon: {}, taint: { key: a }'),
    policies(
      'namespace: team-?',
      'namespace: team-*',
      'ownerKinds: [job, PyTorchJob, RayJob]',
      'podSelector: a=b',
      'namespace: "*"',
    ),
  ])('%s', (yaml) => {
    expect(warningsOf(yaml)).toEqual([]);
  });

  it('is in any config that the docs show', () => {
    const blocks = readdirSync('docs')
      .filter((name) => name.endsWith('.md'))
      .flatMap((name) => [...readFileSync(`docs/${name}`, 'utf8').matchAll(/```yaml\n(.*?)```/gs)]);
    // The others are manifests, values and parts of a config.
    const configs = blocks.flatMap(([, yaml]) => {
      try {
        return [warningsOf(yaml)];
      } catch {
        return [];
      }
    });
    expect(configs.length).toBeGreaterThan(10);
    expect(configs.flat()).toEqual([]);
  });
});
