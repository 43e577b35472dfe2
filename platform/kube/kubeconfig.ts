import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { Kube } from './api.js';

const SERVICE_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

/** Opens `file`, else `KUBECONFIG`, else `~/.kube/config`, else the pod's service account. */
export function openKube(file?: string): Kube {
  const discoverable = [join(homedir(), '.kube/config'), `${SERVICE_ACCOUNT}/token`].some((path) => existsSync(path));
  // Left to itself the library would guess at localhost:8080, which is our own listener.
  if (!file && !process.env.KUBECONFIG && !discoverable) {
    throw new Error('no Kubernetes cluster is configured: set kubernetes.kubeconfig or KUBECONFIG');
  }
  const config = new KubeConfig();
  try {
    if (file) config.loadFromFile(file);
    else config.loadFromDefault();
    if (!config.getCurrentCluster()) throw new Error('it has no current context');
  } catch (error) {
    // A YAML error quotes the lines around it, which may hold a token.
    const cause = (error as Error).message.split('\n')[0];
    throw new Error(`cannot use the kubeconfig (kubernetes.kubeconfig or KUBECONFIG): ${cause}`, { cause: error });
  }
  return new Kube(config);
}

export function ownNamespace(): string {
  const file = `${SERVICE_ACCOUNT}/namespace`;
  return existsSync(file) ? readFileSync(file, 'utf8').trim() : 'default';
}
