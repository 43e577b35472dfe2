import { formatDuration } from '../../core/duration.js';
import { isReady } from '../../core/kubernetes.js';
import { Cluster } from '../cluster.js';
import { DAEMON_SETS, isServing, nameOf, NETWORK_POLICIES, PODS, startErrorOf, type FullPod } from '../objects.js';
import type { Placement } from './participants.js';
import { listenerPod, listenerSet, openPolicy, PART_LABEL } from './pods.js';
import type { Probe } from './probe.js';

/** Each node is in one of these. */
export interface Listeners {
  listeners: Map<string, FullPod>;
  noAddress: string[];
  untested: Map<string, string>;
}

const READ_ONE_BY_ONE = 8;

export async function startListeners(probe: Probe, nodes: string[], placement: Placement): Promise<Listeners> {
  // A pod that admission refuses the DaemonSet controller would show only as a long silence.
  await probe.create(PODS, listenerPod(probe, placement), { dryRun: 'All' });
  await probe.create(NETWORK_POLICIES, openPolicy(probe));
  await probe.create(DAEMON_SETS, listenerSet(probe, placement));

  const stepsLeft = (pods: FullPod[]): number => {
    const found = byNode(pods);
    return nodes.reduce((sum, node) => sum + stepsLeftFor(found.get(node)), 0);
  };
  const pods = byNode(await probe.awaitPods(stepsLeft, probe.settings.timeout));

  const result: Listeners = { listeners: new Map(), noAddress: [], untested: new Map() };
  const waited = formatDuration(probe.settings.timeout);
  const stuck = new Map<string, FullPod>();
  for (const node of nodes) {
    const pod = pods.get(node);
    if (!pod) result.untested.set(node, `no listener was created and scheduled in ${waited}`);
    else if (isListening(pod)) result.listeners.set(node, pod);
    else if (troubleWith(pod) ?? pod.status?.podIP) {
      result.untested.set(node, `the listener ${troubleWith(pod) ?? `was not Ready in ${waited}`}`);
    } else stuck.set(node, pod);
  }
  if (stuck.size === 0) return result;

  const [pulling, ready] = await Promise.all([podsThatPulled(probe), readyAmong([...stuck.keys()], probe)]);
  for (const [node, { metadata }] of stuck) {
    if (!ready.has(node)) result.untested.set(node, 'the node went down during the probe');
    else if (pulling.has(metadata.uid)) result.untested.set(node, `the image was not pulled in ${waited}`);
    else result.noAddress.push(node);
  }
  return result;
}

/** The nodes that are still Ready, and whose listener has run all along. */
export async function stillListening(probe: Probe, listeners: Map<string, FullPod>): Promise<Set<string>> {
  const [pods, ready] = await Promise.all([probe.pods(), readyAmong([...listeners.keys()], probe)]);
  const running = new Set(pods.filter(isListening).map(({ metadata }) => metadata.uid));
  return new Set(
    [...listeners].filter(([node, pod]) => ready.has(node) && running.has(pod.metadata.uid)).map(([node]) => node),
  );
}

/** What keeps a probe's pod from running, if that is not just time. */
export function troubleWith(pod: FullPod): string | undefined {
  const startError = startErrorOf(pod);
  if (startError) return `cannot start: ${startError}`;
  if (pod.status?.phase === 'Failed') return `was stopped by the kubelet: ${pod.status.reason ?? 'it failed'}`;
  return pod.status?.containerStatuses?.some(({ restartCount, state }) => restartCount || state?.terminated)
    ? 'exited'
    : undefined;
}

function isListening(pod: FullPod): boolean {
  return isServing(pod) && !!pod.status?.podIP && !troubleWith(pod);
}

function stepsLeftFor(pod: FullPod | undefined): number {
  if (!pod) return 2;
  return isListening(pod) || troubleWith(pod) ? 0 : 1;
}

function byNode(pods: FullPod[]): Map<string | undefined, FullPod> {
  const listeners = pods.filter(({ metadata }) => metadata.labels?.[PART_LABEL] === 'listener');
  return new Map(listeners.map((pod) => [pod.spec.nodeName, pod]));
}

/** The kubelet reports a pod's address only after the pull, but starts the pull only once the pod has one. */
async function podsThatPulled(probe: Probe): Promise<Set<string>> {
  const query = { fieldSelector: 'reason=Pulling' };
  const events = await probe.list<{ involvedObject: { uid: string } }>({ apiVersion: 'v1', plural: 'events' }, query);
  return new Set(events.map(({ involvedObject }) => involvedObject.uid));
}

async function readyAmong(names: string[], { kube, signal }: Probe): Promise<Set<string>> {
  const now = new Cluster(kube, signal);
  const nodes =
    names.length > READ_ONE_BY_ONE
      ? await now.nodes()
      : (await Promise.all(names.map((name) => now.nodes(name)))).flat();
  return new Set(nodes.filter(isReady).map(nameOf));
}
