import type { Node, StringMap, Taint } from '../kubernetes.js';
import type { Fault, MissingMarks } from '../ledger.js';
import { canonical, digest } from '../text.js';
import { clashesOn, isTaintTaken } from './clashes.js';
import { eventsAnnotation, NVSENTINEL, withoutTheirLeftovers } from './nvsentinel.js';
import {
  filterMap,
  hasTaint,
  isMarked,
  overrideOf,
  ownsAnnotation,
  RECORD_ANNOTATION,
  RECORD_FORMAT,
  recordOn,
  standsFor,
  withoutMarks,
  type MarkRecord,
} from './record.js';
import type { Marks } from './wanted.js';

type MapPatch = Record<string, string | null>;

/** A merge patch that holds only for the version of the Node that it was worked out from. */
export interface NodePatch {
  metadata: { resourceVersion: string; labels: MapPatch; annotations: MapPatch };
  spec: { unschedulable?: true | null; taints?: Taint[] | null };
}

/** The patch that leaves exactly these marks of ours on the Node, or undefined if it has them. */
export function markPatch(node: Node, marks: Marks): NodePatch | undefined {
  const theirs = isMarked(node) ? withoutMarks(node) : withoutTheirLeftovers(node, marks.labels);
  const theirTaints = theirs.spec.taints ?? [];
  const free = (map: StringMap | undefined) => (key: string) => !Object.hasOwn(map ?? {}, key);
  const taints = marks.taints.filter((ours) => !isTaintTaken(theirs, ours));
  const labels = filterMap(marks.labels, free(theirs.metadata.labels));
  const annotations = filterMap(marks.annotations, free(theirs.metadata.annotations));
  const clashes = clashesOn(theirs, marks);
  const record: MarkRecord = {
    format: RECORD_FORMAT,
    episode: marks.episode,
    faults: marks.faults,
    through: marks.through,
    fingerprint: marks.fingerprint,
    ...(marks.cordon && { cordon: theirs.spec.unschedulable ? 'theirs' : 'ours' }),
    taints,
    labels,
    annotations: Object.fromEntries(Object.entries(annotations).map(([key, value]) => [key, digest(value)])),
    ...(clashes.length > 0 && { clashes }),
  };
  const overrideNotes: string[] = [NVSENTINEL.uncordoned, NVSENTINEL.untainted];
  return difference(node, {
    cordoned: marks.cordon || !!theirs.spec.unschedulable,
    taints: [...theirTaints, ...taints],
    labels: { ...theirs.metadata.labels, ...labels },
    annotations: {
      ...filterMap(theirs.metadata.annotations, (key) => !overrideNotes.includes(key)),
      ...annotations,
      [RECORD_ANNOTATION]: canonical(record),
    },
  });
}

/** The patch that takes all our marks off. An override leaves NVSentinel's note, and any `missing` mark that is back. */
export function unmarkPatch(node: Node, missing?: MissingMarks): NodePatch | undefined {
  const { metadata, spec } = withoutMarks(node);
  const override = missing && isMarked(node) && overrideOf(node, missing);
  return difference(node, {
    cordoned: !!(missing?.cordon ? node.spec : spec).unschedulable,
    taints: [...(spec.taints ?? []), ...(missing?.taints.filter((taint) => hasTaint(node.spec.taints, taint)) ?? [])],
    labels: metadata.labels ?? {},
    annotations: { ...metadata.annotations, ...(override && { [NVSENTINEL[override]]: 'True' }) },
  });
}

/** The patch that gives one of our labels a new value, or undefined if it has that value or is not ours. */
export function relabelPatch(node: Node, key: string, value: string): NodePatch | undefined {
  const record = recordOn(node);
  const current = node.metadata.labels?.[key];
  if (!record || current === undefined || current !== record.labels[key] || current === value) return undefined;
  const annotations = { [RECORD_ANNOTATION]: canonical({ ...record, labels: { ...record.labels, [key]: value } }) };
  return {
    metadata: { resourceVersion: node.metadata.resourceVersion, labels: { [key]: value }, annotations },
    spec: {},
  };
}

/** The patch that quotes the latest reports of the faults that our marks stand for. Which those are is up to `markPatch`. */
export function requotePatch(node: Node, faults: Fault[]): NodePatch | undefined {
  const key = NVSENTINEL.events;
  const record = recordOn(node);
  const current = node.metadata.annotations?.[key];
  if (!record || current === undefined || !ownsAnnotation(record, key, current)) return undefined;
  const quoted = faults.filter((fault) => standsFor(record, fault));
  const value = eventsAnnotation(quoted);
  if (quoted.length === 0 || quoted.length < record.faults.length || value === current) return undefined;
  const digests = { ...record.annotations, [key]: digest(value) };
  const annotations = { [key]: value, [RECORD_ANNOTATION]: canonical({ ...record, annotations: digests }) };
  return annotationsPatch(node, annotations);
}

/** The patch that takes one of our annotations off, or undefined if it is not there or not ours. */
export function unlistPatch(node: Node, key: string): NodePatch | undefined {
  const record = recordOn(node);
  const value = node.metadata.annotations?.[key];
  if (!record || value === undefined || !ownsAnnotation(record, key, value)) return undefined;
  const kept = filterMap(record.annotations, (other) => other !== key);
  const annotations = { [key]: null, [RECORD_ANNOTATION]: canonical({ ...record, annotations: kept }) };
  return annotationsPatch(node, annotations);
}

export function annotationsPatch({ metadata: { resourceVersion } }: Node, annotations: MapPatch): NodePatch {
  return { metadata: { resourceVersion, labels: {}, annotations }, spec: {} };
}

export function withLabels(patch: NodePatch, labels: MapPatch): NodePatch {
  return { ...patch, metadata: { ...patch.metadata, labels: { ...patch.metadata.labels, ...labels } } };
}

interface Target {
  cordoned: boolean;
  taints: Taint[];
  labels: StringMap;
  annotations: StringMap;
}

function difference(node: Node, target: Target): NodePatch | undefined {
  const labels = mapDifference(node.metadata.labels ?? {}, target.labels);
  const annotations = mapDifference(node.metadata.annotations ?? {}, target.annotations);
  const current = node.spec.taints ?? [];
  const staying = current.filter((taint) => hasTaint(target.taints, taint));
  const added = target.taints.filter((wanted) => !hasTaint(current, wanted));
  const taints = [...staying, ...added];
  const spec: NodePatch['spec'] = {
    ...(target.cordoned !== !!node.spec.unschedulable && { unschedulable: target.cordoned || null }),
    ...((added.length > 0 || staying.length < current.length) && { taints: taints.length > 0 ? taints : null }),
  };
  if ([labels, annotations, spec].every((part) => Object.keys(part).length === 0)) return undefined;
  return { metadata: { resourceVersion: node.metadata.resourceVersion, labels, annotations }, spec };
}

function mapDifference(current: StringMap, target: StringMap): MapPatch {
  const removed = Object.keys(current).filter((key) => !Object.hasOwn(target, key));
  return {
    ...Object.fromEntries(removed.map((key) => [key, null])),
    ...filterMap(target, (key, value) => current[key] !== value),
  };
}
