import type { Node } from '../../core/kubernetes.js';
import type { Kube } from '../../platform/kube/api.js';
import { nodePath } from '../../platform/kube/paths.js';

/** Any one Node that the selector matches. Missing permissions are another check's to report. */
export function sampleNode(kube: Kube, labelSelector: string): Promise<Node | undefined> {
  return kube.get<{ items: Node[] }>(nodePath(), { query: { labelSelector, limit: '1' } }).then(
    ({ items }) => items[0],
    () => undefined,
  );
}
