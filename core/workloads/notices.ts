/**
 * What a workload's pods are told while some of them are being drained. Each of those carries its own deadline, and what
 * the others are shown follows from that alone. So drains of several nodes agree, whichever starts or ends first.
 */
import { hasFinished, podName } from '../drain/pods.js';
import type { Pod } from '../kubernetes.js';
import { compareText } from '../text.js';
import { workloadName, type Workload } from './workload.js';

export const NOTICE_ANNOTATION = 'lazaret.dev/drain-notice';
const DEADLINE_ANNOTATION = 'lazaret.dev/drain-deadline';
const OWN_DEADLINE_ANNOTATION = 'lazaret.dev/drain-own-deadline';
/** It sorts after every time. */
const NO_DEADLINE = 'none';

/** As a merge patch has them: null removes one. */
export type NoticeAnnotations = Record<string, string | null>;

export const NO_NOTICE: NoticeAnnotations = {
  [NOTICE_ANNOTATION]: null,
  [DEADLINE_ANNOTATION]: null,
  [OWN_DEADLINE_ANNOTATION]: null,
};

/** For a pod on the node that is being drained. */
export function ownNotice(pod: Pod, deadline: string | null): NoticeAnnotations {
  const own = deadline ?? NO_DEADLINE;
  return { ...shown(pod, own, 'This pod'), [OWN_DEADLINE_ANNOTATION]: own };
}

/** The pods of one workload that do not show its most urgent notice. The drain of the node `over` no longer counts. */
export function noticeChanges(
  workload: Workload,
  pods: Pod[],
  over?: string,
): { pod: Pod; annotations: NoticeAnnotations }[] {
  const living = pods.filter((pod) => !hasFinished(pod) && !pod.metadata.deletionTimestamp);
  const drained = living.filter((pod) => ownDeadline(pod) && pod.spec.nodeName !== over);
  const [deadline] = drained.map(ownDeadline).sort(compareText);
  const first = drained.filter((pod) => ownDeadline(pod) === deadline);
  const forOthers = first.map((pod) =>
    shown(pod, ownDeadline(pod), `Pod ${podName(pod)} of ${workloadName(workload)}`),
  );

  return living.flatMap((pod) => {
    const fitting = first.includes(pod) ? [shown(pod, ownDeadline(pod), 'This pod')] : forOthers;
    // Any of the equally urgent will do, or each node of a rack would rewrite them all.
    const [annotations = NO_NOTICE] = fitting;
    return [annotations, ...fitting].some((one) => shows(pod, one)) ? [] : { pod, annotations };
  });
}

function shown({ spec }: Pod, deadline: string, subject: string): NoticeAnnotations {
  const fate = deadline === NO_DEADLINE ? 'may run to its end' : `will be removed at ${deadline}`;
  return {
    [NOTICE_ANNOTATION]: `Node ${spec.nodeName} is being drained for repair. ${subject} ${fate}.`,
    [DEADLINE_ANNOTATION]: deadline === NO_DEADLINE ? null : deadline,
  };
}

function ownDeadline({ metadata }: Pod): string {
  return metadata.annotations?.[OWN_DEADLINE_ANNOTATION] ?? '';
}

function shows({ metadata }: Pod, annotations: NoticeAnnotations): boolean {
  return Object.entries(annotations).every(([key, value]) => (metadata.annotations?.[key] ?? null) === value);
}
