import type { Node } from '../../../core/kubernetes.js';
import { isOurs, type Witness } from '../witness.js';

/** NVSentinel's users expect its note of an override to stay. */
const MAY_STAY = /^annotation quarantinedNodeUn\w+Manually=/;

function marksOn({ metadata, spec }: Node): string[] {
  return [
    ...(spec.unschedulable ? ['cordon'] : []),
    ...(spec.taints ?? []).map(({ key, value, effect }) => `taint ${key}=${value}:${effect}`),
    ...Object.entries(metadata.labels ?? {}).map(([key, value]) => `label ${key}=${value}`),
    ...Object.entries(metadata.annotations ?? {}).map(([key, value]) => `annotation ${key}=${value}`),
  ];
}

/**
 * 3. We undo only what we did. A mark is ours if one of our patches added it, whatever the Node's record says.
 * Returns a look-up of what we have left on a Node.
 */
export function onlyOurMarksAreUndone(witness: Witness): (node: Node) => string[] {
  const added = new Map<string, string[]>();
  const oursOn = (node: Node) => marksOn(node).filter((mark) => added.get(node.metadata.uid)?.includes(mark));
  // Removed by someone else since we added it. If they put it back, Lazaret may or may not have seen it missing.
  const disputed = new Set<string>();
  witness.world.cluster.on('node', (_name, node) => {
    if (!node) return;
    const present = marksOn(node);
    for (const mark of added.get(node.metadata.uid) ?? [])
      if (!present.includes(mark)) disputed.add(`${node.metadata.uid} ${mark}`);
  });
  const wasHandsOff = witness.spell((node) => witness.isHandsOff(node));

  witness.world.cluster.on('patched', (before, after, since) => {
    const { name, uid } = after.metadata;
    const [was, is, ours] = [marksOn(before), marksOn(after), oursOn(before)];
    const harmed = was.find((mark) => !is.includes(mark) && !ours.includes(mark));
    witness.expect(!harmed, 3, name, `has lost someone else's ${harmed}`);
    witness.expect(!wasHandsOff(name, since), 3, name, 'was changed despite an opt-out or a dry run');
    const fresh = is.filter((mark) => !was.includes(mark));
    for (const mark of fresh) disputed.delete(`${uid} ${mark}`);
    // What the release has left of a disputed mark is the other writer's from now on.
    const kept = ours.filter((mark) => is.includes(mark) && (isOurs(after) || !disputed.has(`${uid} ${mark}`)));
    added.set(uid, [...kept, ...fresh]);
  });
  return (node) => oursOn(node).filter((mark) => !MAY_STAY.test(mark));
}
