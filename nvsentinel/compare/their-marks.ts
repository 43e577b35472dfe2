import type { Node, Taint } from '../../core/kubernetes.js';
import { NVSENTINEL } from '../../core/marks/nvsentinel.js';
import { filterMap, hasTaint, withoutMarks } from '../../core/marks/record.js';
import type { Label } from '../../core/policy.js';
import { readMarks } from '../handover/annotations.js';

/** The taints and labels that they have put on the Node, unless their annotations cannot be read. */
export function theirMarksOn(node: Node): { taints: Taint[]; labels: Label[] } | undefined {
  try {
    return readMarks(node, 0);
  } catch {
    return undefined;
  }
}

/** The Node as rules would see it if nobody had quarantined it. It is Ready, and has no boot ID to wait for. */
export function unmarked(marked: Node): Node {
  const { metadata, spec } = withoutMarks(marked);
  const { taints = [], labels = [] } = theirMarksOn(marked) ?? {};
  const { annotations = {} } = metadata;
  const isTheirCordon = NVSENTINEL.cordoned in annotations && !(NVSENTINEL.cordonPreExisting in annotations);
  const isTheirLabel = (key: string): boolean => key === NVSENTINEL.stateLabel || labels.some((one) => one.key === key);
  return {
    metadata: {
      ...metadata,
      labels: filterMap(metadata.labels, (key) => !isTheirLabel(key)),
      annotations: filterMap(annotations, (key) => !key.startsWith(NVSENTINEL.events)),
    },
    spec: {
      ...spec,
      unschedulable: isTheirCordon ? undefined : spec.unschedulable,
      taints: spec.taints?.filter((taint) => !hasTaint(taints, taint)),
    },
    status: { conditions: [{ type: 'Ready', status: 'True' }] },
  };
}
