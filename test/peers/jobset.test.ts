import { readFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { beforeAll, test } from 'vitest';
import { parse } from 'yaml';
import { parseConfig } from '../../config/load.js';
import type { Pod, Resource } from '../../core/kubernetes.js';
import { pathOf, podPath } from '../../platform/kube/paths.js';
import { workloadsOn } from '../../platform/kube/workloads.js';
import { gpuFault } from '../../tools/sandbox/cluster/index.js';
import { addNodes } from '../support/limits.js';
import { eventsAbout, UNLIMITED } from '../support/repairs.js';
import { until } from '../support/until.js';
import { programOf } from './folder.js';
import { startStage, WEBHOOK_URL, type Stage } from './stage.js';

const JOBSETS = { apiVersion: 'jobset.x-k8s.io/v1alpha2', plural: 'jobsets', namespace: 'default' };
const RANKS = 4;
const DRAIN = {
  notice: { period: '2s' },
  policies: [
    { podSelector: 'removal=deleted', mode: 'DeleteAfterTimeout', timeout: '1s' },
    { workloadKinds: ['JobSet'], mode: 'Immediate' },
  ],
};

const [, documented = ''] = /### JobSet[^`]*```text\n([^`]*)```/.exec(readFileSync('docs/workloads.md', 'utf8')) ?? [];
const AS_DOCUMENTED = parse(documented);
const WITHOUT = {
  failurePolicy: { maxRestarts: 3 },
  replicatedJobs: [{ name: 'workers', template: { spec: { backoffLimit: 0 } } }],
};

let stage: Stage;
beforeAll(async () => {
  stage = await startStage('jobset', { ...UNLIMITED, drain: DRAIN });
  const file = join(stage.dir, 'jobset.json');
  const config = {
    apiVersion: 'config.jobset.x-k8s.io/v1alpha1',
    kind: 'Configuration',
    internalCertManagement: { enable: false },
    leaderElection: { leaderElect: false },
    metrics: { bindAddress: '0' },
  };
  await writeFile(file, JSON.stringify(config));
  await stage.run(programOf('jobset'), ['--config', file]);
  await registerDefaults();
});

test.concurrent.for([
  { name: 'evicted', policy: AS_DOCUMENTED, eviction: 'free', counted: 0 },
  { name: 'deleted', policy: AS_DOCUMENTED, eviction: 'free', counted: 0 },
  { name: 'without-policy', policy: WITHOUT, eviction: 'costly', counted: 1 },
])('a drain restarts a JobSet, and only one without the policy counts that: $name', async (row, { expect }) => {
  const { rig } = stage;
  const { name, policy, eviction, counted } = row;
  const nodes = await addNodes(rig, name, RANKS + 1, { labels: { pool: name }, knobs: { repair: 'hang' } });
  await rig.kube.create(pathOf(JOBSETS), jobSet(name, policy));
  const before = await ranksOf(name, 0);
  const node = before[0]!.spec.nodeName!;
  expect(await workloadsOn(rig.kube, nodes, parseConfig({}).drain)).toMatchObject([
    { kind: 'JobSet', name, nodes: RANKS, eviction },
  ]);

  await rig.send(gpuFault(node));
  const after = await ranksOf(name, 1);
  expect(after.map(({ spec }) => spec.nodeName)).not.toContain(node);
  const { status } = await rig.kube.get<Resource>(pathOf(JOBSETS, name));
  expect({ restartsCountTowardsMax: 0, ...status }).toMatchObject({ restarts: 1, restartsCountTowardsMax: counted });
  for (const { metadata } of before) expect(await eventsAbout(rig, metadata.name, 'DrainNotice')).toHaveLength(1);
  expect((await rig.status(node)).workloads).toEqual([{ kind: 'JobSet', namespace: 'default', name }]);
});

function jobSet(name: string, policy: typeof WITHOUT) {
  const pod = {
    metadata: { labels: { removal: name } },
    spec: {
      restartPolicy: 'Never',
      nodeSelector: { pool: name },
      containers: [{ name: 'rank', image: 'simulated', resources: { limits: { 'nvidia.com/gpu': '8' } } }],
    },
  };
  const replicatedJobs = policy.replicatedJobs.map((job) => ({
    ...job,
    template: { spec: { ...job.template.spec, parallelism: RANKS, completions: RANKS, template: pod } },
  }));
  return { apiVersion: JOBSETS.apiVersion, kind: 'JobSet', metadata: { name }, spec: { ...policy, replicatedJobs } };
}

function ranksOf(name: string, restart: number) {
  const labelSelector = `jobset.sigs.k8s.io/jobset-name=${name},jobset.sigs.k8s.io/restart-attempt=${restart}`;
  return until(`the ranks of ${name} to run after ${restart} restarts`, async () => {
    const query = { labelSelector, fieldSelector: 'status.phase=Running' };
    const pods = await stage.rig.kube.list<Pod>(podPath('default'), { query });
    return pods.length === RANKS && pods;
  });
}

/** The controller relies on the defaults that its webhook sets. */
async function registerDefaults() {
  const { rig, cert } = stage;
  const webhook = {
    name: 'defaults.jobset.x-k8s.io',
    clientConfig: { url: `${WEBHOOK_URL}/mutate-jobset-x-k8s-io-v1alpha2-jobset`, caBundle: btoa(cert) },
    rules: [{ apiGroups: ['jobset.x-k8s.io'], apiVersions: ['*'], resources: ['jobsets'], operations: ['CREATE'] }],
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
  };
  const hooks = { apiVersion: 'admissionregistration.k8s.io/v1', plural: 'mutatingwebhookconfigurations' };
  await rig.kube.create(pathOf(hooks), { metadata: { name: 'jobset' }, webhooks: [webhook] });
  await until('the webhook to set defaults', async () => {
    const query = { dryRun: 'All' };
    return (await rig.kube.create<Resource>(pathOf(JOBSETS), jobSet('probe', WITHOUT), { query })).spec?.successPolicy;
  });
}
