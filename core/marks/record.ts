import type { Node, StringMap, Taint } from '../kubernetes.js';
import { digest } from '../text.js';

export const RECORD_ANNOTATION = 'lazaret.dev/marks';
export const RECORD_FORMAT = 1;

/** Which marks on a Node are ours. It changes only in the same patch as the marks. */
export interface MarkRecord {
  format: number;
  episode: number;
  /** The faults that the marks stand for. An override dismisses these. */
  faults: string[];
  /** Changes when what those faults ask for does. */
  fingerprint: string;
  /** `theirs` when we want a cordon and found one there. */
  cordon?: 'ours' | 'theirs';
  taints: Taint[];
  labels: StringMap;
  /** A digest of each value. */
  annotations: StringMap;
}

/** The record, if there is one that we can read. */
export function recordOn(node: Node): MarkRecord | undefined {
  try {
    const record = JSON.parse(node.metadata.annotations?.[RECORD_ANNOTATION] ?? 'null') as MarkRecord;
    const lists = [record.faults, record.taints].every((list) => Array.isArray(list) && list.every(Boolean));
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
  const theirTaints = taints.filter((taint) => !record.taints.some((ours) => sameTaint(ours, taint)));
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

/** How someone has taken the node back, if they have. */
export function overrideOf(node: Node): 'uncordoned' | 'untainted' | undefined {
  const record = recordOn(node);
  if (record?.cordon === 'ours' && !node.spec.unschedulable) return 'uncordoned';
  const present = (ours: Taint): boolean => node.spec.taints?.some((taint) => sameTaint(ours, taint)) ?? false;
  return record?.taints.every(present) === false ? 'untainted' : undefined;
}

export function ownsAnnotation(record: MarkRecord, key: string, value: string): boolean {
  return Object.hasOwn(record.annotations, key) && record.annotations[key] === digest(value);
}

export function sameTaint(a: Taint, b: Taint): boolean {
  return a.key === b.key && a.effect === b.effect && (a.value ?? '') === (b.value ?? '');
}

export function filterMap(map: StringMap | undefined, keep: (key: string, value: string) => boolean): StringMap {
  return Object.fromEntries(Object.entries(map ?? {}).filter(([key, value]) => keep(key, value)));
}
