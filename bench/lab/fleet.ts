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
export async function addRealisticFleet({ kube }: Lab, prefix: string, count: number) {
  const labels = Object.fromEntries(names('feature.node.kubernetes.io/cpu-cpuid.F', 80).map((key) => [key, 'true']));
  const images = names('registry.example/team/image', 50).map((image) => ({
    names: [`${image}@sha256:${createHash('sha256').update(image).digest('hex')}`, `${image}:v1.2.3`],
    sizeBytes: 1_234_567_890,
  }));
  // Copies of a model take one write each, where adding the images afterwards would take two.
  const { metadata, status } = await addNode(kube, 'model', { labels });
  await kube.remove(nodePath('model'));
  const nodes = names(prefix, Math.ceil(count));
  await inParallel(16, nodes, (name) =>
    kube.create(nodePath(), {
      metadata: { name, labels: { ...metadata.labels, 'kubernetes.io/hostname': name } },
      status: { ...status, images },
    }),
  );
  return nodes;
}

/** Needs the simulated kubelets. */
export async function addPods({ kube }: Lab, nodes: string[], each: number) {
  const slots = nodes.flatMap((node) => Array<string>(each).fill(node));
  await inParallel(32, slots, (node) => addPod(kube, node, { ownerKind: 'ReplicaSet' }));
}
