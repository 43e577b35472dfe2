import { describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { SAMPLE_VALUES } from '../../config/go-template/inputs.js';
import { manifestFor } from '../../config/go-template/manifest.js';
import type { Task } from '../../core/policy.js';
import { MINUTE, Story } from '../core/repair/story.js';
import { entities } from '../core/support.js';
import { fromValues, GPU_RESET, imported, QUARANTINE_TOML, RESET_TEMPLATE, UMBRELLA } from './support.js';

const ON = { enabled: true };
const global = { faultQuarantine: ON, nodeDrainer: ON, faultRemediation: ON };
const withActions = (actions: object | null, more = {}) => ({
  global,
  'fault-remediation': { maintenance: { actions }, ...more },
});
const configMap = (name: string, data: object) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data });
const documents = (...objects: object[]) => objects.map((object) => stringify(object)).join('---\n');

describe("what a user's values leave to the chart", () => {
  const firstRungs = (values: object) =>
    Object.entries(fromValues(values).loaded.remediation.ladders).flatMap(([name, [first]]) =>
      first ? `${name} ${first}` : [],
    );
  const restarts = ['COMPONENT_RESET reboot', 'RESTART_VM reboot', 'RESTART_BM reboot'];

  it('includes a replacement for REPLACE_VM, which is pointed out', () => {
    expect(firstRungs({ global })).toEqual([...restarts, 'REPLACE_VM replace']);
    const { loaded, differences } = fromValues({ global });
    expect(loaded.remediation.actions.replace).toMatchObject({
      effect: 'replace',
      template: { kind: 'TerminateNode' },
    });
    expect(differences).toMatch(/REPLACE_VM: It terminates the machine/);
  });

  it('is removed by null', () => {
    expect(firstRungs(withActions({ REPLACE_VM: null }))).toEqual(restarts);
    expect(firstRungs(withActions(null))).toEqual([]);
    expect(fromValues({ global, 'fault-quarantine': { ruleSets: null } }).loaded.quarantine.ruleSets).toEqual([]);
  });

  it('is nothing in computed values, so that no action comes back that was removed', () => {
    const reboot = { apiGroup: 'janitor.dgxc.nvidia.com', version: 'v1alpha1', kind: 'RebootNode' };
    expect(firstRungs(withActions({ RESTART_VM: reboot }, { global, replicaCount: 1, updateRetry: {} }))).toEqual([
      'RESTART_VM reboot',
    ]);
  });

  it("takes a chart's template that is overridden without being named", () => {
    const text = 'apiVersion: janitor.dgxc.nvidia.com/v1alpha1\nkind: TerminateNode\nspec: { force: true }';
    const { actions } = fromValues({ maintenance: { templates: { 'terminate-node.yaml': text } } }).loaded.remediation;
    expect(actions.replace).toMatchObject({ template: { spec: { force: true } } });
  });
});

describe("the janitor's settings", () => {
  const withJanitor = (config: object) => imported({ 'a.yaml': UMBRELLA, 'b.yaml': { janitor: { config } } });

  it('set the timeouts, with time for its verdict', () => {
    const { actions } = withJanitor({ controllers: { rebootNode: { timeout: '1h' }, gpuReset: { timeout: '' } } })
      .loaded.remediation;
    expect([actions.reboot, actions['gpu-reset']].map((action) => action?.timeout)).toEqual([65 * MINUTE, 30 * MINUTE]);
  });

  it('empty the ladders of a controller that is off', () => {
    const { loaded, differences } = withJanitor({ controllers: { terminateNode: { enabled: false } } });
    expect(loaded.remediation.ladders.REPLACE_VM).toBeUndefined();
    expect(differences).toMatch(/terminateNode is not enabled/);
  });

  it('are explained where they stay its own', () => {
    const { differences } = withJanitor({ manualMode: true, nodes: { exclusions: [{ matchLabels: { pool: 'db' } }] } });
    expect(differences).toMatch(/manualMode: A RebootNode is still made/);
    expect(differences).toMatch(/manualMode: The janitor does not apply it to a GPUReset/);
    expect(differences).toMatch(/refuses to repair nodes with pool=db/);
  });
});

