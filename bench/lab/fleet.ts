import { createHash } from 'node:crypto';
import { nodePath } from '../../platform/kube/paths.js';
import { addPod } from '../../test/support/workloads.js';
import { addNode, type NodeOptions } from '../../tools/sandbox/cluster/index.js';
import { inParallel, names, type Lab } from './lab.js';

export async function addFleet({ kube }: Lab, prefix: string, count: number, options?: NodeOptions) {
  const nodes = names(prefix, Math.ceil(count));
  await inParallel(16, nodes, (node) => addNode(kube, node, options));
  return nodes;
}

/** Nodes of about 18 KB of JSON, as node-feature-discovery's labels and the kubelet's list of images make them. */
export async function addRealisticFleet(lab: Lab, prefix: string, count: number) {
  const labels = Object.fromEntries(names('feature.node.kubernetes.io/cpu-cpuid.F', 80).map((key) => [key, 'true']));
  const images = names('registry.example/team/image', 50).map((image) => ({
    names: [`${image}@sha256:${createHash('sha256').update(image).digest('hex')}`, `${image}:v1.2.3`],
    sizeBytes: 1_234_567_890,
  }));
  const nodes = await addFleet(lab, prefix, count, { labels });
  await inParallel(16, nodes, (node) => lab.kube.patch(`${nodePath(node)}/status`, { status: { images } }));
  return nodes;
}

/** Needs the simulated kubelets. */
export async function addPods({ kube }: Lab, nodes: string[], each: number) {
  const slots = nodes.flatMap((node) => Array<string>(each).fill(node));
  await inParallel(32, slots, (node) => addPod(kube, node, { ownerKind: 'ReplicaSet' }));
}
