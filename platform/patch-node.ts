import type { Node } from '../core/kubernetes.js';
import type { NodePatch } from '../core/marks/patch.js';
import type { Kube } from './kube/api.js';
import { KubeError } from './kube/errors.js';
import { nodePath } from './kube/paths.js';
import { Conflict } from './store/documents.js';

/** Throws `Conflict` if the Node has changed or gone since it was read, so that everything is worked out again. */
export async function patchNode(
  kube: Kube,
  name: string,
  patch: NodePatch,
  signal?: AbortSignal,
  query?: Record<string, string>,
): Promise<Node> {
  try {
    return await kube.patch<Node>(nodePath(name), patch, { signal, query });
  } catch (error) {
    const stale = error instanceof KubeError && (error.code === 409 || error.objectMissing);
    throw stale ? new Conflict(error.message) : error;
  }
}
