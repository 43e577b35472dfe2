import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { pathOf } from '../../platform/kube/paths.js';
import { gpuFault } from '../../tools/sandbox/cluster/index.js';
import { writeKubeconfig } from '../../tools/sandbox/servers/credentials.js';
import type { Report } from '../../validator/report.js';
import { installAccounts, renderChart, untilAllowed } from '../support/chart.js';
import { startRig, type Rig } from '../support/rig.js';
import { addRestrictedNamespace, probeObjects, startValidate } from '../support/validator.js';
import { uniqueName } from '../support/workloads.js';

const namespace = uniqueName('validate');
const CONFIG = {
  kubernetes: { namespace },
  breaker: { enabled: false },
  budgets: [],
  remediation: { backoff: '0s' },
  recovery: { verify: { provider: 'validator' } },
  validation: { events: { confirmAfter: '0s' } },
};
const VALUES = { config: CONFIG, validate: { enabled: true } };

let rig: Rig;
let asCronJob: Record<string, string>;
let asNobody: Record<string, string>;

/** `serve` and the command each have the rights that the chart gives them, and no more. */
beforeAll(async () => {
  rig = await startRig(CONFIG, { serve: false });
  const { clusters } = parse(await readFile(rig.servers.kubeconfig, 'utf8'));
  const kubeconfigOf = async (account: string) => {
    const path = `/api/v1/namespaces/${namespace}/serviceaccounts/lazaret-${namespace}-${account}/token`;
    const { status } = await rig.kube.create<{ status: { token: string } }>(path, { spec: {} });
    await writeKubeconfig(join(rig.dir, account), clusters[0].cluster, status.token);
    return join(rig.dir, account);
  };
  await installAccounts(rig.kube, `lazaret-${namespace}`, namespace, VALUES);
  await untilAllowed(rig.kube, namespace, `lazaret-${namespace}-validate`, { verb: 'list', resource: 'nodes' });
  asCronJob = { LAZARET_KUBERNETES_KUBECONFIG: await kubeconfigOf('validate') };
  const nobody = { metadata: { name: `lazaret-${namespace}-nobody` } };
  await rig.kube.create(`/api/v1/namespaces/${namespace}/serviceaccounts`, nobody);
  asNobody = { LAZARET_KUBERNETES_KUBECONFIG: await kubeconfigOf('nobody') };
  await Promise.all([rig.startServe(), ...['w1', 'w2', 'w3'].map((name) => rig.addNode(name))]);
});
afterAll(() => rig.close());

const validate = (...args: string[]) => startValidate(['-c', rig.configFile, ...args], asCronJob);
const resultsOf = ({ checks }: Report) => Object.fromEntries(checks.map(({ name, result }) => [name, result]));

