/** NVSentinel's janitor. Its requests end for many reasons, and few of them say anything about the machine. */
import { hasFinished } from '../../core/drain/pods.js';
import { conditionOf, isReady, type Pod, type Resource } from '../../core/kubernetes.js';
import type { Observation } from '../../core/repair/lifecycle.js';
import { digest } from '../../core/text.js';
import { podsOn } from '../../platform/kube/pods.js';
import type { KnownController } from './controller.js';
import { lockHolder, otherMaintenance } from './janitor-lock.js';
import { hasStarted, obstacleOf } from './job-pod.js';
import { describeCondition, machineOf } from './objects.js';
import type { RequestFor, Tools } from './provider.js';

type JanitorRequest = RequestFor<'resource'>;

export const JANITOR_KINDS = ['RebootNode', 'TerminateNode', 'GPUReset'];

const DUPLICATE = /already has an active .*\(\w+: (\S+)\)/;
const CONTENTION = /AlreadyUnderMaintenance$|^ResourceContention$/;
/** The cloud may have acted on a call that the janitor gave up on. */
const UNANSWERED = /DeadlineExceeded/;

export const janitor: KnownController = {
  async read(found, checked, request, tools) {
    const { conditions = [], completionTime } = found.status ?? {};
    const contention = conditions.find(({ reason = '' }) => CONTENTION.test(reason));
    if (contention) return { state: 'busy', why: describeCondition(contention), queued: !completionTime };
    if (conditions.length === 0 && checked.state === 'not-begun') return readSilence(found, request, tools);
    return request.task.template.kind === 'GPUReset'
      ? readReset(found, checked, request, tools)
      : readSignal(found, checked, request);
  },

  async afterDeletion(request, tools) {
    const other =
      request.stall?.state === 'busy' &&
      (await otherMaintenance(request, await lockHolder(request.values.node, tools), tools));
    if (other) return { state: 'busy', why: other };
    const isReset = request.task.template.kind === 'GPUReset';
    const pods = isReset ? await resetPods(request.name, request.values.node, tools) : [];
    // On a node that is down, nobody would confirm that the pod has gone.
    const node = pods.every(hasFinished) ? undefined : await machineOf(request, tools);
    if (!node || !isReady(node)) return undefined;
    return {
      state: request.stall && !pods.some(hasStarted) ? 'not-begun' : 'running',
      why: "the reset's pod has not gone",
    };
  },

  // Its webhook is asked before the name is found to be taken.
  readRefusal(error, request) {
    const [why, holder] = DUPLICATE.exec(error.detail) ?? [];
    if (!why) return undefined;
    return holder === request.name ? 'exists' : { state: 'busy', why: `the node ${why}` };
  },

  excludesNode: ({ detail }) => detail.includes('is excluded from janitor operations'),
};

/** It writes no status while it waits for the node's lock, and its first one only after the signal has gone out. */
async function readSilence(found: Resource, request: JanitorRequest, tools: Tools): Promise<Observation> {
  const holder = await lockHolder(request.values.node, tools);
  if (holder && holder !== 'unknown' && holder.uid === found.metadata.uid) return { state: 'running' };
  const other = await otherMaintenance(request, holder, tools);
  if (other) return { state: 'busy', why: other, queued: true };
  return holder === 'unknown'
    ? { state: 'running' }
    : { state: 'not-begun', why: 'the janitor has not taken it up', silent: true };
}

/** A RebootNode or a TerminateNode. */
function readSignal(found: Resource, checked: Observation, request: JanitorRequest): Observation {
  const signal = conditionOf(found, 'SignalSent');
  if (checked.state === 'succeeded' || !signal) return checked;
  const ended = checked.state === 'failed';
  if (signal.status === 'True') {
    // A RebootNode that has signalled does nothing more, even if it cannot be deleted. A TerminateNode deletes a Node.
    const spent = request.withdrawal && request.task.template.kind === 'RebootNode';
    return ended || spent ? { state: 'unconfirmed', why: checked.why } : { state: 'running' };
  }
  const why = describeCondition(signal);
  if (ended) return { state: UNANSWERED.test(why) ? 'unconfirmed' : 'refused', why };
  const manual = conditionOf(found, 'ManualMode');
  if (manual?.status === 'True') return { state: 'not-begun', why: describeCondition(manual), lasting: true };
  const unsent =
    signal.reason === 'Initializing' ? 'the janitor has not got its signal through to the cloud, and logs why' : why;
  return { state: 'not-begun', why: unsent };
}

async function readReset(
  found: Resource,
  checked: Observation,
  { stall }: JanitorRequest,
  tools: Tools,
): Promise<Observation> {
  const complete = conditionOf(found, 'Complete');
  if (checked.state === 'succeeded') return checked;
  const jobCreated = conditionOf(found, 'ResetJobCreated')?.status === 'True';
  // The phase is Failed for a while before the services are restored.
  if (complete?.status === 'True' || found.status?.completionTime) {
    if (stall?.lasting) return { state: 'refused', why: stall.why };
    const why = complete ? [complete.reason, complete.message].filter(Boolean).join(': ') : checked.why;
    return { state: complete?.reason === 'ServiceTeardownTimeoutExceeded' ? 'unfit' : 'failed', why };
  }
  const waiting = found.status?.conditions?.findLast(({ status }) => status === 'False');
  if (!jobCreated && waiting) return { state: 'not-begun', why: describeCondition(waiting), needsKubelet: true };
  const pods =
    jobCreated && waiting?.type === 'ResetJobCompleted'
      ? await resetPods(found.metadata.name, String(found.spec?.nodeName), tools)
      : [];
  const obstacle = pods.map(obstacleOf).find(Boolean);
  if (!obstacle || pods.some(hasStarted)) return { state: 'running' };
  return { state: 'not-begun', why: `its pod cannot start: ${obstacle}`, lasting: true, needsKubelet: true };
}

/** The janitor names the Job after the request, and never stops it. */
async function resetPods(request: string, node: string, { kube, signal }: Tools): Promise<Pod[]> {
  const whole = `${request}-reset-job`;
  const job = whole.length <= 63 ? whole : `${request.slice(0, 38)}-${digest(request, 8)}-reset-job`;
  const pods = await podsOn(kube, node, signal);
  return pods.filter(
    ({ metadata }) =>
      metadata.labels?.['job-name'] === job || metadata.ownerReferences?.some(({ name }) => name === job),
  );
}
