import { EventEmitter } from 'node:events';
import { timeText } from '../../../core/duration.js';
import {
  GPU_RESOURCE,
  isReady,
  type Condition,
  type Node,
  type Pod,
  type StringMap,
} from '../../../core/kubernetes.js';
import type { Effect } from '../../../core/policy.js';
import { takesNodeDown } from '../../../core/repair/request.js';
import type { Clock } from './clock.js';

interface Changes {
  /** Any change of a Node, by anyone. */
  node: [name: string, after: Node | undefined];
  /** A pod or a request of this node has changed. */
  stirred: [node: string];
  /** What Lazaret does. `since` is when the activity that does it began. */
  patched: [before: Node, after: Node, since: number];
  podRemoved: [pod: Pod, since: number];
  requested: [work: Work, since: number];
  /** The machine has gone down for it. */
  landed: [work: Work];
}

/** Evictions of a pod with this label are refused, as by a PodDisruptionBudget. */
export const PROTECTED_LABEL = 'simulation.lazaret.dev/protected';

const GRACE_SECONDS = 30;
const SHUTDOWN_MS = 5000;

/** What the API server would hold, with kubelets. Nodes and pods are replaced, never changed in place. */
export class Cluster extends EventEmitter<Changes> {
  readonly nodes = new Map<string, Node>();
  readonly pods = new Map<string, Pod>();
  readonly requests = new Map<string, Work>();
  /** The reboots and replacements that the cloud has been told of, and has not finished. */
  readonly signals = new Set<Work>();
  /** The nodes for which someone else has the janitor at work. */
  readonly locked = new Set<string>();
  janitorDown = false;
  private serial = 0;

  constructor(private readonly clock: Clock) {
    super();
  }

  addNode(name: string, labels: StringMap): void {
    const conditions = [{ type: 'Ready', status: 'True', lastTransitionTime: timeText(this.clock.now) }];
    this.putNode({
      metadata: { name, labels, annotations: {}, ...this.identity() },
      spec: {},
      status: { conditions, allocatable: { [GPU_RESOURCE]: '8' }, nodeInfo: { bootID: `boot-${this.serial}` } },
    });
  }

  /** Changes the Node, if there is one, by a JSON merge patch. */
  patchNode(name: string, patch: object): Node | undefined {
    const node = this.nodes.get(name);
    return node && this.putNode(merge(node, patch));
  }

  setReady(name: string, ready: boolean, { rebooted = false } = {}): void {
    const node = this.nodes.get(name);
    if (!node || (isReady(node) === ready && !rebooted)) return;
    const condition = {
      type: 'Ready',
      status: ready ? 'True' : 'Unknown',
      lastTransitionTime: timeText(this.clock.now),
    };
    const nodeInfo = rebooted ? { bootID: `boot-${++this.serial}` } : {};
    this.patchNode(name, { status: { conditions: [condition], nodeInfo } });
    for (const pod of this.podsOn(name)) this.finishTermination(pod.metadata.uid);
  }

  /** Its pods and the requests that it owns go with it. */
  deleteNode(name: string): void {
    for (const pod of this.podsOn(name)) this.pods.delete(pod.metadata.uid);
    for (const work of this.requests.values()) if (work.node === name) this.requests.delete(work.name);
    this.nodes.delete(name);
    this.emit('node', name, undefined);
    this.emit('stirred', name);
  }

  /** Work that has begun cannot be stopped. Its controller keeps the request until it is over, but the janitor does not. */
  deleteRequest(name: string): void {
    const work = this.requests.get(name);
    if (work?.phase === 'Running' && !takesNodeDown(work)) work.deleted = true;
    else this.requests.delete(name);
  }

  stands(work: Work): boolean {
    return this.requests.get(work.name) === work && this.nodes.get(work.node)?.metadata.uid === work.nodeUid;
  }

  updateRequest(work: Work, status: Pick<Work, 'phase' | 'conditions'>): void {
    Object.assign(work, status, { version: work.version + 1, ran: work.ran || status.phase === 'Running' });
    this.emit('stirred', work.node);
  }

