import { setTimeout as sleep } from 'node:timers/promises';
import { conditionOf, type Resource } from '../../../core/kubernetes.js';
import type { Kube } from '../../../platform/kube/api.js';
import { pathOf, type Collection } from '../../../platform/kube/paths.js';

export interface Kind extends Collection {
  kind: string;
  scope: 'Cluster' | 'Namespaced';
  /** Fields of `spec` without which the API server refuses the object, and their types. */
  required: Record<string, 'string' | 'array'>;
}

function define(apiVersion: string, kind: string, scope: Kind['scope'], required: Kind['required'] = {}): Kind {
  return { apiVersion, kind, plural: `${kind.toLowerCase()}s`, scope, required };
}

const JANITOR = 'janitor.dgxc.nvidia.com/v1alpha1';
const MEDIK8S = 'self-node-remediation.medik8s.io/v1alpha1';

/** The custom resources that the simulated controllers serve. */
export const KINDS = {
  RebootNode: define(JANITOR, 'RebootNode', 'Cluster', { nodeName: 'string' }),
  GPUReset: define(JANITOR, 'GPUReset', 'Cluster', { nodeName: 'string' }),
  TerminateNode: define(JANITOR, 'TerminateNode', 'Cluster', { nodeName: 'string' }),
  ValidationRequest: define('nvsentinel.nvidia.com/v1alpha1', 'ValidationRequest', 'Cluster', { nodes: 'array' }),
  NodeClaim: define('karpenter.sh/v1', 'NodeClaim', 'Cluster'),
  SelfNodeRemediationTemplate: define(MEDIK8S, 'SelfNodeRemediationTemplate', 'Namespaced'),
  SelfNodeRemediation: define(MEDIK8S, 'SelfNodeRemediation', 'Namespaced'),
  DrainRequest: define('sandbox.lazaret.dev/v1', 'DrainRequest', 'Namespaced', { nodeName: 'string' }),
};

const DEFINITIONS = { apiVersion: 'apiextensions.k8s.io/v1', plural: 'customresourcedefinitions' };
const ESTABLISH_TIMEOUT_MS = 30_000;

export async function installKinds(kube: Kube): Promise<void> {
  await Promise.all(Object.values(KINDS).map((kind) => install(kube, kind)));
}

async function install(kube: Kube, kind: Kind): Promise<void> {
  const definition = definitionOf(kind);
  const { name } = definition.metadata;
  await kube.createOnce(pathOf(DEFINITIONS), definition);
  const deadline = Date.now() + ESTABLISH_TIMEOUT_MS;
  while (conditionOf(await kube.get<Resource>(pathOf(DEFINITIONS, name)), 'Established')?.status !== 'True') {
    if (Date.now() > deadline) throw new Error(`the API server did not establish ${name}`);
    await sleep(50);
  }
}

function definitionOf({ apiVersion, kind, plural, scope, required }: Kind): {
  metadata: { name: string };
  spec: object;
} {
  const [group, version] = apiVersion.split('/');
  const anything = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
  const types = { string: { type: 'string' }, array: { type: 'array', items: anything } };
  const properties = Object.fromEntries(Object.entries(required).map(([field, type]) => [field, types[type]]));
  const spec = { ...anything, properties, required: Object.keys(required) };
  const openAPIV3Schema = {
    type: 'object',
    properties: { spec, status: anything },
    required: spec.required.length > 0 ? ['spec'] : [],
  };
  const served = { served: true, storage: true, subresources: { status: {} }, schema: { openAPIV3Schema } };
  return {
    metadata: { name: `${plural}.${group}` },
    spec: { group, scope, names: { kind, plural }, versions: [{ name: version, ...served }] },
  };
}
