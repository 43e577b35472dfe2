import { bootIdOf, gpusOf, installedGpusOf, type Condition, type Node } from '../../core/kubernetes.js';
import { cloudNoticesOn, type CloudNotice } from '../../core/maintenance/cloud-notices.js';
import { isOurLifecycle } from '../../core/marks/lifecycle-conditions.js';
import { isHeldByNvsentinel, NVSENTINEL } from '../../core/marks/nvsentinel.js';
import { looksOwn } from '../../core/marks/own-conditions.js';
import { isMarked, lostKeys, overrideOf, RECORD_ANNOTATION, withoutMarks } from '../../core/marks/record.js';
import { digest } from '../../core/text.js';
import { failureLog } from '../telemetry/failure-log.js';
import type { Kube } from './api.js';
import { nodePath } from './paths.js';
import { Watch } from './watch.js';

/** A Node cut down to what fleet counts need. */
export interface CachedNode extends Node {
  /** Changes with anything a decision could depend on, but not with heartbeats or what looks like our own writes. */
  outline?: string;
  gpus?: number;
  /** Absent if it has none. */
  cloudNotices?: CloudNotice[];
}

export type NodeCache = Watch<CachedNode>;

export interface NodeListener {
  onChange(before: CachedNode | undefined, after: CachedNode | undefined): void;
  onSync(): void;
}

export function watchNodes(kube: Kube, listener: NodeListener): NodeCache {
  return new Watch(kube, { path: nodePath(), slim, onError: failureLog('node watch'), ...listener });
}

export function slim(node: Node): CachedNode {
  const { name, uid, resourceVersion, creationTimestamp, labels } = node.metadata;
  const conditions = node.status?.conditions ?? [];
  const theirs = withoutMarks(node);
  const outline = [
    [uid, theirs.metadata.labels ?? {}, theirs.metadata.annotations ?? {}],
    [!!theirs.spec.unschedulable, theirs.spec.taints ?? [], overrideOf(node), lostKeys(node)],
    [
      conditions.filter((condition) => !looksOwn(condition) && !isOurLifecycle(condition)).map(essence),
      bootIdOf(node),
      gpusOf(node),
    ],
  ];
  const owner = isMarked(node) ? RECORD_ANNOTATION : isHeldByNvsentinel(node) && NVSENTINEL.events;
  const annotations = owner ? { [owner]: '' } : undefined;
  const cloudNotices = cloudNoticesOn(node);
  return {
    metadata: { name, uid, resourceVersion, creationTimestamp, labels, annotations },
    spec: {},
    status: { conditions: conditions.map(essence) },
    gpus: installedGpusOf(node),
    outline: digest(JSON.stringify(outline)),
    ...(cloudNotices.length > 0 && { cloudNotices }),
  };
}

function essence({ type, status, lastTransitionTime }: Condition): Condition {
  return { type, status, lastTransitionTime };
}
