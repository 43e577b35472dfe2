import type { KubeObject, Pod } from '../../../core/kubernetes.js';
import { pathOf } from '../../../platform/kube/paths.js';
import { allows, type NetworkPolicy, type Party } from '../../../validator/network-policy.js';
import { NETWORK_POLICIES } from '../../../validator/objects.js';
import { EXIT, PART_LABEL } from '../../../validator/probe/pods.js';
import { nodeKnob } from './knobs.js';
import { runningStatus } from './pod-status.js';
import type { Task } from './task.js';
import { latestTurn } from './verdict.js';

type Container = Pod['spec']['containers'][number] & { name: string; image: string; command: string[] };

const ADDRESSES = 2 ** 16;
const listeners = new Map<string, Pod>();
let addressesGiven = 0;

export function isProbePod({ metadata }: Pod): boolean {
  return metadata.labels?.[PART_LABEL] !== undefined;
}

/** What becomes of a pod of `lazaret validate`, given the `network` knobs and the NetworkPolicies. Nothing is dialled. */
export async function probeStatus(task: Task, pod: Pod): Promise<object> {
  const network = await networkOf(task, pod);
  if (network === 'no-ip') return statusIn(pod, 'Pending', { waiting: { reason: 'ContainerCreating' } });
  if (network === 'no-image') return statusIn(pod, 'Pending', { waiting: { reason: 'ImagePullBackOff' } });
  if (pod.metadata.labels?.[PART_LABEL] === 'listener') {
    const number = ++addressesGiven % ADDRESSES;
    const podIP = `10.244.${number >> 8}.${number & 255}`;
    listeners.set(podIP, pod);
    return { ...runningStatus(pod, true), podIP };
  }

  const [port, , ...addresses] = containerOf(pod).command.slice(5);
  const answers = await Promise.all(addresses.map((address) => connects(task, pod, network, address, Number(port))));
  const message = addresses.filter((_address, index) => !answers[index]).join('\n');
  const terminated = { exitCode: message ? EXIT.noConnection : 0, message };
  return statusIn(pod, message ? 'Failed' : 'Succeeded', { terminated });
}

async function connects(task: Task, dialer: Pod, network: string, address: string, port: number): Promise<boolean> {
  const { namespace } = dialer.metadata;
  const listener = listeners.get(address);
  if (!listener || [network, await networkOf(task, listener)].includes('broken')) return false;
  if (network === 'no-policies') return true;
  const policies = await task.call((kube) => kube.list<NetworkPolicy>(pathOf({ ...NETWORK_POLICIES, namespace })));
  const traffic = { from: partyOf(dialer), to: partyOf(listener), port, protocol: 'TCP' };
  return allows(policies, 'egress', traffic) !== 'no' && allows(policies, 'ingress', traffic) !== 'no';
}

async function networkOf(task: Task, pod: Pod): Promise<string> {
  const node = await task.readNode(pod.spec.nodeName ?? '');
  return node ? nodeKnob(node, 'network', latestTurn(node, 'repair')) : 'broken';
}

function partyOf({ metadata: { namespace = '', labels = {} } }: KubeObject): Party {
  return { namespace, labels, namespaceLabels: { 'kubernetes.io/metadata.name': namespace } };
}

function containerOf(pod: Pod): Container {
  return pod.spec.containers[0] as Container;
}

function statusIn(pod: Pod, phase: string, state: object): object {
  const { name, image } = containerOf(pod);
  return { phase, containerStatuses: [{ name, image, ready: false, restartCount: 0, state }] };
}
