import { setTimeout as sleep } from 'node:timers/promises';
import { conditionOf, type Resource } from '../../../core/kubernetes.js';
import type { Kube } from '../../../platform/kube/api.js';
import { pathOf, type Collection } from '../../../platform/kube/paths.js';
import * as schemas from './schemas.js';

export interface Kind extends Collection {
  kind: string;
  scope: 'Cluster' | 'Namespaced';
  schema: object;
}

function define(apiVersion: string, kind: string, scope: Kind['scope'], schema: object): Kind {
  return { apiVersion, kind, plural: `${kind.toLowerCase()}s`, scope, schema };
}

const JANITOR = 'janitor.dgxc.nvidia.com/v1alpha1';
const MEDIK8S = 'self-node-remediation.medik8s.io/v1alpha1';

/** The custom resources that the simulated controllers serve. */
export const KINDS = {
  RebootNode: define(JANITOR, 'RebootNode', 'Cluster', schemas.POWER_REQUEST),
  GPUReset: define(JANITOR, 'GPUReset', 'Cluster', schemas.GPU_RESET),
  TerminateNode: define(JANITOR, 'TerminateNode', 'Cluster', schemas.POWER_REQUEST),
  ValidationRequest: define(
    'nvsentinel.nvidia.com/v1alpha1',
    'ValidationRequest',
    'Cluster',
    schemas.VALIDATION_REQUEST,
  ),
  NodeClaim: define('karpenter.sh/v1', 'NodeClaim', 'Cluster', schemas.NODE_CLAIM),
  SelfNodeRemediationTemplate: define(
    MEDIK8S,
    'SelfNodeRemediationTemplate',
    'Namespaced',
    schemas.REMEDIATION_TEMPLATE,
  ),
  SelfNodeRemediation: define(MEDIK8S, 'SelfNodeRemediation', 'Namespaced', schemas.REMEDIATION),
  DrainRequest: define('sandbox.lazaret.dev/v1', 'DrainRequest', 'Namespaced', schemas.DRAIN_REQUEST),
};

const DEFINITIONS = { apiVersion: 'apiextensions.k8s.io/v1', plural: 'customresourcedefinitions' };
const ESTABLISH_TIMEOUT_MS = 30_000;

export interface Definition {
  metadata: { name: string };
  spec: object;
}

/** A kind that the cluster already has stays as it is, so a real controller's own definition can come first. */
export async function installKinds(kube: Kube): Promise<void> {
  await Promise.all(Object.values(KINDS).map((kind) => installDefinition(kube, definitionOf(kind))));
}

export async function installDefinition(kube: Kube, definition: Definition): Promise<void> {
  const { name } = definition.metadata;
  await kube.createOnce(pathOf(DEFINITIONS), definition);
  const deadline = Date.now() + ESTABLISH_TIMEOUT_MS;
  while (conditionOf(await kube.get<Resource>(pathOf(DEFINITIONS, name)), 'Established')?.status !== 'True') {
    if (Date.now() > deadline) throw new Error(`the API server did not establish ${name}`);
    await sleep(50);
  }
}

function definitionOf({ apiVersion, kind, plural, scope, schema }: Kind): Definition {
  const [group, version] = apiVersion.split('/');
  const served = { served: true, storage: true, subresources: { status: {} }, schema: { openAPIV3Schema: schema } };
  return {
    metadata: { name: `${plural}.${group}` },
    spec: { group, scope, names: { kind, plural }, versions: [{ name: version, ...served }] },
  };
}
