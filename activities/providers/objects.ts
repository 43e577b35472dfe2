import { PURPOSE_LABEL } from '../../core/drain/pods.js';
import type { Condition, StringMap } from '../../core/kubernetes.js';
import type { Order } from '../../core/repair/order.js';

export const ORDER_LABEL = 'lazaret.dev/order';

export interface TemplateMetadata {
  namespace?: string;
  labels?: StringMap;
  annotations?: StringMap;
}

export function orderLabels(order: Order): StringMap {
  return { [ORDER_LABEL]: order.name, [PURPOSE_LABEL]: order.purpose };
}

/** The Node owns the object, so Kubernetes removes it with the Node, and it never reaches a successor. */
export function metadataFor(order: Order, written: TemplateMetadata = {}): object {
  const { node, nodeUid } = order.values;
  return {
    name: order.name,
    labels: { ...written.labels, ...orderLabels(order) },
    annotations: written.annotations,
    ownerReferences: [{ apiVersion: 'v1', kind: 'Node', name: node, uid: nodeUid }],
  };
}

export function describeCondition({ type, status, reason, message }: Condition): string {
  return [`${type} is ${status}`, reason, message].filter(Boolean).join(': ');
}