describe('opt-out labels', () => {
  const { ruleSets } = UMBRELLA['fault-quarantine'];
  const keysOf = (values: object) => fromValues(values).loaded.quarantine.skipNodeLabels.map(({ key }) => key);

  it("are the user's list, and Lazaret's own", () => {
    expect(keysOf({ ruleSets, skipNodeLabels: [] })).toEqual(['lazaret.dev/managed']);
    expect(keysOf({ ruleSets, skipNodeLabels: [{ key: 'spare', value: 'true' }] })).toEqual([
      'lazaret.dev/managed',
      'spare',
    ]);
    expect(fromValues({ ruleSets, skipNodeLabels: [] }).differences).toMatch(
      /lazaret.dev\/managed=false opts a node out too/,
    );
  });

  it('include those that rules look for, or setting one would release a faulty node', () => {
    expect(keysOf({ skipNodeLabels: [] })).toHaveLength(3);
    expect(fromValues({ skipNodeLabels: [] }).differences).toMatch(/ManagedByNVSentinel=false is not in your list/);
  });

  it('are pointed out where their rule sets ignored them', () => {
    expect(fromValues({ ruleSets }).differences).toMatch(/ManagedByNVSentinel=false opts a node out of all rule sets/);
    expect(fromValues({ global }).differences).not.toMatch(/ManagedByNVSentinel/);
  });
});

describe('a reset of one GPU', () => {
  const noUuid = { recommendedAction: 'COMPONENT_RESET', entitiesImpacted: entities('PCI:0000:17:00') } as const;
  const withReset = (action: object, text = RESET_TEMPLATE, name = 'COMPONENT_RESET') =>
    fromValues({
      partialDrainEnabled: true,
      maintenance: { actions: { [name]: { ...GPU_RESET, ...action } }, templates: { 'reset.yaml': text } },
    }).loaded;

  it.each([
    ['as their chart has it', () => withReset({})],
    [
      'with no partial drains',
      () => imported({ 'a.yaml': UMBRELLA, 'b.yaml': { global: { partialDrainEnabled: false } } }).loaded,
    ],
    ['with the scope left out', () => withReset({ impactedEntityScope: null })],
    [
      'of a kind of their own',
      () => withReset({ kind: 'Mend' }, 'kind: Mend\nspec: { gpu: {{ .ImpactedEntityScopeValue }} }'),
    ],
  ])('is not asked for a fault that names none: %s', (_how, load) => {
    expect(new Story(load()).fault({ ...noUuid, errorCode: ['48'] }).says()).toMatch(
      /^needs-attention: .* needs a GPU_UUID/,
    );
  });

  it('spares the other pods only for the actions that NVSentinel spares them for', () => {
    expect(withReset({}, RESET_TEMPLATE, 'mend').remediation.actions['gpu-reset']?.effect).toBe('other');
  });
});

describe("a drain plug-in's template", () => {
  const text = `apiVersion: example.com/v1
kind: Drain
spec:
  fatal: {{ .HealthEvent.IsFatal }}
  class: {{ .HealthEvent.ComponentClass }}
  first: {{ index .HealthEvent.ErrorCode 0 }}
  devices:
  {{- range .HealthEvent.EntitiesImpacted }}
    - {{ .EntityType }}={{ .EntityValue }}
  {{- end }}
  work:
  {{- range $team, $names := .PodsToDrain }}
    {{ $team }}: [{{ range $names }}{{ . }}, {{ end }}]
  {{- end }}
`;
  const customDrain = {
    enabled: true,
    apiGroup: 'example.com',
    version: 'v1',
    kind: 'Drain',
    statusConditionType: 'Done',
    timeout: '180',
  };
  const values = { userNamespaces: null, customDrain };
  const inBinary = {
    kind: 'ConfigMap',
    binaryData: { 'drain-template.yaml': Buffer.from(`\ufeff${text}`, 'utf16le').toString('base64') },
  };
  const other = configMap('stale', { 'drain-template.yaml': 'kind: Other' });

  it.each([
    ['a file', { 'drain-template.yaml': text.replaceAll('\n', '\r\n') }],
    ['binaryData', { 'map.yaml': inBinary }],
    [
      'the ConfigMap that the values name',
      { 'maps.yaml': documents(configMap('drain-template', { 'drain-template.yaml': text }), other) },
    ],
  ])('from %s gives its resource, with the timeout in seconds', (_where, files) => {
    const story = new Story(imported({ 'values.yaml': values, ...files }).loaded);
    const { request } = story.fault({ errorCode: ['79'], entitiesImpacted: entities('PCI:0000:17:00') }).intend();
    expect(request.task.timeout).toBe(3 * MINUTE);
    expect(manifestFor(request.task as Task<'resource'>, { ...request.values, pods: ['ml/a', 'ml/b'] })).toEqual({
      apiVersion: 'example.com/v1',
      kind: 'Drain',
      metadata: { namespace: 'nvsentinel', labels: { 'nvsentinel.nvidia.com/node-name': 'n1' } },
      spec: { fatal: true, class: 'GPU', first: '79', devices: ['PCI=0000:17:00'], work: { ml: ['a', 'b'] } },
    });
  });
});

