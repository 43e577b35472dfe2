import type { Node, StringMap, Taint } from '../kubernetes.js';
import { firstSeen, type Clash, type Fault, type MissingMarks } from '../ledger.js';
import type { Stamp } from '../stamp.js';
import { digest } from '../text.js';

export const RECORD_ANNOTATION = 'lazaret.dev/marks';
export const RECORD_FORMAT = 1;

/** Which marks on a Node are ours. It changes only in the same patch as the marks. */
export interface MarkRecord {
  format: number;
  episode: number;
  /** The faults that the marks stand for. An override dismisses these. */
  faults: string[];
  /** When the newest of them began. One that has cleared and come back since is another fault. */
  through?: Stamp;
  /** Changes when what those faults ask for does. */
  fingerprint: string;
  /** `theirs` when we want a cordon and found one there. */
  cordon?: 'ours' | 'theirs';
  taints: Taint[];
  labels: StringMap;
  /** A digest of each value. */
  annotations: StringMap;
  /** Marks that we want and have not set. No decision reads this. */
  clashes?: Clash[];
}

/** The record, if there is one that we can read. */
export function recordOn(node: Node): MarkRecord | undefined {
  const written = node.metadata.annotations?.[RECORD_ANNOTATION];
  if (written === undefined) return undefined;
  try {
    const record = JSON.parse(written) as MarkRecord;
    const { faults, taints, clashes = [] } = record;
    const lists = [faults, taints, clashes].every((list) => Array.isArray(list) && list.every(Boolean));
    const whole = lists && record.labels && record.annotations && Number.isInteger(record.episode);
    return record.format === RECORD_FORMAT && whole ? record : undefined;
  } catch {
    return undefined;
  }
}

/** Whether the Node has a record at all, readable or not. */
export function isMarked(node: Node): boolean {
  return node.metadata.annotations?.[RECORD_ANNOTATION] !== undefined;
}

/** The Node as the other writers have made it. A key whose value someone has changed is theirs now. */
export function withoutMarks(node: Node): Node {
  const record = recordOn(node);
  if (!record) return node;
  const { unschedulable, taints = [], ...spec } = node.spec;
  const theirTaints = taints.filter((taint) => !hasTaint(record.taints, taint));
  const labels = filterMap(node.metadata.labels, (key, value) => record.labels[key] !== value);
  const annotations = filterMap(
    node.metadata.annotations,
    (key, value) => key !== RECORD_ANNOTATION && !ownsAnnotation(record, key, value),
  );
  return {
    ...node,
    metadata: { ...node.metadata, labels, annotations },
    spec: {
      ...spec,
      ...(unschedulable && record.cordon !== 'ours' && { unschedulable }),
      ...(theirTaints.length > 0 && { taints: theirTaints }),
    },
  };
}

/** Our cordon and taints that are not on the Node, or that were missing at an earlier look. */
export function missingMarks(node: Node, earlier?: MissingMarks): MissingMarks {
  const { cordon, taints = [] } = recordOn(node) ?? {};
  return {
    cordon: earlier?.cordon || (cordon === 'ours' && !node.spec.unschedulable),
    taints: taints.filter((ours) => hasTaint(earlier?.taints, ours) || !hasTaint(node.spec.taints, ours)),
  };
}

/** The keys of our labels and annotations that someone has removed. That is no override: they are put back. */
export function lostKeys(node: Node): string[] {
  const record = recordOn(node);
  const lost = (part: 'labels' | 'annotations'): string[] =>
    Object.keys(record?.[part] ?? {}).filter((key) => !Object.hasOwn(node.metadata[part] ?? {}, key));
  return [...lost('labels'), ...lost('annotations')];
}

/** How someone has taken the node back, if they have. */
export function overrideOf(node: Node, earlier?: MissingMarks): 'uncordoned' | 'untainted' | undefined {
  const { cordon, taints } = missingMarks(node, earlier);
  if (cordon) return 'uncordoned';
  return taints.length > 0 ? 'untainted' : undefined;
}

export function standsFor(record: MarkRecord | undefined, fault: Fault): boolean {
  return !!record?.faults.includes(fault.id) && (record.through === undefined || firstSeen(fault) <= record.through);
}

export function ownsAnnotation(record: MarkRecord, key: string, value: string): boolean {
  return Object.hasOwn(record.annotations, key) && record.annotations[key] === digest(value);
}

export function hasTaint(taints: Taint[] | undefined, { key, value = '', effect }: Taint): boolean {
  return (
    taints?.some((taint) => taint.key === key && taint.effect === effect && (taint.value ?? '') === value) ?? false
  );
}

export function filterMap(map: StringMap | undefined, keep: (key: string, value: string) => boolean): StringMap {
  return Object.fromEntries(Object.entries(map ?? {}).filter(([key, value]) => keep(key, value)));
}
