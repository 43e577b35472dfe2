/** The parts of Kubernetes objects that decisions read, as they come over the wire. */

export type StringMap = Record<string, string>;

export interface ObjectMeta {
  name: string;
  namespace?: string;
  uid: string;
  resourceVersion: string;
  creationTimestamp: string;
  deletionTimestamp?: string;
  deletionGracePeriodSeconds?: number;
  labels?: StringMap;
  annotations?: StringMap;
  finalizers?: string[];
  ownerReferences?: { apiVersion: string; kind: string; name: string; uid: string; controller?: boolean }[];
}

export interface KubeObject {
  metadata: ObjectMeta;
}

export interface Condition {
  type: string;
  status: string;
  reason?: string;
  message?: string;
  lastTransitionTime?: string;
  lastHeartbeatTime?: string | null;
}

export interface Taint {
  key: string;
  value?: string;
  effect: string;
}

export interface Node extends KubeObject {
  spec: { unschedulable?: boolean; taints?: Taint[]; providerID?: string };
  status?: {
    conditions?: Condition[];
    capacity?: StringMap;
    allocatable?: StringMap;
    nodeInfo?: { bootID?: string; systemUUID?: string };
    volumesAttached?: { name: string }[];
    volumesInUse?: string[];
  };
}

export interface Container {
  resources?: { limits?: StringMap; requests?: StringMap };
}

export interface Pod extends KubeObject {
  spec: {
    nodeName?: string;
    containers: Container[];
    initContainers?: Container[];
    restartPolicy?: string;
    activeDeadlineSeconds?: number;
    terminationGracePeriodSeconds?: number;
    volumes?: { name?: string; emptyDir?: object; ephemeral?: object; persistentVolumeClaim?: { claimName: string } }[];
    resourceClaims?: object[];
    tolerations?: Partial<Taint>[];
  };
  status?: { phase?: string; conditions?: Condition[] };
}

/** Any object that reports through conditions or a phase. */
export interface Resource extends KubeObject {
  spec?: Record<string, unknown>;
  status?: { conditions?: Condition[]; phase?: string; completionTime?: string; [field: string]: unknown };
}

export const GPU_RESOURCE = 'nvidia.com/gpu';

export function conditionOf(object: { status?: { conditions?: Condition[] } }, type: string): Condition | undefined {
  return object.status?.conditions?.find((condition) => condition.type === type);
}

export function isReady(node: Node): boolean {
  return conditionOf(node, 'Ready')?.status === 'True';
}

export function bootIdOf(node: Node): string {
  return node.status?.nodeInfo?.bootID ?? '';
}

export function gpusOf(node: Node): number {
  return countOf(node.status?.allocatable?.[GPU_RESOURCE]);
}

/** A GPU that its device plugin calls unhealthy is not allocatable, but stays in the capacity. */
export function installedGpusOf(node: Node): number {
  return Math.max(countOf(node.status?.capacity?.[GPU_RESOURCE]), gpusOf(node));
}

/** A quantity of devices. The API server writes 1000 as `1k`. */
export function countOf(quantity = '0'): number {
  return Number(quantity.replace(/k$/, 'e3').replace(/M$/, 'e6')) || 0;
}

export function isControlPlane(node: Node): boolean {
  const labels = node.metadata.labels ?? {};
  return 'node-role.kubernetes.io/control-plane' in labels || 'node-role.kubernetes.io/master' in labels;
}

export type StatusCheck = { condition: string; status: string } | { phase: string };

export function meets(resource: Resource, check: StatusCheck): boolean {
  if ('phase' in check) return resource.status?.phase === check.phase;
  return conditionOf(resource, check.condition)?.status === check.status;
}
