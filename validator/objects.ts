/** The parts of Kubernetes objects that only the validator reads. */
import { conditionOf, type Condition, type KubeObject } from '../core/kubernetes.js';
import type { Collection } from '../platform/kube/paths.js';

export const NAMESPACES = { apiVersion: 'v1', plural: 'namespaces' };
export const NODES = { apiVersion: 'v1', plural: 'nodes' };
export const PODS = { apiVersion: 'v1', plural: 'pods' };
export const DAEMON_SETS = { apiVersion: 'apps/v1', plural: 'daemonsets' };
export const DEPLOYMENTS = { apiVersion: 'apps/v1', plural: 'deployments' };
export const NETWORK_POLICIES: Collection = { apiVersion: 'networking.k8s.io/v1', plural: 'networkpolicies' };

export interface ContainerStatus {
  restartCount?: number;
  state?: {
    running?: object;
    waiting?: { reason?: string; message?: string };
    terminated?: { exitCode: number; reason?: string; message?: string };
  };
}

export interface FullPod extends KubeObject {
  spec: { nodeName?: string };
  status?: {
    phase?: string;
    reason?: string;
    podIP?: string;
    conditions?: Condition[];
    containerStatuses?: ContainerStatus[];
    initContainerStatuses?: ContainerStatus[];
  };
}

export interface Deployment extends KubeObject {
  metadata: KubeObject['metadata'] & { generation?: number };
  spec: {
    replicas?: number;
    paused?: boolean;
    strategy?: { rollingUpdate?: { maxUnavailable?: number | string; maxSurge?: number | string } };
    template: { spec: { containers: { image?: string }[] } };
  };
  status?: {
    observedGeneration?: number;
    replicas?: number;
    readyReplicas?: number;
    updatedReplicas?: number;
    conditions?: Condition[];
  };
}

export function nameOf({ metadata }: KubeObject): string {
  return metadata.namespace ? `${metadata.namespace}/${metadata.name}` : metadata.name;
}

/** A pod that is being deleted may still say that it is Ready. */
export function isServing(pod: FullPod): boolean {
  return conditionOf(pod, 'Ready')?.status === 'True' && !pod.metadata.deletionTimestamp;
}

export function containersOf({ status }: FullPod): ContainerStatus[] {
  return [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])];
}

/** Why a container cannot start, as `ImagePullBackOff`. One that is merely starting has no reason. */
export function startErrorOf(pod: FullPod): string | undefined {
  return containersOf(pod)
    .map(({ state }) => state?.waiting?.reason)
    .find((reason) => reason && reason !== 'ContainerCreating' && reason !== 'PodInitializing');
}
