import { deletionDeadline, hasFinished } from '../../core/drain/pods.js';
import { isReady, type Condition, type Node, type Pod, type Resource } from '../../core/kubernetes.js';
import type { Observation } from '../../core/repair/lifecycle.js';
import { hasRebooted } from '../../core/repair/machine.js';
import type { ProviderRequest } from '../../core/repair/request.js';
import { pathOf, podPath } from '../../platform/kube/paths.js';
import { removePod } from '../../platform/kube/pods.js';
import { jobsOf, manifestOf } from './job-manifest.js';
import { exitOf, hasStarted, obstacleOf, rejectionOf } from './job-pod.js';
import { describeCondition, machineOf, REHEARSAL, REQUEST_LABEL, STRICT, unlessOutOfReach } from './objects.js';
import type { Provider, Tools } from './provider.js';

const SHUTDOWN_MS = 120_000;

/** A Kubernetes Job on the node itself. */
export const job: Provider<'job'> = {
  async send(request, { kube, signal }) {
    await kube.createOnce(pathOf(jobsOf(request)), manifestOf(request), { query: STRICT, signal });
    return undefined;
  },

  async observe(request, tools) {
    const found = await tools.kube.find<Resource>(pathOf(jobsOf(request), request.name), { signal: tools.signal });
    const [pods, node] = await Promise.all([podsOf(request, tools), machineOf(request, tools)]);
    if (!found || found.metadata.deletionTimestamp) return readDeleted(request, found, pods, node);
    const end = found.status?.conditions?.find(
      ({ type, status }) => ['Complete', 'Failed'].includes(type) && status === 'True',
    );
    if (end) return readEnd(request, end, pods, node);
    if (pods.some(hasStarted)) return { state: 'running' };
    return pods.length > 0 ? readWaiting(pods, node) : readPodless(found, tools);
  },

  async withdraw(request, tools) {
    const { kube, signal } = tools;
    // In the foreground, the Job stays until its pod is gone.
    await kube.remove(pathOf(jobsOf(request), request.name), { propagationPolicy: 'Foreground' }, { signal });
    // A Job that someone else deleted may have left its pod behind.
    for (const pod of await podsOf(request, tools)) {
      if (!hasFinished(pod) && !pod.metadata.deletionTimestamp) await removePod(kube, pod, 'delete', signal);
    }
  },

  async rehearse(request, { kube, signal }) {
    await kube.create(pathOf(jobsOf(request)), manifestOf(request), { query: REHEARSAL, signal });
  },
};

function readWaiting(pods: Pod[], node: Node | undefined): Observation {
  if (!node || !isReady(node))
    return { state: 'not-begun', why: 'the node is not Ready, and has not reported on its pod', needsKubelet: true };
  const obstacle = pods.map(obstacleOf).find(Boolean);
  return {
    state: 'not-begun',
    why: obstacle && `its pod cannot start: ${obstacle}`,
    lasting: !!obstacle,
    needsKubelet: true,
  };
}

/** Only an Event tells that admission control refuses the pod. */
async function readPodless({ metadata }: Resource, { kube, signal }: Tools): Promise<Observation> {
  const path = pathOf({ apiVersion: 'v1', plural: 'events', namespace: metadata.namespace });
  const query = { fieldSelector: `involvedObject.uid=${metadata.uid},reason=FailedCreate` };
  const events = await kube.list<{ message: string }>(path, { query, signal }).catch(unlessOutOfReach);
  const why = events?.[0]?.message;
  return { state: 'not-begun', why: why ?? 'the Job has no pod', lasting: why !== undefined };
}

/** An unreachable node never confirms a deletion. Its kubelet will not start a deleted pod, so the ladder may go on. */
function readDeleted(
  request: ProviderRequest,
  job: Resource | undefined,
  pods: Pod[],
  node: Node | undefined,
): Observation {
  const live = pods.filter((pod) => !hasFinished(pod));
  const confirmable = node && (isReady(node) || live.some((pod) => Date.now() < deletionDeadline(pod)));
  if (request.stall && pods.some(hasStarted)) return { state: 'running' };
  if (!confirmable || (!job && live.length === 0)) return { state: 'absent' };
  return request.stall ? { state: 'not-begun', why: request.stall.why } : { state: 'running' };
}

function readEnd(request: ProviderRequest, end: Condition, pods: Pod[], node: Node | undefined): Observation {
  const failed = end.type === 'Failed';
  const exit = pods.map(exitOf).findLast(Boolean);
  const why = exit ? `${exit.why} (${end.reason})` : describeCondition(end);
  // The shutdown may kill the very pod that asked for it, which would leave a failed Job for alerts to find.
  if (request.effect === 'reboot' && hasRebooted(request, node)) return { state: 'succeeded', leftover: failed };
  if (!failed) return { state: 'succeeded' };

  const started = pods.some(hasStarted);
  const rejection = pods.map(rejectionOf).find(Boolean);
  if (rejection && !started) return { state: 'refused', why: `its pod was not admitted: ${rejection}` };
  // Its own deadline has ended it, and has deleted the pod that could not start.
  if (request.stall?.lasting && !started) return { state: 'refused', why: request.stall.why };
  if (request.purpose === 'verify' && exit && !(started && exit.commandRan)) return { state: 'refused', why };
  if (request.effect !== 'reboot') return { state: 'failed', why, inconclusive: !exit || exit.killed };

  const stayedUp =
    Date.now() - Date.parse(end.lastTransitionTime ?? '') > Math.min(SHUTDOWN_MS, request.task.timeout / 4);
  return node && isReady(node) && stayedUp
    ? { state: 'failed', why }
    : { state: 'running', why: `its pod has ended: ${why}` };
}

function podsOf({ name, values }: ProviderRequest, { kube, signal }: Tools): Promise<Pod[]> {
  return kube.list<Pod>(podPath(values.namespace), { query: { labelSelector: `${REQUEST_LABEL}=${name}` }, signal });
}
