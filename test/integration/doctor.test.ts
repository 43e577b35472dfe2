import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { parseConfig } from '../../config/load.js';
import { openKube } from '../../platform/kube/kubeconfig.js';
import { pathOf } from '../../platform/kube/paths.js';
import { examine, type Finding } from '../../tools/doctor/index.js';
import { addNode, installKinds, KINDS } from '../../tools/sandbox/cluster/index.js';
import { freePort, LOOPBACK } from '../../tools/sandbox/servers/index.js';
import { EVERY_SOURCE, installAccounts, renderChart } from '../support/chart.js';
import { laneServers } from '../support/lanes.js';
import { ANY_JOB } from '../support/repairs.js';
import { wipeCluster } from '../support/wipe.js';
import { uniqueName } from '../support/workloads.js';

const { SelfNodeRemediationTemplate: TEMPLATES } = KINDS;
const templateRef = { apiVersion: TEMPLATES.apiVersion, kind: TEMPLATES.kind, name: 'fence' };

/** Uses every provider and source for which the chart grants something. */
const CONFIG = {
  ...EVERY_SOURCE,
  auth: { mode: 'token' },
  drain: { notice: { period: '1m' } },
  remediation: {
    actions: {
      recreate: { provider: 'karpenter', force: true },
      fence: { provider: 'template', templateRef },
      script: { provider: 'job', template: ANY_JOB },
    },
    ladders: { COMPONENT_RESET: ['gpu-reset', 'reboot', 'replace'] },
  },
};
const VALUES = { config: CONFIG };

const failures = (findings: Finding[]) =>
  findings.filter(({ result }) => result === 'fail').map(({ check, detail }) => `${check}: ${detail}`);

describe.concurrent('doctor', () => {
  const servers = laneServers();
  const kube = openKube(servers.kubeconfig);
  const namespace = uniqueName('doctor');
  const release = `lazaret-${namespace}`;
  const account = (role: string) => `${namespace}/${release}-${role}`;
  const configOf = (settings: object) =>
    parseConfig({
      temporal: { address: servers.temporalAddress },
      mongodb: { uri: servers.mongoUri, database: namespace },
      kubernetes: { kubeconfig: servers.kubeconfig, namespace },
      ...settings,
    });

  beforeAll(async () => {
    await Promise.all([installKinds(kube), installAccounts(kube, release, namespace, VALUES)]);
    await wipeCluster(kube);
    await addNode(kube, 'gpu-1');
    const { name, ...type } = templateRef;
    await kube.create(pathOf({ ...TEMPLATES, namespace }), {
      ...type,
      metadata: { name },
      spec: { template: { spec: {} } },
    });
  });
  afterAll(() => kube.close());

  test.for(['worker', 'ingest'] as const)('finds that the chart gives %s all it needs, and no more', async (role) => {
    const findings = await examine(configOf(CONFIG), role, account(role));
    expect(failures(findings)).toEqual([]);

    const needed = findings.flatMap(({ detail }) => {
      const [, verbs, resource] = /^may (\w+(?:, \w+)*) (\S+)/.exec(detail) ?? [];
      return verbs?.split(', ').map((verb) => `${verb} ${resource}`) ?? [];
    });
    const manifests = await renderChart(release, namespace, VALUES);
    const bound = manifests.filter(({ subjects }) => subjects?.some(({ name }) => name === `${release}-${role}`));
    const granted = manifests
      .filter(({ kind, metadata }) =>
        bound.some(({ roleRef }) => roleRef.kind === kind && roleRef.name === metadata.name),
      )
      .flatMap(({ rules }) => rules)
      .flatMap(({ apiGroups: [group], resources, verbs }) =>
        resources.flatMap((resource) => verbs.map((verb) => `${verb} ${resource}${group && `.${group}`}`)),
      );
    expect(granted.length).toBeGreaterThan(0);
    expect(new Set(granted)).toEqual(new Set(needed));
  });

  test('tries each template in a dry run, and creates nothing', async () => {
    const tried = (await examine(configOf(CONFIG), 'worker')).filter(({ detail }) => detail.includes('dry run'));
    expect(tried.map(({ check, result }) => `${result} ${check}`).sort()).toEqual(
      ['fence', 'gpu-reset', 'reboot', 'replace', 'script'].map((name) => `ok action ${name}`),
    );
    const jobs = { apiVersion: 'batch/v1', plural: 'jobs' };
    for (const kind of [KINDS.RebootNode, KINDS.GPUReset, KINDS.TerminateNode, KINDS.SelfNodeRemediation, jobs]) {
      expect(await kube.list(pathOf(kind))).toEqual([]);
    }
  });

  test('names a field that the API server would drop or refuse', async () => {
    const spec = { nodeName: '{{ node }}', selector: { UUIDs: '{{ gpuUuids }}' } };
    const template = { apiVersion: KINDS.GPUReset.apiVersion, kind: 'GPUReset', spec };
    const actions = { reset: { template, success: [{ phase: 'Succeeded' }] } };
    const verify = { provider: 'job', template: { spec: { template: { spec: { containers: [{ name: 'main' }] } } } } };
    expect(failures(await examine(configOf({ remediation: { actions }, recovery: { verify } }), 'worker'))).toEqual([
      expect.stringMatching(/^action reset: a dry run .* gpu-1 fails: .*unknown field "spec.selector.UUIDs"/),
      expect.stringMatching(/^recovery.verify: a dry run .*image: Required value/),
    ]);
  });

  test("says that a standalone mongod cannot be NVSentinel's store", async () => {
    const findings = await examine(configOf({ nvsentinel: { store: { uri: servers.mongoUri } } }), 'ingest');
    expect(failures(findings)).toEqual([expect.stringMatching(/^NVSentinel's store: .*replica set/)]);
  });

  test('only warns of what a first start brings', async () => {
    const findings = await examine(configOf({ dryRun: true }), 'all');
    const odd = findings.filter(({ result }) => result !== 'ok').map(({ check, result }) => `${result} ${check}`);
    expect(odd).toEqual(['warn config', 'warn search attributes', 'warn workers']);
  });

  test('names a missing kind, template, permission, secret and Temporal namespace', async () => {
    const resource = (apiVersion: string, kind: string) => ({
      template: { apiVersion, kind },
      success: [{ phase: 'Done' }],
    });
    const actions = {
      unknown: resource('example.com/v9', 'PowerCycle'),
      ungranted: resource(KINDS.DrainRequest.apiVersion, 'DrainRequest'),
      fence: { provider: 'template', templateRef: { ...templateRef, name: 'other' } },
      bmc: { provider: 'webhook', url: `http://${LOOPBACK}:${await freePort()}`, secretEnv: 'DOCTOR_NEVER_SET' },
    };
    const temporal = { address: servers.temporalAddress, namespace: 'absent' };
    const findings = await examine(configOf({ temporal, remediation: { actions } }), 'worker', account('worker'));
    expect(failures(findings)).toEqual([
      expect.stringMatching(/^Temporal: .*absent is not found/),
      expect.stringContaining('action unknown: the cluster has no kind PowerCycle in example.com/v9'),
      expect.stringContaining(
        'action ungranted: may not create, get, list, watch, delete drainrequests.sandbox.lazaret.dev in',
      ),
      `action fence: the cluster has no SelfNodeRemediationTemplate other in namespace ${namespace}`,
      'secret of action bmc: $DOCTOR_NEVER_SET is empty or not set',
    ]);
  });
});
