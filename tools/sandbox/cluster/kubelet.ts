import { hasFinished, PURPOSE_LABEL } from '../../../core/drain/pods.js';
import { isReady, type Pod } from '../../../core/kubernetes.js';
import { podPath } from '../../../platform/kube/paths.js';
import { Devices, DEVICES_ANNOTATION, devicesAnnotation, gpusWantedBy } from './devices.js';
import { milliseconds, podKnobs } from './knobs.js';
import { reboot, repair } from './machine.js';
import { endedStatus, runningStatus } from './pod-status.js';
import { isProbePod, probeStatus } from './probe-pods.js';
import type { Simulation } from './simulation.js';
import type { Task } from './task.js';
import { succeeds } from './verdict.js';

/** The kubelets of all nodes: they start, end and remove pods, but only while their node is Ready. */
export function startKubelets(simulation: Simulation): void {
  const devices = new Devices();
  simulation.control<Pod>({
    kind: { apiVersion: 'v1', plural: 'pods' },
    wants(pod) {
      const deleted = pod.metadata.deletionTimestamp !== undefined;
      if (!pod.spec.nodeName || (hasFinished(pod) && !deleted)) return false;
      return JSON.stringify([deleted, podKnobs(pod)]);
    },
    run: (task, pod) => (pod.metadata.deletionTimestamp ? removePod(task, pod) : runPod(task, pod, devices)),
    onChange(before, after) {
      const stillRuns = after && !hasFinished(after);
      if (before && (!stillRuns || before.metadata.uid !== after.metadata.uid)) devices.release(before);
      if (stillRuns) devices.observe(after);
    },
  });
}

async function runPod(task: Task, pod: Pod, devices: Devices): Promise<void> {
  if (isProbePod(pod)) return setStatus(task, pod, await probeStatus(task, pod));
  const knobs = podKnobs(pod);
  const unlisted = gpusWantedBy(pod) > 0 && pod.metadata.annotations?.[DEVICES_ANNOTATION] === undefined;
  if (unlisted && knobs.devices !== 'false') {
    await untilNodeIsReady(task, pod);
    const { namespace, name, uid } = pod.metadata;
    const annotations = devicesAnnotation(devices.assign(pod, nodeOf(pod)));
    await task.call((kube) => kube.patch(podPath(namespace, name), { metadata: { uid, annotations } }));
  }
  await setStatus(task, pod, runningStatus(pod, knobs.ready !== 'false'));
  const succeeded = await doWork(task, pod);
  await setStatus(task, pod, endedStatus(pod, succeeded));
}

/** Lazaret's own Job pods follow their node's knobs, and all others their own. */
async function doWork(task: Task, pod: Pod): Promise<boolean> {
  const purpose = pod.metadata.labels?.[PURPOSE_LABEL];
  if (purpose === 'repair') return repair(task, nodeOf(pod), reboot);
  if (purpose === 'verify' || purpose === 'collect-logs') return succeeds(task, nodeOf(pod), purpose);
  const knobs = podKnobs(pod);
  await task.sleep(milliseconds(knobs['run-for']));
  return knobs['ends-as'] !== 'Failed';
}

async function removePod(task: Task, pod: Pod): Promise<void> {
  const { namespace, name, uid, finalizers } = pod.metadata;
  await task.sleep(milliseconds(podKnobs(pod)['terminate-ms']));
  // The Job controller may keep its finalizer on a pod until that has ended.
  if (finalizers?.length && !hasFinished(pod)) await setStatus(task, pod, endedStatus(pod, false));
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
