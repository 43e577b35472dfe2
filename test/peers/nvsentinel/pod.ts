/** NVSentinel's modules insist on a pod's token and CA at the usual path, whatever kubeconfig they are given. */
import { copyFile, mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { parse } from 'yaml';
import { NAMESPACE } from '../../../tools/sandbox/cluster/janitor/requests.js';
import { openKube } from '../../../platform/kube/kubeconfig.js';
import type { Endpoints } from '../../../tools/sandbox/servers/index.js';

/** The mount is private to the program, and hides whatever the machine itself has there. */
const WITH_MOUNT = ['--user', '--map-root-user', '--mount', 'sh', '-c', 'mount --bind "$0" /var/run && exec "$@"'];

/** The arguments for `unshare`, and the environment, with which a program takes itself for a pod of the cluster. */
export async function imitatePod(dir: string, servers: Endpoints) {
  const run = join(dir, 'run');
  const account = join(run, 'secrets/kubernetes.io/serviceaccount');
  const { users, clusters } = parse(await readFile(servers.kubeconfig, 'utf8'));
  await mkdir(account, { recursive: true });
  await writeFile(join(account, 'token'), users[0].user.token, { mode: 0o600 });
  await copyFile(clusters[0].cluster['certificate-authority'], join(account, 'ca.crt'));
  const kube = openKube(servers.kubeconfig);
  await kube.createOnce('/api/v1/namespaces', { metadata: { name: NAMESPACE } }).finally(() => kube.close());
  const { hostname, port } = new URL(servers.apiServerUrl);
  return {
    unshareArgs: [...WITH_MOUNT, run],
    env: { KUBERNETES_SERVICE_HOST: hostname, KUBERNETES_SERVICE_PORT: port, POD_NAMESPACE: NAMESPACE },
  };
}
