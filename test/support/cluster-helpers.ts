import type { Node, Pod } from '../../core/kubernetes.js';
import type { Kube } from '../../platform/kube/api.js';
import { nodePath, podPath } from '../../platform/kube/paths.js';
import {
  addKarpenterNode,
  addNode,
  knobAnnotations,
  setKnobs,
  setNodeCondition,
  type Knobs,
  type PodKnob,
} from '../../tools/sandbox/cluster/index.js';
import { addPdb, addPod } from './workloads.js';

/** What a test does to the cluster, as an administrator or another controller would. */
export function clusterHelpers(kube: Kube) {
  const pathTo = ({ metadata }: Pod) => podPath(metadata.namespace, metadata.name);
  return {
    addNode: addNode.bind(undefined, kube),
    addKarpenterNode: addKarpenterNode.bind(undefined, kube),
    node: (name: string) => kube.get<Node>(nodePath(name)),
    /** A JSON merge patch. */
    patchNode: (name: string, patch: object) => kube.patch<Node>(nodePath(name), patch),
    deleteNode: (name: string) => kube.remove(nodePath(name)),
    setCondition: setNodeCondition.bind(undefined, kube),
    setKnobs: setKnobs.bind(undefined, kube),

    addPod: addPod.bind(undefined, kube),
    addPdb: addPdb.bind(undefined, kube),
    pods: (node: string) => kube.list<Pod>(podPath(), { query: { fieldSelector: `spec.nodeName=${node}` } }),
    /** The pod as it is now, or undefined once it is gone. */
    pod: (pod: Pod) => kube.find<Pod>(pathTo(pod)),
    setPodKnobs: (pod: Pod, knobs: Knobs<PodKnob>) =>
      kube.patch<Pod>(pathTo(pod), { metadata: { annotations: knobAnnotations(knobs) } }),
  };
}
