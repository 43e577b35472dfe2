import { PURPOSE_LABEL } from '../../core/drain/pods.js';
import type { Condition, Node, StringMap } from '../../core/kubernetes.js';
import type { ProviderRequest } from '../../core/repair/request.js';
import { recordOfRequest, REQUEST_ANNOTATION } from '../../core/restore/requests.js';
import { KubeError } from '../../platform/kube/errors.js';
import { nodePath } from '../../platform/kube/paths.js';
import type { Tools } from './provider.js';

export const REQUEST_LABEL = 'lazaret.dev/order';

export interface TemplateMetadata {
  namespace?: string;
  labels?: StringMap;
  annotations?: StringMap;
}

export function requestLabels(request: ProviderRequest): StringMap {
  return { [REQUEST_LABEL]: request.name, [PURPOSE_LABEL]: request.purpose };
}

export function requestAnnotations(request: ProviderRequest): StringMap {
  return { [REQUEST_ANNOTATION]: JSON.stringify(recordOfRequest(request)) };
}

/** The Node owns the object, so Kubernetes removes it with the Node, and it never reaches a successor. */
export function metadataFor(request: ProviderRequest, written: TemplateMetadata = {}): object {
  const { node, nodeUid } = request.values;
  return {
    name: request.name,
    labels: { ...written.labels, ...requestLabels(request) },
    annotations: { ...written.annotations, ...requestAnnotations(request) },
    ownerReferences: [{ apiVersion: 'v1', kind: 'Node', name: node, uid: nodeUid }],
  };
}

/** The Node that the request is for, unless it is gone or has been replaced. */
export async function machineOf({ values }: ProviderRequest, { kube, signal }: Tools): Promise<Node | undefined> {
  const node = await kube.find<Node>(nodePath(values.node), { signal });
  return node?.metadata.uid === values.nodeUid ? node : undefined;
}

export function describeCondition({ type, status, reason, message }: Condition): string {
  return [`${type} is ${status}`, reason, message].filter(Boolean).join(': ');
}

/** The API server would otherwise drop a misspelt field, and a GPU reset without its selector resets every GPU. */
export const STRICT = { fieldValidation: 'Strict' };
export const REHEARSAL = { ...STRICT, dryRun: 'All' };

/** A cluster may lack a kind, and a role may leave it out. */
export function unlessOutOfReach(error: unknown): undefined {
  if (error instanceof KubeError && [403, 404].includes(error.code)) return undefined;
  throw error;
}
