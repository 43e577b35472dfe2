/** NVSentinel's three modules, as their Deployments and ConfigMaps show them. */
import type { KubeObject, StringMap } from '../../core/kubernetes.js';
import type { Policy } from '../../core/policy.js';
import type { Kube } from '../../platform/kube/api.js';
import { pathOf } from '../../platform/kube/paths.js';

const NAME_LABEL = 'app.kubernetes.io/name';
const MODULES = ['fault-quarantine', 'node-drainer', 'fault-remediation'] as const;
const RESUME_CONTROL = 'resume-control';

export interface Module {
  name: (typeof MODULES)[number];
  namespace: string;
  deployment: string;
  /** Also while its last pod ends. */
  isUp: boolean;
}

type Deployment = KubeObject & { spec: { replicas?: number }; status?: { replicas?: number } };

export async function findModules(kube: Kube): Promise<Module[]> {
  const query = { labelSelector: `${NAME_LABEL} in (${MODULES.join()})` };
  const found = await kube.list<Deployment>(pathOf({ apiVersion: 'apps/v1', plural: 'deployments' }), { query });
  return found.map(({ metadata, spec, status }) => ({
    name: metadata.labels?.[NAME_LABEL] as Module['name'],
    namespace: metadata.namespace ?? '',
    deployment: metadata.name,
    isUp: Boolean(spec.replicas || status?.replicas),
  }));
}

function replacedBy({ drain, remediation }: Policy): Module['name'][] {
  const isReplaced = {
    'fault-quarantine': true,
    'node-drainer': drain.enabled,
    'fault-remediation': remediation.enabled,
  };
  return MODULES.filter((name) => isReplaced[name]);
}

/** Those that run, and would act on a node beside us. */
export function rivalsAmong(modules: Module[], policy: Policy): Module[] {
  return modules.filter(({ name, isUp }) => isUp && replacedBy(policy).includes(name));
}

export function runningModule(modules: Module[], wanted: Module['name']): Module | undefined {
  return modules.find(({ name, isUp }) => name === wanted && isUp);
}

export function nameModules(modules: Module[]): string {
  return modules.map(({ namespace, deployment }) => `${namespace}/${deployment}`).join(', ');
}

export async function readConfigMap(kube: Kube, namespace: string, name: string): Promise<StringMap | undefined> {
  return (await kube.find<{ data?: StringMap }>(configMapPath(namespace, name)))?.data;
}

/** Left alone, a module goes on where it was stopped, and would repair again all that Lazaret has repaired since. */
export async function setToStartAfresh(kube: Kube, policy: Policy): Promise<void> {
  const modules = await findModules(kube);
  const namespace = namespaceOf(modules);
  // The ConfigMap outlives their Deployments. With neither, there is no NVSentinel; in dry run, they may run unseen.
  if (modules.length === 0 && (policy.dryRun || !(await readConfigMap(kube, namespace, RESUME_CONTROL)))) return;
  const stopped = replacedBy(policy).filter((name) => !runningModule(modules, name));
  if (stopped.length === 0) return;
  await kube.createOnce(configMapPath(namespace), { metadata: { name: RESUME_CONTROL } });
  await kube.patch(configMapPath(namespace, RESUME_CONTROL), {
    data: Object.fromEntries(stopped.map((name) => [name, 'CREATE'])),
  });
}

export interface Progress {
  /** They have yet to act on being set to start afresh. */
  starting: Module[];
  /** Their drainer and remediation have dropped the reports from before this. */
  droppedBefore: number;
}

export async function readProgress(kube: Kube, modules: Module[]): Promise<Progress> {
  const control = (await readConfigMap(kube, namespaceOf(modules), RESUME_CONTROL)) ?? {};
  const cutoffs = MODULES.map((name) => Date.parse(control[`${name}.coldStartAfter`] ?? '') || 0);
  return {
    starting: modules.filter(({ name, isUp }) => isUp && /^\s*CREAT/i.test(control[name] ?? '')),
    droppedBefore: Math.max(...cutoffs),
  };
}

function namespaceOf(modules: Module[]): string {
  return modules[0]?.namespace ?? 'nvsentinel';
}

function configMapPath(namespace: string, name?: string): string {
  return pathOf({ apiVersion: 'v1', plural: 'configmaps', namespace }, name);
}
