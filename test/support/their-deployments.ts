/** What NVSentinel's chart puts in the cluster for its three modules. No pod of theirs is ever scheduled. */
import type { Kube } from '../../platform/kube/api.js';
import { pathOf } from '../../platform/kube/paths.js';
import { NAMESPACE as namespace } from '../../tools/sandbox/cluster/janitor/requests.js';
import { until } from './until.js';

export const MODULES = ['fault-quarantine', 'node-drainer', 'fault-remediation'] as const;
export type Module = (typeof MODULES)[number];

const DEPLOYMENTS = { apiVersion: 'apps/v1', plural: 'deployments', namespace };
const CONFIG_MAPS = { apiVersion: 'v1', plural: 'configmaps', namespace };

export type TheirDeployments = Awaited<ReturnType<typeof deployTheirModules>>;

export async function deployTheirModules(kube: Kube, quarantineToml: string) {
  await kube.createOnce('/api/v1/namespaces', { metadata: { name: namespace } });
  for (const name of MODULES) {
    const labels = { 'app.kubernetes.io/name': name };
    const pod = { nodeSelector: { nowhere: 'true' }, containers: [{ name: 'main', image: 'simulated' }] };
    const spec = { replicas: 1, selector: { matchLabels: labels }, template: { metadata: { labels }, spec: pod } };
    await kube.create(pathOf(DEPLOYMENTS), { metadata: { name, labels }, spec });
  }
  async function setConfigMap(name: string, data: object) {
    await kube.createOnce(pathOf(CONFIG_MAPS), { metadata: { name } });
    await kube.patch(pathOf(CONFIG_MAPS, name), { data });
  }
  await setConfigMap('fault-quarantine', { 'config.toml': quarantineToml });

  return {
    setConfigMap,
    resumeControl: async () => (await kube.find<{ data?: object }>(pathOf(CONFIG_MAPS, 'resume-control')))?.data,
    async scale(replicas: number, modules: readonly Module[] = MODULES) {
      for (const name of modules) {
        const path = pathOf(DEPLOYMENTS, name);
        await kube.patch(path, { spec: { replicas } });
        const pods = async () => (await kube.get<{ status: { replicas?: number } }>(path)).status.replicas ?? 0;
        await until(`${name} to have ${replicas} pods`, async () => (await pods()) === replicas);
      }
    },
    async remove() {
      for (const name of MODULES) await kube.remove(pathOf(DEPLOYMENTS, name));
      for (const name of ['fault-quarantine', 'resume-control']) await kube.remove(pathOf(CONFIG_MAPS, name));
    },
  };
}
