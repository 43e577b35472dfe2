import type { Condition, Resource } from '../../../../core/kubernetes.js';
import { digest } from '../../../../core/text.js';
import { pathOf } from '../../../../platform/kube/paths.js';
import { serviceLabels } from '../gpu-operator.js';
import { KINDS } from '../kinds.js';
import { Reporter } from '../reporter.js';
import { RESET_VARIABLE } from '../reset-pods.js';
import { condition, timestamp } from '../status.js';
import type { Task } from '../task.js';
import { takeLock } from './lock.js';
import { gpusIn, NAMESPACE, nodeOf, ownedBy, whenAtWork } from './requests.js';

const KIND = KINDS.GPUReset;
const FINALIZER = 'janitor.dgxc.nvidia.com/finalizer';
const JOBS = { apiVersion: 'batch/v1', plural: 'jobs', namespace: NAMESPACE };
const POLL_MS = 250;
const IN_PROGRESS = { phase: 'InProgress' };

/** Stops the node's GPU services, runs a Job that resets, and starts the services again. Manual mode does not hold it. */
export async function serveReset(task: Task, request: Resource): Promise<void> {
  const reporter = new Reporter(task, KIND, request);
  // Complete is True for a failure too.
  const fail = (reason: string, message: string): Promise<void> =>
    reporter.finish({ phase: 'Failed' }, condition('Complete', true, reason, message));

  const holder = await takeLock(task, KIND, request);
  if (holder) return fail('GPUAlreadyUnderMaintenance', `${holder} is active for this node`);
  await task.setFinalizer(KIND, request, FINALIZER, true);
  await reporter.write({ phase: 'Pending', startTime: timestamp() }, condition('Ready', true, 'ReadyForReset'));
  await reporter.write(IN_PROGRESS, condition('ServicesTornDown', false, 'TearingDownServices'));
  if (!(await switchServices(task, request, false))) return fail('NodeNotFound', 'Target node not found');
  await startJob(task, request, reporter);

  const ended = await awaitJob(task, request);
  // This leaves the services off, until the request is deleted.
  if (!ended) return fail('ResetJobNotFound', 'The reset Job was not found');
  const failed = ended.reason === 'ResetJobFailed';
  // The phase Failed is not yet final here.
  await reporter.write(failed ? { phase: 'Failed' } : {}, ended);
  await reporter.write(IN_PROGRESS, condition('ServicesRestored', false, 'RestoringServices'));
  if (!(await switchServices(task, request, true))) return fail('NodeNotFound', 'Target node not found');
  await reporter.write({}, condition('ServicesRestored', true, 'ServiceRestoreSucceeded'));
  if (failed) return fail('ResetJobFailed', 'GPU reset failed');
  await reporter.finish({ phase: 'Succeeded' }, condition('Complete', true, 'GPUResetSucceeded'));
}

/** The finalizer needs the lock again, and starts the services even under a reset that still runs. */
export async function finalizeReset(task: Task, request: Resource): Promise<void> {
  await takeLock(task, KIND, request);
  const restoring = condition('Terminating', true, 'FinalizerRestoringServices');
  await new Reporter(task, KIND, request).write({ phase: 'Terminating' }, restoring);
  await switchServices(task, request, true);
  await task.setFinalizer(KIND, request, FINALIZER, false);
}

/** What garbage collection does once the request has gone. The Job's pod takes longer still. */
export async function collectJob(task: Task, request: Resource): Promise<void> {
  await task.call((kube) => kube.remove(pathOf(JOBS, jobNameOf(request)), { propagationPolicy: 'Background' }));
}

async function switchServices(task: Task, request: Resource, on: boolean): Promise<boolean> {
  await whenAtWork(task, request);
  return task.updateNode(nodeOf(request), () => ({ metadata: { labels: serviceLabels(on) } }));
}

async function startJob(task: Task, request: Resource, reporter: Reporter): Promise<void> {
  const name = jobNameOf(request);
  await reporter.write(
    { jobRef: { kind: 'Job', name, namespace: NAMESPACE } },
    condition('ServicesTornDown', true, 'ServiceTeardownSucceeded'),
    condition('ResetJobCreated', false, 'CreatingResetJob'),
  );
  const env = [{ name: RESET_VARIABLE, value: gpusIn(request).join() }];
  const pod = {
    nodeName: nodeOf(request),
    restartPolicy: 'OnFailure',
    tolerations: [{ operator: 'Exists' }],
    containers: [{ name: 'gpu-reset', image: 'simulated', env }],
  };
  const metadata = { name, ownerReferences: [{ ...ownedBy(KIND, request), controller: true }] };
  const spec = { backoffLimit: 2, activeDeadlineSeconds: 300, template: { spec: pod } };
  await task.call((kube) => kube.createOnce(pathOf(JOBS), { metadata, spec }));
  await reporter.write(
    {},
    condition('ResetJobCreated', true, 'ResetJobCreationSucceeded'),
    condition('ResetJobCompleted', false, 'ResetJobRunning'),
  );
}

/** Undefined if someone deletes the Job. */
async function awaitJob(task: Task, request: Resource): Promise<Condition | undefined> {
  for (; ; await task.sleep(POLL_MS)) {
    const job = await task.call((kube) => kube.find<Resource>(pathOf(JOBS, jobNameOf(request))));
    if (job && !job.status?.succeeded && !job.status?.failed) continue;
    await whenAtWork(task, request);
    if (job?.status?.succeeded) return condition('ResetJobCompleted', true, 'ResetJobSucceeded');
    return job && condition('ResetJobCompleted', true, 'ResetJobFailed', 'GPU reset failed');
  }
}

function jobNameOf({ metadata: { name } }: Resource): string {
  const plain = `${name}-reset-job`;
  return plain.length <= 63 ? plain : `${name.slice(0, 38)}-${digest(name, 8)}-reset-job`;
}
