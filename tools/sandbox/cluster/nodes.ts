import { randomUUID } from 'node:crypto';
import {
  GPU_RESOURCE,
  type Condition,
  type Node,
  type Resource,
  type StringMap,
  type Taint,
} from '../../../core/kubernetes.js';
import type { Kube } from '../../../platform/kube/api.js';
import { nodePath, pathOf } from '../../../platform/kube/paths.js';
import { serviceLabels } from './gpu-operator.js';
import { KINDS } from './kinds.js';
import { knobAnnotations, type Knobs, type NodeKnob } from './knobs.js';
import { condition } from './status.js';

export interface NodeOptions {
  gpus?: number;
  labels?: StringMap;
  annotations?: StringMap;
  knobs?: Knobs<NodeKnob>;
  taints?: Taint[];
  providerID?: string;
  unschedulable?: boolean;
  finalizers?: string[];
}

export const KARPENTER_FINALIZER = 'karpenter.sh/termination';
const NODE_POOL_LABEL = 'karpenter.sh/nodepool';

/** Registers a Ready node, by default with eight GPUs. */
export function addNode(kube: Kube, name: string, options: NodeOptions = {}): Promise<Node> {
  const { gpus = 8, labels, annotations, knobs, taints, providerID, unschedulable, finalizers } = options;
  const capacity = { cpu: '96', memory: '1Ti', pods: '110', ...(gpus > 0 && { [GPU_RESOURCE]: String(gpus) }) };
  const ownLabels = {
    'kubernetes.io/hostname': name.slice(0, 63).replace(/[.-]+$/, ''),
    'kubernetes.io/os': 'linux',
    ...(gpus > 0 && { 'nvidia.com/gpu.present': 'true', ...serviceLabels(true) }),
  };
  return kube.create<Node>(nodePath(), {
    metadata: {
      name,
      finalizers,
      labels: { ...ownLabels, ...labels },
      annotations: { ...annotations, ...knobAnnotations(knobs) },
    },
    spec: { taints, providerID, unschedulable },
    status: { capacity, allocatable: capacity, conditions: [readyCondition(true)], nodeInfo: { bootID: randomUUID() } },
  });
}

/** A node as Karpenter makes it, with a NodeClaim of the same name. */
export async function addKarpenterNode(
  kube: Kube,
  name: string,
  { nodePool = 'default', ...options }: NodeOptions & { nodePool?: string } = {},
): Promise<Node> {
  const node = await addNode(kube, name, {
    ...options,
    finalizers: [KARPENTER_FINALIZER],
    providerID: options.providerID ?? `sandbox://${name}/${randomUUID()}`,
    labels: { [NODE_POOL_LABEL]: nodePool, ...options.labels },
  });
  await addNodeClaim(kube, name, node);
  return node;
}

export async function addNodeClaim(kube: Kube, name: string, node: Node): Promise<Resource> {
  const { apiVersion, kind } = KINDS.NodeClaim;
  const labels = { [NODE_POOL_LABEL]: node.metadata.labels?.[NODE_POOL_LABEL] ?? 'default' };
  const metadata = { name, labels, finalizers: [KARPENTER_FINALIZER] };
  const spec = { nodeClassRef: { group: 'sandbox.lazaret.dev', kind: 'NodeClass', name: 'default' }, requirements: [] };
  await kube.create(pathOf(KINDS.NodeClaim), { apiVersion, kind, metadata, spec });
  const status = { providerID: node.spec.providerID, nodeName: node.metadata.name };
  return kube.patch<Resource>(`${pathOf(KINDS.NodeClaim, name)}/status`, { status });
}

/** Sets a condition as a kubelet or node-problem-detector would. It stays so: simulated nodes send no heartbeats. */
export function setNodeCondition(kube: Kube, name: string, type: string, status: boolean | 'Unknown'): Promise<Node> {
  const conditions = [condition(type, status, 'Simulated')];
  return kube.patchByKey<Node>(`${nodePath(name)}/status`, { status: { conditions } });
}

export function setKnobs(kube: Kube, name: string, knobs: Knobs<NodeKnob>): Promise<Node> {
  return kube.patch<Node>(nodePath(name), { metadata: { annotations: knobAnnotations(knobs) } });
}

export function readyCondition(ready: boolean): Condition {
  return condition('Ready', ready, ready ? 'KubeletReady' : 'KubeletNotReady');
}