it('one template that tells the action is an action for each, so that a replacement is never asked as a restart', () => {
  const ask = { apiGroup: 'example.com', version: 'v1', kind: 'Ask', templateFileName: 'ask.yaml' };
  const templates = {
    'ask.yaml': 'spec: { fatal: {{ .HealthEvent.IsFatal }}, what: {{ .HealthEvent.RecommendedAction }} }',
  };
  const { ladders, actions } = fromValues({ maintenance: { actions: { RESTART_VM: ask, REPLACE_VM: ask }, templates } })
    .loaded.remediation;
  expect([ladders.RESTART_VM?.[0], ladders.REPLACE_VM?.[0]]).toEqual(['ask-restart-vm', 'ask-replace-vm']);
  const byHand = { ...SAMPLE_VALUES, recommendedAction: 'ask-replace-vm' };
  expect(manifestFor(actions['ask-replace-vm'] as Task<'resource'>, byHand).spec).toEqual({
    fatal: true,
    what: 'REPLACE_VM',
  });
});

it("a validation's template is given the tests", () => {
  const text =
    'metadata: { name: v-{{ .SessionID }}, labels: { team: ml } }\nspec: { tests: [{{ range .Tests }}{{ . }},{{ end }}] }';
  const validation = {
    enabled: true,
    partialDrainEnabled: true,
    templates: { 'v.yaml': text },
    ruleSets: [{ tests: ['nccl', 'diag'] }],
  };
  expect(fromValues({ validation }).loaded.recovery.verify).toMatchObject({
    template: { kind: 'ValidationRequest', metadata: { labels: { team: 'ml' } }, spec: { tests: ['diag', 'nccl'] } },
  });
});

describe('where values are kept', () => {
  const text = stringify(UMBRELLA);
  const application = (helm: object) => ({ kind: 'Application', spec: { source: { chart: 'nvsentinel', helm } } });

  it.each<[string, string | object]>([
    ['what helm get values prints', `USER-SUPPLIED VALUES:\n${text}`],
    ['a file that gives a key twice', `global: { dryRun: true }\n${text}`],
    ["a parent chart's values", { nvsentinel: UMBRELLA }],
    ['a HelmRelease', { kind: 'HelmRelease', spec: { chart: { spec: { chart: 'nvsentinel' } }, values: UMBRELLA } }],
    ['an Application', application({ values: text })],
  ])('makes no difference: %s', (_where, content) => {
    expect(imported({ 'values.yaml': content })).toMatchObject({ config: fromValues(UMBRELLA).config });
  });

  it('is pointed out if it is not at hand, or not where the chart looks', () => {
    expect(fromValues(application({ valuesObject: UMBRELLA, valueFiles: ['a.yaml'] })).differences).toMatch(
      /valueFiles are not followed/,
    );
    expect(fromValues({ global, nodeDrainer: { drainGPUPods: true } }).differences).toMatch(/nodeDrainer is not where/);
  });
});

describe('what helm template prints', () => {
  const deployment = (name: string, ...args: string[]) => ({
    kind: 'Deployment',
    metadata: { name },
    spec: { template: { spec: { containers: [{ args }] } } },
  });
  const quarantine = [
    { kind: 'ServiceAccount', metadata: { name: 'fault-quarantine' } },
    configMap('fault-quarantine', { 'config.toml': QUARANTINE_TOML }),
    configMap('some-monitor', { 'config.toml': 'pollSeconds = [' }),
    deployment('fault-quarantine', '--dry-run=false', '--circuit-breaker-enabled=false', '--gpu-node-label=pool=gpu'),
  ];

  it('tells the flags, and which modules run', () => {
    const { dryRun, breaker, drain } = imported({ 'all.yaml': documents(...quarantine) }).loaded;
    expect([dryRun, drain.enabled]).toEqual([false, false]);
    expect(breaker).toMatchObject({ enabled: false, percentage: 20, nodeSelector: 'pool=gpu' });
  });

  it("has the janitor's settings and the log collector's Job", () => {
    const job = { kind: 'Job', spec: { template: { spec: { containers: [{ image: 'logs', args: ['{{.Id}}'] }] } } } };
    const toml =
      '[remediationActions.RESTART_VM]\napiGroup = "janitor.dgxc.nvidia.com"\nversion = "v1alpha1"\nkind = "RebootNode"';
    const all = documents(
      ...quarantine,
      deployment('node-drainer', '--dry-run=true'),
      deployment('fault-remediation', '--enable-log-collector=true'),
      configMap('fault-remediation', { 'config.toml': toml, 'log-collector-job.yaml': stringify(job) }),
      configMap('janitor', { 'config.yaml': 'rebootNodeController: { timeout: 40m }' }),
    );
    const { dryRun, remediation } = imported({ 'all.yaml': all }).loaded;
    expect([dryRun, remediation.actions.reboot?.timeout]).toEqual([true, 45 * MINUTE]);
    expect(remediation.collectLogs).toMatchObject({
      provider: 'job',
      template: { spec: { template: { spec: { containers: [{ image: 'logs' }] } } } },
    });
  });
});
