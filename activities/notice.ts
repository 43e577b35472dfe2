import { removalTime, type DrainContext } from '../core/drain/plan.js';
import { podName } from '../core/drain/pods.js';
import type { Pod } from '../core/kubernetes.js';
import { timeText } from '../core/status.js';
import { digest } from '../core/text.js';
import { KubeError } from '../platform/kube/errors.js';
import { recordEvent } from '../platform/kube/events.js';
import { podPath } from '../platform/kube/paths.js';
import { podsOn } from '../platform/kube/pods.js';
import { callWebhook } from '../platform/webhook.js';
import type { Job } from './context.js';

const NOTICE_ANNOTATION = 'lazaret.dev/drain-notice';
const DEADLINE_ANNOTATION = 'lazaret.dev/drain-deadline';

/** Tells the pods' owners that the node is being drained, and by when each pod has to be gone. */
export async function giveNotice(job: Job, pods: Pod[], context: DrainContext): Promise<void> {
  const occasion = `drain-${context.node.metadata.uid}-${context.progress.startedAt}`;
  const notices = pods.map((pod) => {
    const removeAt = removalTime(pod, context);
    return { pod, deadline: removeAt === undefined ? null : timeText(removeAt) };
  });
  // The webhook goes first. While it fails the deadlines keep moving, and the pods should not be shown those.
  const webhook = context.settings.notice?.webhook;
  if (webhook) {
    const id = `${occasion}-${digest(pods.map((pod) => pod.metadata.uid).join(), 8)}`;
    const listed = notices.map(({ pod, deadline }) => ({ pod: podName(pod), deadline }));
    await callWebhook(webhook, { type: 'drain-notice', id, node: job.node, pods: listed }, job.signal);
  }
  await Promise.all(
    notices.map(async ({ pod, deadline }) => {
      const fate = deadline ? `will be removed at ${deadline}` : 'may run to its end';
      const message = `Node ${job.node} is being drained for repair. This pod ${fate}.`;
      await annotate(job, pod, { [NOTICE_ANNOTATION]: message, [DEADLINE_ANNOTATION]: deadline });
      const event = { type: 'Warning', reason: 'DrainNotice', message, occasion } as const;
      await recordEvent(job.kube, 'Pod', pod, event).catch(unlessPodIsGoing);
    }),
  );
}

/** Takes the annotations off the pods that are still there. */
export async function retractNotice(job: Job): Promise<void> {
  const noticed = (await podsOn(job.kube, job.node, job.signal)).filter(
    (pod) => pod.metadata.annotations?.[NOTICE_ANNOTATION],
  );
  await Promise.all(
    noticed.map((pod) => annotate(job, pod, { [NOTICE_ANNOTATION]: null, [DEADLINE_ANNOTATION]: null })),
  );
}

async function annotate({ kube, signal }: Job, pod: Pod, annotations: Record<string, string | null>): Promise<void> {
  const { namespace, name, uid } = pod.metadata;
  await kube.patch(podPath(namespace, name), { metadata: { uid, annotations } }, { signal }).catch(unlessPodIsGoing);
}

function unlessPodIsGoing(error: unknown): void {
  if (!(error instanceof KubeError && (error.objectMissing || error.causeOf('NamespaceTerminating')))) throw error;
}
