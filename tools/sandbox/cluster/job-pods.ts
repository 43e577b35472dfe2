import { PURPOSE_LABEL } from '../../../core/drain/pods.js';
import { bootIdOf, type Pod } from '../../../core/kubernetes.js';
import { nodeKnob } from './knobs.js';
import { reboot, repair } from './machine.js';
import { endedStatus, exitOf, runningStatus, waitingStatus } from './pod-status.js';
import type { Task } from './task.js';
import { succeeds, takeTurn } from './verdict.js';

const PULL_BACKOFF_MS = 200;
const NO_COMMAND = { exitCode: 127, reason: 'Error', message: 'sh: nsenter: not found' };
/** What a kubelet says, after a boot, of a container that ran before it. */
const LOST_IN_REBOOT = { exitCode: 255, reason: 'Unknown' };

type Report = (status: object) => Promise<void>;

export function isLazaretJobPod(pod: Pod): boolean {
  return ['repair', 'verify', 'collect-logs'].includes(purposeOf(pod));
}

/** The pods of Lazaret's own Jobs follow their node's knobs. */
export async function runJobPod(task: Task, pod: Pod, report: Report): Promise<void> {
  const nodeName = pod.spec.nodeName ?? '';
  const node = await task.readNode(nodeName);
  if (!node) return;
  const turn = takeTurn(node, 'job-pod');
  const fate = (): string => nodeKnob(task.latest(node), 'job-pod', turn);
  if (fate() === 'no-image') {
    await failToPull(task, pod, report);
    await task.untilNode(nodeName, () => fate() !== 'no-image');
  }
  if (fate() === 'no-command') return report(endedStatus(pod, NO_COMMAND));

  await report(runningStatus(pod, true));
  const purpose = purposeOf(pod);
  const isCheck = purpose === 'verify' || purpose === 'collect-logs';
  const succeeded = await (isCheck ? succeeds(task, nodeName, purpose) : repair(task, nodeName, reboot));
  const killed = fate() === 'killed' && bootIdOf((await task.readNode(nodeName)) ?? node) !== bootIdOf(node);
  await report(endedStatus(pod, killed ? LOST_IN_REBOOT : exitOf(succeeded)));
}

async function failToPull(task: Task, pod: Pod, report: Report): Promise<void> {
  const { image } = pod.spec.containers[0] as { image?: string };
  await report(waitingStatus(pod, 'ErrImagePull', `failed to pull and unpack image "${image}": not found`));
  await task.sleep(PULL_BACKOFF_MS);
  await report(waitingStatus(pod, 'ImagePullBackOff', `Back-off pulling image "${image}"`));
}

function purposeOf({ metadata }: Pod): string {
  return metadata.labels?.[PURPOSE_LABEL] ?? '';
}
