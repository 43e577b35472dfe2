import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { parse, parseAllDocuments } from 'yaml';
import type { KubeObject } from '../../core/kubernetes.js';
import type { Kube } from '../../platform/kube/api.js';
import { pathOf } from '../../platform/kube/paths.js';
import { writeKubeconfig } from '../../tools/sandbox/servers/credentials.js';
import { packageRoot, type Endpoints } from '../../tools/sandbox/servers/index.js';
import { findTools } from './tools.js';
import { until } from './until.js';

export const CHART = join(packageRoot(), 'deploy/helm/lazaret');

const ROLES = ['all', 'ingest', 'worker'] as const;
export type Role = (typeof ROLES)[number];

// eslint-disable-next-line @typescript-eslint/no-explicit-any
export type Manifest = KubeObject & { apiVersion: string; kind: string } & Record<string, any>;

/** Every provider, with the kinds of the simulated cluster. */
const EVERY_PROVIDER = {
  jobs: true,
  karpenter: true,
  templates: [{ apiGroup: 'self-node-remediation.medik8s.io', remediation: 'selfnoderemediation' }],
  resources: [
    { apiGroup: 'janitor.dgxc.nvidia.com', resources: ['rebootnodes', 'gpuresets', 'terminatenodes'] },
    { apiGroup: 'nvsentinel.nvidia.com', resources: ['validationrequests'] },
    { apiGroup: 'sandbox.lazaret.dev', resources: ['*'] },
  ],
};

/** Settings for which the chart grants more. */
export const EVERY_SOURCE = {
  api: { enabled: true },
  nodeEvents: [{ reason: 'KernelOops' }],
  overrides: [{ name: 'lab', when: "'lab' in node.metadata.labels", isFatal: false }],
};

export async function helm(args: string[], values: object = {}) {
  const running = promisify(execFile)((await findTools()).helm, [...args, CHART, '--values', '-']);
  running.child.stdin?.end(JSON.stringify(values));
  return (await running).stdout;
}

export async function renderChart(release: string, namespace: string, values: object = {}): Promise<Manifest[]> {
  const text = await helm(['template', release, '--namespace', namespace, '--kube-version', '1.34.0'], values);
  return parseAllDocuments(text).flatMap((document) => document.toJS() ?? []);
}

export const ofKind = (manifests: Manifest[], wanted: string) => manifests.filter(({ kind }) => kind === wanted);

export function configIn(manifests: Manifest[]) {
  return parse(manifests.find(({ data }) => data?.['lazaret.yaml'])?.data['lazaret.yaml']);
}

/** Creates the chart's service accounts and roles, and returns a token for each role of `serve`. */
export async function installAccounts(kube: Kube, release: string, namespace: string, values: object) {
  await kube.createOnce('/api/v1/namespaces', { metadata: { name: namespace } });
  const manifests = await renderChart(release, namespace, values);
  // The chart runs the two halves apart. A process that is both gets what both get, and no more.
  const both = { kind: 'ServiceAccount', name: `${release}-all`, namespace };
  const accounts = { apiVersion: 'v1', plural: 'serviceaccounts', namespace };
  await kube.createOnce(pathOf(accounts), { metadata: { name: both.name } });
  for (const manifest of manifests.filter(({ kind }) => /ServiceAccount|Role/.test(kind))) {
    const { apiVersion, kind, metadata, subjects } = manifest;
    if (subjects?.some(({ name }) => /-(ingest|worker)$/.test(name))) subjects.push(both);
    const collection = { apiVersion, plural: `${kind.toLowerCase()}s`, namespace: metadata.namespace };
    await kube.createOnce(pathOf(collection), manifest);
  }
  await untilAllowed(kube, namespace, both.name, { verb: 'patch', resource: 'nodes' });
  await untilAllowed(kube, namespace, both.name, { verb: 'create', resource: 'configmaps', namespace });

  const tokens = ROLES.map(async (role) => {
    const request = { spec: { expirationSeconds: 86_400 } };
    const path = `${pathOf(accounts, `${release}-${role}`)}/token`;
    return [role, (await kube.create<{ status: { token: string } }>(path, request)).status.token];
  });
  return Object.fromEntries(await Promise.all(tokens)) as Record<Role, string>;
}

/** The API server learns of a changed role a moment after it has stored it. */
export function untilAllowed(kube: Kube, namespace: string, account: string, access: object, allowed = true) {
  const spec = { user: `system:serviceaccount:${namespace}:${account}`, resourceAttributes: access };
  return until(`${account} to be ${allowed ? 'allowed' : 'refused'} ${JSON.stringify(access)}`, async () => {
    const path = '/apis/authorization.k8s.io/v1/subjectaccessreviews';
    return (await kube.create<{ status: { allowed: boolean } }>(path, { spec })).status.allowed === allowed;
  });
}

/** The tokens that rigs use. They are made once for each set of servers and namespace. */
export async function sharedTokens(kube: Kube, servers: Endpoints, namespace: string): Promise<Record<Role, string>> {
  const file = join(servers.dir, 'accounts', `${namespace}.json`);
  if (existsSync(file)) return JSON.parse(await readFile(file, 'utf8'));
  const tokens = await installAccounts(kube, `lazaret-${namespace}`, namespace, {
    rbac: EVERY_PROVIDER,
    config: EVERY_SOURCE,
  });
  await mkdir(join(servers.dir, 'accounts'), { recursive: true });
  await writeFile(file, JSON.stringify(tokens), { mode: 0o600 });
  return tokens;
}

/** Writes a copy of the kubeconfig `base` for each token. */
export async function kubeconfigsFor(tokens: Record<Role, string>, base: string, dir: string) {
  const { clusters } = parse(await readFile(base, 'utf8'));
  const files = ROLES.map((role) => [role, join(dir, `${role}.kubeconfig`)] as const);
  for (const [role, file] of files) await writeKubeconfig(file, clusters[0].cluster, tokens[role]);
  return Object.fromEntries(files) as Record<Role, string>;
}
