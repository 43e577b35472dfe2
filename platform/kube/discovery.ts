import type { Kube } from './api.js';
import { KubeError } from './errors.js';
import { groupPath, type Collection } from './paths.js';

interface ApiResource {
  name: string;
  kind: string;
  namespaced: boolean;
}

const known = new WeakMap<Kube, Map<string, ApiResource>>();

/** Where objects of a kind live. `namespace` is used only if the kind has namespaces. */
export async function collectionOf(
  kube: Kube,
  apiVersion: string,
  kind: string,
  namespace: string,
  signal?: AbortSignal,
): Promise<Collection> {
  const kinds = known.get(kube) ?? new Map<string, ApiResource>();
  known.set(kube, kinds);
  const key = `${apiVersion} ${kind}`;
  const resource = kinds.get(key) ?? (await discover(kube, apiVersion, kind, signal));
  kinds.set(key, resource);
  return { apiVersion, plural: resource.name, namespace: resource.namespaced ? namespace : undefined };
}

async function discover(kube: Kube, apiVersion: string, kind: string, signal?: AbortSignal): Promise<ApiResource> {
  const { resources } = await kube
    .get<{ resources: ApiResource[] }>(groupPath(apiVersion), { signal })
    .catch((error) => {
      if (error instanceof KubeError && error.code === 404) return { resources: [] };
      throw error;
    });
  const resource = resources.find((candidate) => candidate.kind === kind && !candidate.name.includes('/'));
  if (resource) return resource;
  throw new KubeError(`the cluster has no kind ${kind} in ${apiVersion}; install its custom resource definition`, 404);
}
