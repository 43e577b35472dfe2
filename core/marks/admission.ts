/** Admission control may change a patch on its way in, and answer as if all were well. */
import type { Node, Taint } from '../kubernetes.js';
import { withEpisode, type Ledger } from '../ledger.js';
import type { NodePatch } from './patch.js';
import { hasTaint, isMarked, lostKeys, missingMarks } from './record.js';

/** The parts of a patch that the API server's answer does not show. */
export function strippedFrom({ metadata, spec }: NodePatch, before: Node, answer: Node): string[] {
  const cordon = spec.unschedulable !== undefined && !!spec.unschedulable !== !!answer.spec.unschedulable;
  const wanted = spec.taints === undefined ? before.spec.taints : (spec.taints ?? []);
  const isUndone = (taint: Taint): boolean =>
    hasTaint(wanted, taint) !== hasTaint(before.spec.taints, taint) &&
    hasTaint(wanted, taint) !== hasTaint(answer.spec.taints, taint);
  const keys = (part: 'labels' | 'annotations'): string[] =>
    Object.entries(metadata[part])
      .filter(([key, value]) => (value !== null) !== Object.hasOwn(answer.metadata[part] ?? {}, key))
      .map(([key, value]) => `the ${value === null ? 'removal of the ' : ''}${part.slice(0, -1)} ${key}`);
  return [
    ...(cordon ? [spec.unschedulable ? 'the cordon' : 'the uncordon'] : []),
    ...(wanted ?? []).filter(isUndone).map(({ key }) => `the taint ${key}`),
    ...(before.spec.taints ?? []).filter(isUndone).map(({ key }) => `the removal of the taint ${key}`),
    ...keys('labels'),
    ...keys('annotations'),
  ];
}

/** The patch that would put back our missing cordon and taints. */
export function restoringPatch(node: Node): NodePatch {
  const { cordon, taints } = missingMarks(node);
  const others = (node.spec.taints ?? []).filter(
    (taint) => !taints.some(({ key, effect }) => key === taint.key && effect === taint.effect),
  );
  return {
    metadata: { resourceVersion: node.metadata.resourceVersion, labels: {}, annotations: {} },
    spec: { ...(cordon && { unschedulable: true }), ...(taints.length > 0 && { taints: [...others, ...taints] }) },
  };
}

/** For a Node on which no cordon or taint of ours is missing. */
export function noteWholeMarks(ledger: Ledger, node: Node): Ledger {
  const { marking, stripped } = ledger.episode ?? {};
  const answered = marking?.unverified && marking.resourceVersion !== node.metadata.resourceVersion;
  const mended = stripped && !stripped.lifting && isMarked(node) && lostKeys(node).length === 0;
  return withEpisode(ledger, {
    ...(answered && { marking: { ...marking, unverified: undefined } }),
    ...(mended && { stripped: undefined }),
  });
}

/** Whether a missing cordon or taint may never have been on the Node. */
export function mayBeStripped({ episode }: Ledger): boolean {
  return !!episode?.marking?.unverified || episode?.stripped?.lifting === false;
}

/** If a rehearsal of the missing marks comes back whole, it was a person who removed them. */
export function afterRehearsal(ledger: Ledger, what: string[], now: number): Ledger {
  const marking = ledger.episode?.marking;
  return withEpisode(ledger, {
    marking: marking && { ...marking, unverified: undefined },
    stripped: what.length > 0 ? { what, at: now, lifting: false } : undefined,
  });
}
