import { hasFinished } from '../../../core/drain/pods.js';
import { isReady, type Pod } from '../../../core/kubernetes.js';
import { podPath } from '../../../platform/kube/paths.js';
import { Devices, DEVICES_ANNOTATION, devicesAnnotation, gpusWantedBy } from './devices.js';
import { isLazaretJobPod, runJobPod } from './job-pods.js';
import { milliseconds, podKnobs } from './knobs.js';
import type { Monitor } from './monitor.js';
import { endedStatus, exitOf, runningStatus } from './pod-status.js';
import { isProbePod, probeStatus } from './probe-pods.js';
import { isResetPod, resetGpus, stopReset } from './reset-pods.js';
import type { Simulation } from './simulation.js';
import type { Task } from './task.js';

/** The kubelets of all nodes: they start, end and remove pods, but only while their node is Ready. */
export function startKubelets(simulation: Simulation, monitor: Monitor): void {
  const devices = new Devices();
  simulation.control<Pod>({
    kind: { apiVersion: 'v1', plural: 'pods' },
    wants(pod) {
      const deleted = pod.metadata.deletionTimestamp !== undefined;
      if (!pod.spec.nodeName || (hasFinished(pod) && !deleted)) return false;
      return JSON.stringify([deleted, podKnobs(pod)]);
    },
    run: (task, pod) => (pod.metadata.deletionTimestamp ? removePod(task, pod) : runPod(task, pod, devices, monitor)),
    onChange(before, after) {
      const stillRuns = after && !hasFinished(after);
      if (before && (!stillRuns || before.metadata.uid !== after.metadata.uid)) devices.release(before);
      if (stillRuns) devices.observe(after);
    },
  });
}

async function runPod(task: Task, pod: Pod, devices: Devices, monitor: Monitor): Promise<void> {
  if (isProbePod(pod)) return setStatus(task, pod, await probeStatus(task, pod));
  const knobs = podKnobs(pod);
  const unlisted = gpusWantedBy(pod) > 0 && pod.metadata.annotations?.[DEVICES_ANNOTATION] === undefined;
  if (unlisted && knobs.devices !== 'false') {
    await untilNodeIsReady(task, pod);
    const { namespace, name, uid } = pod.metadata;
    const annotations = devicesAnnotation(devices.assign(pod, nodeOf(pod)));
    await task.call((kube) => kube.patch(podPath(namespace, name), { metadata: { uid, annotations } }));
  }
  const report = (status: object): Promise<void> => setStatus(task, pod, status);
  if (isLazaretJobPod(pod)) {
    await untilNodeIsReady(task, pod);
    return runJobPod(task, pod, report);
  }
  await report(runningStatus(pod, knobs.ready !== 'false'));
  if (isResetPod(pod)) return report(await resetGpus(task, pod, monitor));
  await task.sleep(milliseconds(knobs['run-for']));
  await report(endedStatus(pod, exitOf(knobs['ends-as'] !== 'Failed')));
}

async function removePod(task: Task, pod: Pod): Promise<void> {
  const { namespace, name, uid, finalizers } = pod.metadata;
  await task.sleep(milliseconds(podKnobs(pod)['terminate-ms']));
  if (isResetPod(pod)) await stopReset(task, pod);
  // The Job controller may keep its finalizer on a pod until that has ended.
  if (finalizers?.length && !hasFinished(pod)) await setStatus(task, pod, endedStatus(pod, exitOf(false)));
  await untilNodeIsReady(task, pod);
  await task.call((kube) => kube.remove(podPath(namespace, name), { gracePeriodSeconds: 0, preconditions: { uid } }));
}

async function setStatus(task: Task, pod: Pod, status: object): Promise<void> {
  const { namespace, name, uid } = pod.metadata;
  await untilNodeIsReady(task, pod);
  await task.call((kube) => kube.patchByKey(`${podPath(namespace, name)}/status`, { metadata: { uid }, status }));
}

function untilNodeIsReady(task: Task, pod: Pod): Promise<void> {
  return task.untilNode(nodeOf(pod), (node) => node !== undefined && isReady(node));
}

function nodeOf(pod: Pod): string {
  return pod.spec.nodeName ?? '';
}
