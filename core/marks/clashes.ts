/** A mark clashes if another writer has its place on the Node, with another value. Theirs stays, and ours is not set. */
import type { Node, StringMap, Taint } from '../kubernetes.js';
import type { Clash } from '../ledger.js';
import type { Label } from '../policy.js';
import { NVSENTINEL } from './nvsentinel.js';
import { hasTaint } from './record.js';

interface Wanted {
  taints: Taint[];
  labels: StringMap;
  annotations: StringMap;
}

/** In all of these, `theirs` is the Node without our marks. A Node has one taint for each key and effect. */
export function isTaintTaken(theirs: Node, ours: Taint): boolean {
  return theirs.spec.taints?.some(({ key, effect }) => key === ours.key && effect === ours.effect) ?? false;
}

export function taintClashes(theirs: Node, ours: Taint): boolean {
  return isTaintTaken(theirs, ours) && !hasTaint(theirs.spec.taints, ours);
}

export function labelClashes(theirs: Node, { key, value }: Label): boolean {
  return differs(theirs.metadata.labels, key, value);
}

export function clashesOn(theirs: Node, { taints, labels, annotations }: Wanted): Clash[] {
  return [
    ...taints
      .filter((taint) => taintClashes(theirs, taint))
      .map(({ key, effect }): Clash => ({ kind: 'taint', key: `${key}:${effect}` })),
    ...Object.entries(labels)
      // NVSentinel's drainer writes the state, where it still runs beside us.
      .filter(([key, value]) => key !== NVSENTINEL.stateLabel && labelClashes(theirs, { key, value }))
      .map(([key]): Clash => ({ kind: 'label', key })),
    ...Object.entries(annotations)
      .filter(([key, value]) => differs(theirs.metadata.annotations, key, value))
      .map(([key]): Clash => ({ kind: 'annotation', key })),
  ];
}

function differs(map: StringMap = {}, key: string, value: string): boolean {
  return Object.hasOwn(map, key) && map[key] !== value;
}