  podsOn(node: string): Pod[] {
    return [...this.pods.values()].filter((pod) => pod.spec.nodeName === node);
  }

  /** Returns its UID. */
  addPod(nodeName: string, ownerKind: string, metadata: Partial<Pod['metadata']> = {}): string {
    const identity = this.identity();
    const ownerReferences = [{ apiVersion: 'apps/v1', kind: ownerKind, name: 'owner', uid: 'owner', controller: true }];
    this.pods.set(identity.uid, {
      metadata: { name: identity.uid, namespace: 'default', ownerReferences, ...identity, ...metadata },
      spec: { nodeName, containers: [{}] },
      status: { phase: 'Running' },
    });
    this.emit('stirred', nodeName);
    return identity.uid;
  }

  /** With `null` the pod goes. */
  patchPod(uid: string, patch: object | null): void {
    const pod = this.pods.get(uid);
    if (!pod) return;
    if (patch) this.pods.set(uid, merge(pod, patch));
    else this.pods.delete(uid);
    this.emit('stirred', pod.spec.nodeName ?? '');
  }

  terminatePod({ metadata }: Pod): void {
    if (metadata.deletionTimestamp) return;
    const deletionTimestamp = timeText(this.clock.now + GRACE_SECONDS * 1000);
    this.patchPod(metadata.uid, { metadata: { deletionTimestamp, deletionGracePeriodSeconds: GRACE_SECONDS } });
    this.clock.after(SHUTDOWN_MS, () => this.finishTermination(metadata.uid));
  }

  private finishTermination(uid: string): void {
    const pod = this.pods.get(uid);
    const node = this.nodes.get(pod?.spec.nodeName ?? '');
    if (pod?.metadata.deletionTimestamp && node && isReady(node)) this.patchPod(uid, null);
  }

  private putNode(node: Node): Node {
    const stored = { ...node, metadata: { ...node.metadata, resourceVersion: String(++this.serial) } };
    this.nodes.set(node.metadata.name, stored);
    this.emit('node', node.metadata.name, stored);
    return stored;
  }

  private identity(): Pick<Node['metadata'], 'uid' | 'resourceVersion' | 'creationTimestamp'> {
    return { uid: `uid-${++this.serial}`, resourceVersion: '1', creationTimestamp: timeText(this.clock.now) };
  }
}

export function merge<T>(target: T, patch: unknown): T {
  if (typeof patch !== 'object' || Array.isArray(patch)) return patch as T;
  const merged = { ...target } as Record<string, unknown>;
  for (const [key, value] of Object.entries(patch ?? {})) {
    if (value === null) delete merged[key];
    else merged[key] = merge(merged[key], value);
  }
  return merged as T;
}

/** A request to any provider. */
export interface Work {
  name: string;
  node: string;
  nodeUid: string;
  action: string;
  /** Only repairs have one. */
  effect?: Effect;
  gpus: string[];
  version: number;
  phase: 'Pending' | 'Running' | 'Succeeded' | 'Failed';
  conditions?: Condition[];
  ran?: boolean;
  /** It was deleted while running, and goes once it has finished. */
  deleted?: true;
}

/** How a request is going to turn out. */
export interface Fate {
  startsAfter: number;
  takes: number;
  /** What its provider says. Whether a reboot or a replacement happens is up to `isLost`. */
  succeeds: boolean;
  /** Called as it finishes. */
  onFinish?: () => void;

  // The rest is for reboots and replacements.
  /** What the janitor waits for, or ends the request with. `lock` and `busy` are someone else's maintenance. */
  obstacle?: 'approval' | 'cloud' | 'refusal' | 'lock' | 'busy';
  /** From the signal until the machine goes down. */
  landsAfter?: number;
  /** The signal goes out, and nothing comes of it. */
  isLost?: boolean;
  /** From the signal until the janitor ends the request, whatever the machine has done. */
  givesUpAfter?: number;
  staysReady?: boolean;
}