describe('lazaret validate', () => {
  test.concurrent('reports on a compute plane, and serve republishes the summary', async ({ expect }) => {
    const { code, stdout, stderr } = await validate('--require-summary');
    expect([code, stderr]).toEqual([0, '']);
    expect(stdout).toMatch(/^gpu_resources +pass +yes +24 GPUs on 3 nodes$/m);
    expect(stdout).toMatch(/^smb_csi +fail +no +there is no driver.*\n +-> install/m);
    expect(stdout).toMatch(/is ready, with warnings: \d failed, 0 unknown/);
    await expect.poll(rig.metrics).toContain('lazaret_validation_check_status{check="smb_csi"} 0');
    expect(await rig.metrics()).toContain('lazaret_validation_ready 1');

    const again = await validate('--require-summary', '--role', 'control-plane');
    const path = pathOf({ apiVersion: 'v1', plural: 'configmaps', namespace }, 'cluster-validator-summary');
    const { data } = await rig.kube.get<{ data: Record<string, string> }>(path);
    expect([again.code, JSON.parse(data['summary.json'])]).toMatchObject([
      3,
      { role: 'control-plane', verdictReady: false },
    ]);
  });

  test.concurrent('finds what a bare cluster lacks for an NVCF control plane', async () => {
    const { validation } = parse(await readFile('examples/nvcf-control-plane.yaml', 'utf8'));
    const endpoints = [{ name: 'api', url: rig.servers.apiServerUrl, critical: true }];
    const pairs = [{ name: 'system', a: { namespace: 'kube-system' }, b: { namespace: 'default' }, port: 53 }];
    const networkPolicies = { pairs, enforcement: { enabled: true } };
    const file = join(rig.dir, 'nvcf.yaml');
    await writeFile(
      file,
      stringify({ kubernetes: { namespace }, validation: { ...validation, endpoints, networkPolicies } }),
    );

    const env = { ...asCronJob, NODE_EXTRA_CA_CERTS: join(rig.servers.dir, 'pki/apiserver.crt') };
    const { code, stdout } = await startValidate(['-c', file, '--preflight', '-o', 'json'], env);
    const report = JSON.parse(stdout) as Report;
    expect([code, report.verdict]).toEqual([1, 'not-ready']);
    expect(stdout).not.toMatch(/"warning"|"unknown"/);
    expect(resultsOf(report)).toMatchObject({
      control_plane: 'pass',
      webhooks: 'pass',
      endpoint_reachability: 'pass',
      configurable_netpol: 'pass',
      netpol_enforcement: 'pass',
      default_storage_class: 'fail',
      gateway_api_crds: 'fail',
      envoy_gateway: 'fail',
      external_lb: 'fail',
      node_to_node: 'pass',
      tier1_deployments: 'pass',
      tier2_statefulsets: 'pass',
    });
  });

  test.concurrent.for([
    [[], 1],
    [['--startup-gate'], 0],
    [['--startup-gate', '--require-summary'], 1],
  ] as const)('with no permissions and %j, it knows nothing and exits %i', async ([args, status]) => {
    const { code, stdout, stderr } = await startValidate(['-c', rig.configFile, ...args], asNobody);
    expect([code, stderr]).toEqual([status, expect.stringContaining('the summary was not written')]);
    expect(stdout).toContain('NOT READY: 0 failed');
  });

  test.concurrent("the chart's CronJob is one that the API server accepts", async () => {
    const config = { auth: { serviceAccounts: { anyNode: ['restricted/lazaret-validate'] } } };
    const manifests = await renderChart('lazaret', 'restricted', {
      config,
      validate: { enabled: true, emitEvents: true },
    });
    const cronJob = manifests.find(({ kind }) => kind === 'CronJob')!;
    const { template } = cronJob.spec.jobTemplate.spec;
    const query = { dryRun: 'All', fieldValidation: 'Strict' };
    await addRestrictedNamespace(rig.kube, 'restricted');
    await rig.kube.create('/apis/batch/v1/namespaces/restricted/cronjobs', cronJob, { query });
    await rig.kube.create('/api/v1/namespaces/restricted/pods', { ...template, metadata: { name: 'job' } }, { query });
    expect(template.spec.containers[0].args).toContain('http://lazaret-ingest.restricted.svc:8080');
    expect(template.spec.volumes).toContainEqual(expect.objectContaining({ name: 'token' }));
  });
});

describe('verification after a repair', () => {
  /** The taint keeps these nodes from being each other's witnesses. */
  const repaired = async (name: string, network: string) => {
    await rig.addNode(name, { knobs: { network }, taints: [{ key: name, effect: 'NoSchedule' }] });
    await rig.send(gpuFault(name));
  };

  test.concurrent('a node whose network stays broken is not released', async ({ expect }) => {
    await repaired('broken', 'broken');
    await rig.reaches('broken', 'needs-attention');
    await expect
      .poll(async () => JSON.stringify(await rig.json('history', 'broken')))
      .toContain('can neither dial nor be dialled: broken');
    expect([rig.repairs('broken').length, (await rig.node('broken')).spec.unschedulable]).toEqual([2, true]);
  });

  test.concurrent('a node is released once a second repair has mended its network', async () => {
    await repaired('mended', 'broken,working');
    expect([await rig.outcome('mended'), rig.repairs('mended').length]).toEqual(['released', 2]);
  });

  test.concurrent.for([
    ['retried', ['retry'], 'working'],
    ['released', ['release', '--reason', 'checked by hand'], 'no-image'],
  ] as const)(
    'an unknown result costs no second repair, and the node can be %s',
    async ([name, [verb, ...args], network]) => {
      await repaired(name, 'no-image');
      await rig.reaches(name, 'needs-attention', 'ImagePullBackOff');
      await rig.setKnobs(name, { network });
      await rig.json(verb, name, ...args);
      expect([await rig.outcome(name), rig.repairs(name).length]).toEqual(['released', 1]);
    },
  );
});

describe('--emit-events', () => {
  test('quarantines a broken node, and a later pass releases it', async () => {
    await rig.setKnobs('w3', { network: 'broken' });
    await rig.addNode('w4');
    const emit = () => validate('--emit-events', '--preflight', '--url', rig.serve.url);
    expect(await emit()).toMatchObject({ code: 1, stderr: expect.stringContaining('Sent 1 fault') });
    expect(JSON.stringify((await rig.reaches('w3', 'needs-attention')).faults)).toContain('NodeToNodeNetwork');
    expect(await validate('--node', 'w3')).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('The node w3 is NOT READY'),
    });

    await rig.setKnobs('w3', { network: 'working' });
    expect(await emit()).toMatchObject({ code: 0, stderr: expect.stringContaining('Sent 0 faults') });
    expect([await rig.outcome('w3'), rig.repairs('w3')]).toEqual(['released', []]);
    await expect.poll(() => probeObjects(rig.kube, namespace)).toEqual([]);
  });
});
