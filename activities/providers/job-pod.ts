/** What a Job's pod says of why it has not started, or of how it ended. */
import type { Pod } from '../../core/kubernetes.js';
import { because } from '../../core/reasons/words.js';

interface Termination {
  exitCode: number;
  reason?: string;
  message?: string;
}

interface ContainerStatus {
  state?: { waiting?: { reason?: string; message?: string }; running?: object; terminated?: Termination };
}

interface PodStatus {
  phase?: string;
  reason?: string;
  message?: string;
  containerStatuses?: ContainerStatus[];
  initContainerStatuses?: ContainerStatus[];
}

const CANNOT_PULL = /ImagePull|ImageNeverPull|InvalidImageName/;
const CANNOT_CREATE = /^CreateContainer(Config)?Error$/;
/** A shell's codes for a command that it cannot run, and a runtime's for a container that it cannot start. */
const NOT_STARTED_CODES = [126, 127, 128];
const LOG_CHARACTERS = 300;

/** A cause that keeps a container from starting until a person mends it. */
export function obstacleOf(pod: Pod): string | undefined {
  for (const { state } of containersOf(pod)) {
    const { reason = '', message } = state?.waiting ?? {};
    if (CANNOT_PULL.test(reason) || CANNOT_CREATE.test(reason)) return `${reason}${because(message)}`;
  }
  return undefined;
}

/** Whether a main container is known to have started. */
export function hasStarted(pod: Pod): boolean {
  const { phase, containerStatuses = [] } = statusOf(pod);
  const ran = ({ state }: ContainerStatus): boolean =>
    !!state?.running || (!!state?.terminated && state.terminated.reason !== 'ContainerStatusUnknown');
  return phase === 'Running' || phase === 'Succeeded' || containerStatuses.some(ran);
}

/** Why the kubelet did not admit the pod, as for want of a GPU. */
export function rejectionOf(pod: Pod): string | undefined {
  const { phase, reason, message } = statusOf(pod);
  return phase === 'Failed' && reason && !exitOf(pod) ? `${reason}${because(message)}` : undefined;
}

/** How the first container that failed did. The kubelet puts the end of its log into the message. */
export function exitOf(pod: Pod): { why: string; commandRan: boolean; killed: boolean } | undefined {
  const ends = containersOf(pod).flatMap(({ state }) => state?.terminated ?? []);
  const end = ends.find(({ exitCode, reason }) => exitCode !== 0 && reason !== 'ContainerStatusUnknown');
  if (!end) return undefined;
  const { exitCode, reason, message } = end;
  const label = reason && reason !== 'Error' ? ` (${reason})` : '';
  return {
    why: `exit code ${exitCode}${label}${because(message?.trim().slice(-LOG_CHARACTERS))}`,
    commandRan: !NOT_STARTED_CODES.includes(exitCode),
    killed: exitCode > 128,
  };
}

function statusOf(pod: Pod): PodStatus {
  return pod.status ?? {};
}

function containersOf(pod: Pod): ContainerStatus[] {
  const { initContainerStatuses = [], containerStatuses = [] } = statusOf(pod);
  return [...initContainerStatuses, ...containerStatuses];
}
